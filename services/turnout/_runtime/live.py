"""Finds the objects that cannot be copied or read twice: ORM rows and iterators."""

import sys
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import fields, is_dataclass
from types import ModuleType
from typing import Any

_ATOMS = (str, bytes, bytearray, int, float, range, type(None), type, ModuleType)


def rows_in(value: object) -> list[object]:
    """The ORM rows, sessions and relationships inside. A write to a copy of one would never be saved."""
    if "sqlalchemy.orm" not in sys.modules and "django.db.models" not in sys.modules:
        return []
    return [part for part in _parts(value, into_objects=True) if _is_orm(part)]


def holds_an_iterator(value: object) -> bool:
    return any(isinstance(part, Iterator) for part in _parts(value, into_objects=False))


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
        if type(part) not in (dict, list) and _is_orm(part):
            continue
        if isinstance(part, Mapping):
            waiting += part.values()
        elif isinstance(part, Sequence | Set):
            waiting += part
        elif is_dataclass(part):
            waiting += (getattr(part, field.name, None) for field in fields(part))
        elif into_objects or hasattr(type(part), "model_dump"):
            waiting += getattr(part, "__dict__", {}).values()
