"""Rewriting the sensitive parts of a nested value, wherever in it they are repeated."""

import re
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from datetime import date, time
from decimal import Decimal
from enum import Enum
from functools import cache
from typing import Any, NamedTuple
from uuid import UUID

from turnout._privacy.keys import kind_of, means_value
from turnout._privacy.known import Known
from turnout._privacy.patterns import READABLE, clean, splice
from turnout._privacy.visits import Visits

Scalar = str | int | float | Decimal | date | time | UUID

_CONTAINERS = (Mapping, list, tuple, set, frozenset)
_MAX_DEPTH = 64
_MAX_INT_BITS = 2000  # Python may refuse to print a longer one.
# What a status, a counter, an amount or a time looks like as text.
_REMARK = re.compile(r"[A-Za-z_]*|\d\d?|-?\d{1,9}[.,]\d\d|\d{4}-\d\d-\d\d(?:[T ][\d:.+Z-]+)?")


def rewrite(
    value: object, replace: Callable[[str, Scalar], Any], keep: Callable[[Scalar], Any], beside: object = None
) -> Any:
    """Copy `value` into dicts and lists, with `replace(kind, part)` for what is sensitive.

    Other numbers, dates and ids go through `keep`. What `beside` gives away is sensitive too.
    """
    return _Rewriter(_learn(beside, value), replace, keep).copy(value, _Keys(), ())


class _Keys(NamedTuple):
    """What the keys above a value say: the nearest sensitive kind, and whether its own key is readable."""

    kind: str | None = None
    readable: bool = False

    def items_of(self, mapping: Mapping[Any, Any]) -> Iterator[tuple[Any, Any, "_Keys"]]:
        is_call = "args" in mapping or "arguments" in mapping or "returns" in mapping
        for key, item in mapping.items():
            own = kind_of(key) if isinstance(key, str) and not (is_call and key == "name") else None
            if own == READABLE:
                yield key, item, _Keys(self.kind, not (self.kind and means_value(key)))
            else:
                yield key, item, _Keys(own or self.kind)

    def kind_for(self, item: Scalar) -> str | None:
        """Beneath a sensitive key, a readable one vouches only for what looks like a remark on the value."""
        if self.readable and not (self.kind and isinstance(item, str) and not _REMARK.fullmatch(item)):
            return READABLE
        return self.kind


def _is_scalar(value: object) -> bool:
    if isinstance(value, int):
        return not isinstance(value, bool) and value.bit_length() <= _MAX_INT_BITS
    return isinstance(value, Scalar)


def _learn(*values: object) -> Known:
    """Breadth first, so that each container is read once, where it lies least deep."""
    known = Known()
    seen: dict[tuple[int, _Keys], object] = {}
    waiting: deque[tuple[Any, _Keys, int]] = deque((value, _Keys(), 0) for value in values)
    while waiting:
        value, keys, depth = waiting.popleft()
        value = value.value if isinstance(value, Enum) else value
        if _is_scalar(value):
            if (kind := keys.kind_for(value)) and kind != READABLE:
                known.learn(kind, clean(str(value)))
        elif isinstance(value, _CONTAINERS) and depth < _MAX_DEPTH and (id(value), keys) not in seen:
            seen[id(value), keys] = value
            if isinstance(value, Mapping):
                waiting += ((item, inner, depth + 1) for _, item, inner in keys.items_of(value))
            else:
                waiting += ((item, keys, depth + 1) for item in value)
    return known


class _Rewriter:
    def __init__(
        self, known: Known, replace: Callable[[str, Scalar], Any], keep: Callable[[Scalar], Any]
    ) -> None:
        self._known = known
        self._replace = replace
        self._keep = keep
        self._visits = Visits()
        self._findings = cache(known.find)

    def copy(self, value: Any, keys: _Keys, above: tuple[int, ...]) -> Any:
        value = value.value if isinstance(value, Enum) else value
        if value is None or isinstance(value, bool):
            return value
        if _is_scalar(value):
            return self._scalar(keys.kind_for(value), clean(value) if isinstance(value, str) else value)
        if (
            not isinstance(value, _CONTAINERS)
            or id(value) in above
            or len(above) >= _MAX_DEPTH
            or not self._visits.admit(id(value), value, len(value))
        ):
            return f"<{type(value).__name__}>"
        above = (*above, id(value))
        if not isinstance(value, Mapping):
            items = [self.copy(item, keys, above) for item in value]
            return sorted(items, key=str) if isinstance(value, set | frozenset) else items
        result: dict[Any, Any] = {}
        for key, item, inner in keys.items_of(value):
            name = self._name(key, above)
            result[f"{name}#{len(result) + 1}" if name in result else name] = self.copy(item, inner, above)
        return result

    def _name(self, key: object, above: tuple[int, ...]) -> str | int:
        # Field names are the program's own words; any other key may be data, as in a table by CPF.
        if isinstance(key, str) and re.fullmatch(r"[A-Za-z_]+", key):
            return key
        name = self.copy(key, _Keys(), above)
        return name if isinstance(name, str | int) else str(name)

    def _scalar(self, kind: str | None, item: Scalar) -> Any:
        if item == "":
            return item
        if kind not in (None, READABLE):
            return self._replace(kind, item)
        if isinstance(item, str):
            if kind == READABLE and re.fullmatch(r"-?\d{1,10}(?:[.,]\d+)?", item):
                return item
            return splice(item, self._findings(item), self._replace)
        if kind is None and isinstance(item, int) and (found := self._known.kind_of_number(item)):
            return self._replace(found, item)
        return self._keep(item)
