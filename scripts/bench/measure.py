"""Interleaved timing, and the row that it ends in."""

import random
import statistics
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial


@dataclass(frozen=True)
class Row:
    """`limit` is the largest ratio that meets the target; None only reports."""

    what: str
    ours: float
    baseline_name: str
    baseline: float
    limit: float | None
    also: str = ""
    also_met: bool = True

    @property
    def met(self) -> bool:
        return self.also_met and (self.limit is None or self.ours / self.baseline <= self.limit)

    def __str__(self) -> str:
        target = "" if self.limit is None else f", target {self.limit:g}x: {'met' if self.met else 'MISSED'}"
        against = f"{shown(self.ours)} against {shown(self.baseline)} for {self.baseline_name}"
        return f"{self.what}\n  {against}: {self.ours / self.baseline:.3f}x{target}" + (
            f"\n  {self.also}" if self.also else ""
        )


@dataclass(frozen=True)
class Tally:
    """A row that counts something other than time."""

    what: str
    found: str
    target: str
    met: bool

    def __str__(self) -> str:
        return f"{self.what}\n  {self.found}; target {self.target}: {'met' if self.met else 'MISSED'}"


def shown(seconds: float) -> str:
    unit, scale = next(
        each for each in (("s", 1), ("ms", 1e3), ("µs", 1e6)) if seconds * each[1] >= 1 or each[1] == 1e6
    )
    return f"{seconds * scale:.3g} {unit}"


def timed(
    work: Callable[[], object], calls: int = 1, then: Callable[[], object] = lambda: None
) -> Callable[[], float]:
    """A sample: the seconds for each of `calls` calls, with `then` inside the time."""

    def sample() -> float:
        started = time.perf_counter()
        for _ in range(calls):
            work()
        then()
        return (time.perf_counter() - started) / calls

    return sample


def interleaved(
    samples: Mapping[str, Callable[[], float]], rounds: int, *, warm: bool = True
) -> dict[str, float]:
    """A typical time for each sample. They take turns, so that a noisy moment falls on all alike.

    A machine's speed drifts between rounds, so each sample is compared with the others of its own round:
    its time is its median share of a round, times the median round. Their order is shuffled, since in a
    fixed one a sample reads up to 3% slower than an exact copy of itself.
    """
    shuffled = partial(random.Random(0).sample, list(samples), len(samples))
    found = [{name: samples[name]() for name in shuffled()} for _ in range(rounds + warm)][warm:]
    typical = statistics.median(sum(times.values()) for times in found)
    return {
        name: typical * statistics.median(times[name] / sum(times.values()) for times in found)
        for name in samples
    }
