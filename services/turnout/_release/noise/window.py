"""The shadow runs that a decision rests on."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from turnout._store import samples
from turnout._store.evidence import Evidence
from turnout._store.samples import SampledRun, read_sample
from turnout._store.store import Store

DAYS = 30
UNFINISHED = frozenset({"error", "unmarked"})


@dataclass(frozen=True)
class Window:
    """`match` and `differ` count every run. `graph` and `baseline` are uniform samples, in random order.

    `declined` runs were not compared, and are not among `runs`.
    """

    match: int
    differ: int
    graph: Sequence[SampledRun]
    baseline: Sequence[SampledRun]
    declined: int = 0

    @property
    def runs(self) -> int:
        return self.match + self.differ

    @property
    def floor(self) -> list[SampledRun]:
        """The baseline plays that say something: one that crashed or was blocked has no answer to compare."""
        return [run for run in self.baseline if not run.fields & UNFINISHED]


class Runs(Protocol):
    """What a decision needs of a `Record`."""

    @property
    def since(self) -> float: ...

    def window(self, enough: float) -> Window: ...


@dataclass(frozen=True)
class Record:
    """One state's shadow runs in the `DAYS` up to `now`, without any hour that began before `since`."""

    store: Store
    dispatcher: str
    state: str
    now: float
    since: float = 0.0

    def window(self, enough: float, size: int | None = None) -> Window:
        """The last day, and earlier hours until there are `enough` runs."""
        evidence = Evidence(self.store, self.dispatcher, self.state, self.now, DAYS)
        match, differ, start = evidence.shadow_runs(enough, self.since)
        end = (self.now // 3600 + 1) * 3600
        sides: tuple[samples.Side, ...] = ("graph", "baseline")
        graph, baseline = (
            read_sample(self.store, self.dispatcher, self.state, side, start, end, size or samples.SIZE)
            for side in sides
        )
        return Window(match, differ, graph, baseline, evidence.shadow_declines(start))
