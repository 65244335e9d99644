"""Numbers a run's equal calls, so that a later run or a retried node meets them in the same order."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

from turnout._privacy.checksums import sha256


class Series(NamedTuple):
    """The equal calls that are made inside the same marked calls."""

    parents: tuple[str, ...]
    name: str
    digest: str


class Position(NamedTuple):
    """`step` is the path of the part of a graph that made the call. It is empty outside a graph."""

    series: Series
    number: int
    step: str

    @property
    def id(self) -> str:
        parents, name, digest = self.series
        return f"{sha256(*parents, name, digest)}.{self.number}"


class Order:
    def __init__(self) -> None:
        self._counts: Counter[Series] = Counter()
        self._taken: list[Position] = []
        self._given_back: list[Position] = []

    def take(self, series: Series, step: str = "") -> Position:
        """The next position in a series: one that this step's failed try had, or else a new one."""
        own = (p for p in self._given_back if p.series == series and step.startswith(p.step))
        if earlier := next(own, None):
            self._given_back.remove(earlier)
        else:
            self._counts[series] += 1
        position = Position(series, earlier.number if earlier else self._counts[series], step)
        if step:
            self._taken.append(position)
        return position

    def awaited(self, parents: tuple[str, ...], name: str, step: str) -> list[Series]:
        """The calls of this name that the step's failed try made, and that this try has not made yet."""
        return [
            p.series for p in self._given_back if p.series[:2] == (parents, name) and step.startswith(p.step)
        ]

    def release(self, position: Position) -> None:
        """The call gave nothing to record, so the next equal one takes its position."""
        if position in self._taken:
            self._taken.remove(position)
        self._given_back.append(position)

    def preview(self) -> Order:
        """An order that goes on from here, and leaves this one as it is."""
        ahead = Order()
        ahead._counts = self._counts.copy()
        return ahead

    def give_back(self, step: str) -> list[Position]:
        """Keep the positions that this step and its subgraphs took for the step's next try."""
        positions = [position for position in self._taken if position.step.startswith(step)]
        if positions:
            self._taken = [position for position in self._taken if not position.step.startswith(step)]
            self._given_back += (position._replace(step=step) for position in positions)
            self._given_back.sort(key=lambda position: position.number)
        return positions

    def restart_inside(self, parent: str) -> None:
        """An effect that is tried again makes its own calls again."""
        for series in [series for series in self._counts if parent in series.parents]:
            del self._counts[series]
