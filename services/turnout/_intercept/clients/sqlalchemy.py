"""SQLAlchemy, with any driver, sync or async."""

from types import ModuleType
from typing import Any

from turnout._intercept.clients.sql import before_statement
from turnout._intercept.interceptor import active_interceptor


def patch(sqlalchemy: ModuleType) -> None:
    sqlalchemy.event.listen(sqlalchemy.engine.Engine, "before_cursor_execute", _before_execute)


def _before_execute(connection: object, cursor: object, statement: str, *_: Any) -> None:
    if interceptor := active_interceptor():
        before_statement(interceptor, statement)
