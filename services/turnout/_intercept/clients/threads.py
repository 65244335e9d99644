"""Makes the turn follow `ThreadPoolExecutor.submit`, and so `run_in_executor`, and `Thread.start`."""

from __future__ import annotations

import threading
from collections.abc import Callable
from functools import partial
from types import MethodType, ModuleType
from typing import Any

from wrapt import wrap_function_wrapper

from turnout._journal.scope import Scope, current, inside


def patch(module: ModuleType) -> None:
    wrap_function_wrapper(module, "ThreadPoolExecutor.submit", _submit)
    wrap_function_wrapper(threading, "Thread.start", _start)


def _scope_to_carry() -> Scope | None:
    scope = current.get()
    run = scope.run
    return scope if run and any(each.interceptor for each in (run, *run.enclosing)) else None


def _within(scope: Scope, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    with inside(scope):
        return function(*args, **kwargs)


def _submit(submit: Callable[..., Any], pool: object, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if not args or (scope := _scope_to_carry()) is None:
        return submit(*args, **kwargs)
    # The pool may start a thread here, which will serve other turns too, and must not belong to this one.
    return _within(Scope(None), submit, partial(_within, scope, args[0]), *args[1:], **kwargs)


def _start(start: Callable[..., Any], thread: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if (scope := _scope_to_carry()) is not None and not thread.name.startswith("turnout"):
        run = thread.run

        def carried(thread: Any) -> None:
            del thread.run
            _within(scope, run)

        thread.run = MethodType(carried, thread)  # not a bare function: Sentry passes it the thread
    return start(*args, **kwargs)
