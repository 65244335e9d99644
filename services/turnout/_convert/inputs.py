"""Made-up inputs to verify on."""

from __future__ import annotations

import datetime
import enum
from collections.abc import Mapping
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel

_ODD = ' Ação 🙂 "quoted" \\n {"a": [1]} 100%\n\n<b>second</b> line\t '
_TURNS = ({"role": "user", "content": "Hello."}, {"role": "assistant", "content": "How can I help?"})
_SCALARS: dict[object, object] = {
    bool: True,
    int: 2,
    float: 2.5,
    datetime.date: datetime.date(2030, 1, 2),
    datetime.datetime: datetime.datetime(2030, 1, 2, tzinfo=datetime.UTC),
}


def sample(name: str, annotation: Any = str) -> Any:
    """An ordinary value for something of this name and type."""
    origin, parts = get_origin(annotation) or annotation, get_args(annotation)
    if origin is Literal:
        return parts[0]
    if origin in (Union, UnionType, Annotated):
        return sample(name, next(part for part in parts if part is not type(None)))
    if not isinstance(origin, type) or (issubclass(origin, str) and not issubclass(origin, enum.Enum)):
        return f"sample {name}"
    if issubclass(origin, enum.Enum):
        return next(iter(origin))
    if issubclass(origin, BaseModel):
        fields = origin.model_fields.items()
        return origin.model_construct(
            **{key: sample(key, field.annotation) for key, field in fields if field.is_required()}
        )
    if issubclass(dict, origin) and origin is not object:
        return dict(_TURNS[0]) if is_history(name) else {"key": sample(name, parts[-1] if parts else str)}
    if (issubclass(list, origin) and origin is not object) or origin in (tuple, set):
        return [sample(name, parts[0] if parts else dict if is_history(name) else str) for _ in _TURNS]
    return _SCALARS.get(origin, f"sample {name}")


def is_history(name: str) -> bool:
    return name.endswith(("history", "messages"))


def variants(ordinary: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The same inputs, all empty and all odd."""
    found = [{name: change(value) for name, value in ordinary.items()} for change in (empty, _odd)]
    return [each for each in found if each != ordinary]


def empty(value: Any) -> Any:
    return type(value)() if type(value) in (str, bool, int, float, list, dict) else value


def _odd(value: Any) -> Any:
    if isinstance(value, list):
        return [*map(_odd, value), *value]
    return _ODD if type(value) is str else -value if type(value) in (int, float) else value
