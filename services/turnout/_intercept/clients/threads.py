"""Makes the turn follow `ThreadPoolExecutor.submit`, and so `run_in_executor`, and `Thread.start`."""

from __future__ import annotations

import threading
from collections.abc import Callable
from contextvars import Context, copy_context
from functools import partial
from types import MethodType, ModuleType
from typing import Any

from wrapt import wrap_function_wrapper

from turnout._journal.scope import Scope, current, handed_over_by, inside


def patch(module: ModuleType) -> None:
    wrap_function_wrapper(module, "ThreadPoolExecutor.submit", _submit)
    wrap_function_wrapper(threading, "Thread.start", _start)


def _is_in_a_followed_turn() -> bool:
    run = current.get().run
    return run is not None and any(each.interceptor for each in (run, *run.enclosing))


def _on_behalf_of(caller: Context, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """In the caller's turn. Its other context variables stay behind, as they would without us."""
    token = handed_over_by.set(caller)
    try:
        with inside(caller[current]):
            return function(*args, **kwargs)
    finally:
        handed_over_by.reset(token)


def _submit(submit: Callable[..., Any], pool: object, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if not (args and _is_in_a_followed_turn()):
        return submit(*args, **kwargs)
    work = partial(_on_behalf_of, copy_context(), args[0])
    # The pool may start a thread here, which will serve other turns too, and must not belong to this one.
    with inside(Scope(None)):
        return submit(work, *args[1:], **kwargs)


def _start(start: Callable[..., Any], thread: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if _is_in_a_followed_turn() and not thread.name.startswith("turnout"):
        caller, run = copy_context(), thread.run

        def carried(thread: Any) -> None:
            del thread.run
            _on_behalf_of(caller, run)

        thread.run = MethodType(carried, thread)  # not a bare function: Sentry passes it the thread
    return start(*args, **kwargs)
