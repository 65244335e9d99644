"""Rewriting the sensitive parts of a nested value, wherever in it they are repeated."""

import re
from collections.abc import Callable, Mapping
from datetime import date, time
from decimal import Decimal
from enum import Enum
from typing import Any
from uuid import UUID

from turnout._privacy.keys import kind_of
from turnout._privacy.patterns import READABLE, Finding, clean, compact, scan, splice

Scalar = str | int | float | Decimal | date | time | UUID
NAME_PARTICLES = frozenset({"DA", "DAS", "DE", "DO", "DOS", "E", "EM", "OF", "THE", "LTDA", "ME", "SA"})

_MAX_DEPTH = 64
_MAX_INT_BITS = 2000  # Python may refuse to print a longer one.
_MAX_ECHO = 128


def rewrite(value: object, replace: Callable[[str, Scalar], Any], keep: Callable[[Scalar], Any]) -> Any:
    """Copy `value` into dicts and lists, with `replace(kind, part)` for what is sensitive.

    Other numbers, dates and ids go through `keep`.
    """
    known = _Known()
    _walk(value, None, known.learn, ())

    def leaf(kind: str | None, item: Scalar) -> Any:
        if item == "":
            return item
        if kind not in (None, READABLE):
            return replace(kind, item)
        if isinstance(item, str):
            if kind == READABLE and re.fullmatch(r"-?\d{1,10}(?:[.,]\d+)?", item):
                return item
            return splice(item, known.find(item), replace)
        if kind is None and isinstance(item, int) and (found := known.kind_of_number(item)):
            return replace(found, item)
        return keep(item)

    return _walk(value, None, leaf, ())


def _walk(
    value: Any, kind: str | None, leaf: Callable[[str | None, Scalar], Any], above: tuple[int, ...]
) -> Any:
    if isinstance(value, Enum):
        value = value.value
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, Scalar) and not (isinstance(value, int) and value.bit_length() > _MAX_INT_BITS):
        return leaf(kind, clean(value) if isinstance(value, str) else value)
    is_container = isinstance(value, Mapping | list | tuple | set | frozenset)
    if not is_container or id(value) in above or len(above) >= _MAX_DEPTH:
        return f"<{type(value).__name__}>"
    above = (*above, id(value))
    if not isinstance(value, Mapping):
        items = [_walk(item, kind, leaf, above) for item in value]
        return sorted(items, key=str) if isinstance(value, set | frozenset) else items
    result: dict[Any, Any] = {}
    is_call = "args" in value or "arguments" in value or "returns" in value
    for key, item in value.items():
        own = kind_of(key) if isinstance(key, str) and not (is_call and key == "name") else None
        # Field names are the program's own words; any other key may be data, as in a table by CPF.
        name = (
            key
            if isinstance(key, str) and re.fullmatch(r"[A-Za-z_]+", key)
            else _walk(key, None, leaf, above)
        )
        if not isinstance(name, str | int):
            name = str(name)
        if name in result:
            name = f"{name}#{len(result) + 1}"
        result[name] = _walk(item, own or (None if kind == READABLE else kind), leaf, above)
    return result


class _Known:
    """The values that key names gave away, looked for again in free text."""

    def __init__(self) -> None:
        self._kinds: dict[str, str] = {}
        self._prefixes: set[str] = set()

    def learn(self, kind: str | None, item: Scalar) -> Scalar:
        if kind is not None and kind != READABLE:
            for spelling in _spellings(kind, str(item)):
                if len(spelling) <= _MAX_ECHO:
                    self._kinds.setdefault(spelling, kind)
                    self._prefixes.update(spelling[: end + 1] for end in range(len(spelling)))
        return item

    def kind_of_number(self, number: int) -> str | None:
        digits = str(number)
        if digits in self._kinds or len(digits) < 11:
            return self._kinds.get(digits)
        return next((found.kind for found in scan(digits) if found.kind != READABLE), None)

    def find(self, text: str) -> list[Finding]:
        scanned = scan(text)
        findings = [found for found in scanned if found.kind != READABLE]
        if not self._kinds:
            return findings
        # A short number inside an amount or a date is a coincidence.
        readable = {at for kind, start, end in scanned if kind == READABLE for at in range(start, end)}
        findings += [
            echo
            for echo in self._echoes(text)
            if echo.start not in readable or len(compact(text[echo.start : echo.end])) >= 6
        ]
        merged: list[Finding] = []
        for found in sorted(findings, key=lambda found: (found.start, -found.end)):
            if merged and found.start < merged[-1].end:
                merged[-1] = merged[-1]._replace(end=max(found.end, merged[-1].end))
            else:
                merged.append(found)
        return merged

    def _echoes(self, text: str) -> list[Finding]:
        words = [
            (compact(word[0]), *word.span()) for word in re.finditer(r"(?:[^\W_]|[\u0300-\u036f])+", text)
        ]
        echoes = []
        for first, (_, start, _) in enumerate(words):
            spelling = ""
            for last in range(first, min(first + _MAX_ECHO, len(words))):
                word, _, end = words[last]
                spelling += word
                if spelling not in self._prefixes:
                    break
                is_chance = (
                    last > first and len(spelling) < 6 and not re.fullmatch(r"[\d -]+", text[start:end])
                )
                if spelling in self._kinds and not is_chance:
                    echoes.append(Finding(self._kinds[spelling], start, end))
        return echoes


def _spellings(kind: str, text: str) -> list[str]:
    whole = compact(text)
    if kind == "name":
        words = map(compact, re.split(r"[\s'’.,_-]+", text))
        return [word for word in (whole, *words) if len(word) > 1 and word not in NAME_PARTICLES]
    if kind == "birth" and (day := re.match(r"(\d{4})-(\d\d)-(\d\d)|(\d\d)/(\d\d)/(\d{4})", text)):
        parts = [part for part in day.groups() if part]
        return ["".join(parts), "".join(reversed(parts))]
    is_label = kind == "code" and whole.isalpha()
    return [whole] if len(whole) >= 4 and not is_label else []
