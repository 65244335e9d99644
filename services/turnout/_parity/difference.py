"""One place at which two outcomes disagree, and its masked copy."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, TypeVar

from turnout._privacy.masking import mask_beside


class _Missing(StrEnum):
    MISSING = "<missing>"


MISSING = _Missing.MISSING
"""The side of a difference that has no such key or item, which is not the same as None."""


@dataclass(frozen=True)
class Difference:
    """A dotted path at which the engines disagree, with what each has there."""

    path: str
    legacy: Any
    graph: Any
    ignored: bool = False

    def masked(self, *, beside: object = None) -> Difference:
        """A copy that is safe to log: masked by the keys in its path, and by what `beside` gives away.

        Pass the turn's context as `beside`, so that a name in it is masked in a reply too.
        """
        return mask_differences([self], beside)[0]


@dataclass(frozen=True)
class Rewording(Difference):
    """Two texts that passed `rule` without being equal. Only a judge can tell that they say the same."""

    ignored: bool = True
    rule: str = "meaning"


D = TypeVar("D", bound=Difference)


def mask_differences(differences: Sequence[D], beside: object) -> tuple[D, ...]:
    """Each one's `masked` copy, for one reading of `beside`."""
    if not differences:
        return ()
    masked = mask_beside([[each.path, _under_its_keys(each)] for each in differences], beside)
    return tuple(_with_masked(each, *parts) for each, parts in zip(differences, masked, strict=True))


def _under_its_keys(difference: Difference) -> Any:
    root, *keys = difference.path.split(".")
    # An effect's name, such as send_otp, says nothing about each of its arguments.
    keys = keys[1:] if root == "effects" else keys
    sides: Any = [None if side is MISSING else side for side in (difference.legacy, difference.graph)]
    for key in reversed(keys):
        sides = {key: sides}
    return sides


def _with_masked(difference: D, path: str, sides: Any) -> D:
    while isinstance(sides, dict):
        (sides,) = sides.values()
    legacy, graph = sides if isinstance(sides, list) else (sides, sides)
    return replace(
        difference,
        path=path,
        legacy=MISSING if difference.legacy is MISSING else legacy,
        graph=MISSING if difference.graph is MISSING else graph,
    )
