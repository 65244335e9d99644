"""Plain values as JSON that keeps their types. Nothing in it can name a class or run code."""

from base64 import b64decode, b64encode
from collections.abc import Callable
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any
from uuid import UUID

_AS_THEY_ARE = (str, int, float, bool, type(None))
_COLLECTIONS = {"list": list, "tuple": tuple, "set": set, "frozenset": frozenset}
_WRITERS: dict[type, Callable[[Any], str]] = {
    Decimal: str,
    UUID: str,
    date: date.isoformat,
    time: time.isoformat,
    datetime: datetime.isoformat,
    bytes: lambda content: b64encode(content).decode(),
}
_READERS: dict[str, Callable[[str], Any]] = {
    "Decimal": Decimal,
    "UUID": UUID,
    "date": date.fromisoformat,
    "time": time.fromisoformat,
    "datetime": datetime.fromisoformat,
    "bytes": b64decode,
}


def encode(value: Any) -> Any:
    """A JSON scalar, or a pair of a type's name and its content. Raises `TypeError` for any other type."""
    kind = type(value)
    if kind in _AS_THEY_ARE:
        return value
    if kind is dict:
        return ["dict", [[encode(key), encode(item)] for key, item in value.items()]]
    if kind in _COLLECTIONS.values():
        return [kind.__name__, [encode(item) for item in value]]
    if kind in _WRITERS:
        return [kind.__name__, _WRITERS[kind](value)]
    raise TypeError(f"A {kind.__name__} is not a plain value.")


def decode(encoded: Any) -> Any:
    if not isinstance(encoded, list):
        return encoded
    kind, content = encoded
    if kind == "dict":
        return {decode(key): decode(item) for key, item in content}
    return _COLLECTIONS[kind](map(decode, content)) if kind in _COLLECTIONS else _READERS[kind](content)
