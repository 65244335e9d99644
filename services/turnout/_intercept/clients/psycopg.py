"""psycopg 3, used directly."""

from collections.abc import Callable
from types import ModuleType
from typing import Any

from wrapt import wrap_function_wrapper

from turnout._intercept.clients.sql import before_statement
from turnout._intercept.interceptor import active_interceptor


def patch(psycopg: ModuleType) -> None:
    for cursor in ("Cursor", "AsyncCursor"):
        for method in ("execute", "executemany", "stream", "copy"):
            wrap_function_wrapper(psycopg, f"{cursor}.{method}", _execute)


def _execute(execute: Callable[..., Any], cursor: object, args: Any, kwargs: Any) -> Any:
    if interceptor := active_interceptor():
        query = args[0] if args else kwargs.get("query", kwargs.get("statement"))
        before_statement(interceptor, _as_text(query, cursor))
    return execute(*args, **kwargs)


def _as_text(query: Any, cursor: object) -> str:
    if isinstance(query, bytes):
        return query.decode("latin-1")
    return str(query.as_string(cursor) if hasattr(query, "as_string") else query)
