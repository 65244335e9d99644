"""Hide personal data and secrets, and keep amounts, dates and ids readable."""

import math
from collections.abc import Iterable
from datetime import date, time
from typing import Any

from turnout._privacy.patterns import KINDS, READABLE, Finding, clean, scan, splice
from turnout._privacy.structure import Scalar, rewrite


def find(text: str, *, kinds: Iterable[str] | None = None) -> list[Finding]:
    """Where `text` holds personal data or secrets of these `kinds` (default: all), in order."""
    wanted = KINDS if kinds is None else frozenset([kinds] if isinstance(kinds, str) else kinds)
    if unknown := wanted - KINDS:
        raise ValueError(f"Unknown kinds {sorted(unknown)}. Choose from: {', '.join(sorted(KINDS))}.")
    return [finding for finding in scan(text, wanted) if finding.kind != READABLE]


def mask_text(text: str, *, kinds: Iterable[str] | None = None) -> str:
    """The text with a label such as `[cpf]` in the place of everything that `find` finds."""
    return splice(clean(text), find(text, kinds=kinds), _label)


def mask(value: object) -> Any:
    """A copy that can be written as JSON, masked by key name and by shape.

    A value found by key name is also masked where the same structure repeats it. An object of an unknown
    type becomes the name of its type: its repr could hold anything.
    """
    return mask_beside(value, None)


def mask_beside(value: object, beside: object) -> Any:
    """`mask`, which also hides what the key names in `beside` give away."""
    return rewrite(value, _label, _as_json, beside)


def _label(kind: str, _: Scalar) -> str:
    return f"[{kind}]"


def _as_json(item: Scalar) -> str | int | float:
    if isinstance(item, int) or (isinstance(item, float) and math.isfinite(item)):
        return item
    return item.isoformat() if isinstance(item, date | time) else str(item)
