"""Numbers a run's equal calls, so that a later run or a retried node meets them in the same order."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple


class Series(NamedTuple):
    """The equal calls that are made inside the same marked calls."""

    parents: tuple[str, ...]
    name: str
    digest: str


class Place(NamedTuple):
    """`step` is the path of the graph's node that made the call. It is empty where no node can be retried."""

    series: Series
    number: int
    step: str


class Order:
    def __init__(self) -> None:
        self._counts: Counter[Series] = Counter()
        self._taken: list[Place] = []
        self._given_back: list[Place] = []

    def take(self, series: Series, step: str = "") -> Place:
        """The next place in a series: one that this step's failed try had, or else a new one."""
        own = (p for p in self._given_back if p.series == series and step.startswith(p.step))
        if earlier := next(own, None):
            self._given_back.remove(earlier)
        else:
            self._counts[series] += 1
        place = Place(series, earlier.number if earlier else self._counts[series], step)
        if step:
            self._taken.append(place)
        return place

    def preview(self) -> Order:
        """An order that goes on from here, and leaves this one as it is."""
        ahead = Order()
        ahead._counts = self._counts.copy()
        return ahead

    def give_back(self, step: str) -> list[Place]:
        """Keep the places that this step and its subgraphs took for the step's next try."""
        places = [place for place in self._taken if place.step.startswith(step)]
        if places:
            self._taken = [place for place in self._taken if not place.step.startswith(step)]
            self._given_back += (place._replace(step=step) for place in places)
            self._given_back.sort(key=lambda place: place.number)
        return places

    def restart_inside(self, parent: str) -> None:
        """An effect that is tried again makes its own calls again."""
        for series in [series for series in self._counts if parent in series.parents]:
            del self._counts[series]
