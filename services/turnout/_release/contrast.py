"""Two values side by side: which words differ, with long stretches that are alike left out."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import takewhile
from typing import NamedTuple

from turnout._parity.difference import MISSING

MASKED_ALIKE = "The real values differ. They look alike here because the part that differs is masked."
_CONTEXT = 100  # characters kept on each side of a change
_AT_A_GLANCE = 60  # characters that are alike, among which a reader still finds a change unaided
_MOST_WORDS = 600  # matching is quadratic, so a longer stretch is shown as one change
_WORD = re.compile(r"\w+(?:[.,/:-]\d+)*\s*|\W\s*")


class Piece(NamedTuple):
    text: str
    changed: bool


@dataclass(frozen=True)
class Contrast:
    """`changes` pairs each of legacy's stretches that differ with the graph's. Either may be empty."""

    legacy: tuple[Piece, ...]
    graph: tuple[Piece, ...]
    changes: tuple[tuple[str, str], ...]

    @property
    def changes_are_easy_to_miss(self) -> bool:
        return sum(len(piece.text) for piece in self.legacy if not piece.changed) > _AT_A_GLANCE

    @property
    def looks_alike(self) -> bool:
        return self.legacy == self.graph


def contrast(legacy: object, graph: object) -> Contrast:
    """Each side is written as JSON, so that the text "1" and the number 1 do not look alike."""
    old, new = _words(legacy), _words(graph)
    start = _common(old, new)
    end = _common(old[start:][::-1], new[start:][::-1])
    left, right = old[start : len(old) - end], new[start : len(new) - end]
    if max(len(left), len(right)) > _MOST_WORDS:
        middle = [(left, right)]
    else:
        steps = SequenceMatcher(None, left, right, autojunk=False).get_opcodes()
        middle = [(left[a:b], right[c:d]) for _, a, b, c, d in steps]
    head, tail = old[:start], old[len(old) - end :]
    stretches = [("".join(one), "".join(other)) for one, other in [(head, head), *middle, (tail, tail)]]
    return Contrast(
        tuple(_piece(one, other) for one, other in stretches if one),
        tuple(_piece(other, one) for one, other in stretches if other),
        tuple((one, other) for one, other in stretches if one != other),
    )


def _words(value: object) -> list[str]:
    if value == MISSING:
        return ["(no such key or item)"]
    return _WORD.findall(json.dumps(value, ensure_ascii=False))


def _common(one: list[str], other: list[str]) -> int:
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False)))


def _piece(text: str, opposite: str) -> Piece:
    if text == opposite and len(text) > 3 * _CONTEXT:
        return Piece(f"{text[:_CONTEXT]} […] {text[-_CONTEXT:]}", changed=False)
    return Piece(text, changed=text != opposite)
