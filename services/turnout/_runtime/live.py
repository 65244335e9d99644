"""Finds the objects that cannot be copied or read twice: ORM rows and iterators."""

import sys
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields, is_dataclass
from types import MappingProxyType, ModuleType
from typing import Any

_ATOMS = (str, bytes, bytearray, int, float, range, type(None), type, ModuleType)


def rows_in(value: object) -> list[object]:
    """The ORM rows, sessions and relationships inside. A write to a copy of one would never be saved."""
    if "sqlalchemy.orm" not in sys.modules and "django.db.models" not in sys.modules:
        return []
    return [part for part in _parts(value, into_objects=True) if _is_orm(part)]


def holds_an_iterator(value: object) -> bool:
    # A MagicMock has every special method, and a user's test may well get one from an effect.
    mock = getattr(sys.modules.get("unittest.mock"), "NonCallableMock", ())
    parts = _parts(value, into_objects=False)
    return any(isinstance(part, Iterator) and not isinstance(part, mock) for part in parts)


def _is_orm(part: object) -> bool:
    if (models := sys.modules.get("django.db.models")) and isinstance(part, models.Model):
        return True
    if "sqlalchemy.orm" not in sys.modules:
        return False
    state = sys.modules["sqlalchemy"].inspect(part, raiseerr=False)
    return getattr(state, "session", None) is not None or type(part).__module__.startswith("sqlalchemy.orm")


def _parts(value: object, *, into_objects: bool) -> Iterator[object]:
    seen: dict[int, object] = {}
    waiting: list[Any] = [value]
    while waiting:
        part = waiting.pop()
        if isinstance(part, _ATOMS) or id(part) in seen:
            continue
        seen[id(part)] = part
        yield part
        if type(part) in (dict, list) or not _is_orm(part):
            waiting.extend(_held_by(part, into_objects=into_objects))


def _held_by(part: Any, *, into_objects: bool) -> Iterable[object]:
    """Only what is in memory: to read a container of another kind could fetch pages, fail or never end."""
    if isinstance(part, dict):
        return dict.values(part)
    for kind in (list, tuple, set, frozenset, deque):
        if isinstance(part, kind):
            return kind.__iter__(part)  # type: ignore[arg-type]
    if isinstance(part, MappingProxyType) or _is_a_result_row(part):
        return part.values() if isinstance(part, Mapping) else iter(part)
    if is_dataclass(part):
        return (getattr(part, field.name, None) for field in fields(part))
    if into_objects or isinstance(part, Mapping | Sequence) or hasattr(type(part), "model_dump"):
        return getattr(part, "__dict__", {}).values()
    return ()


def _is_a_result_row(part: object) -> bool:
    engine = sys.modules.get("sqlalchemy.engine")
    return engine is not None and isinstance(part, engine.Row | engine.RowMapping)
