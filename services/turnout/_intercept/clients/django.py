"""Django's ORM and its raw cursors, with any driver."""

from collections.abc import Callable
from types import ModuleType
from typing import Any

from wrapt import wrap_function_wrapper

from turnout._intercept.clients.sql import before_statement
from turnout._intercept.interceptor import active_interceptor


def patch(module: ModuleType) -> None:
    for method in ("execute", "executemany"):
        wrap_function_wrapper(module, f"CursorWrapper.{method}", _execute)


def _execute(execute: Callable[..., Any], cursor: object, args: Any, kwargs: Any) -> Any:
    if interceptor := active_interceptor():
        before_statement(interceptor, str(args[0] if args else kwargs["sql"]))
    return execute(*args, **kwargs)
