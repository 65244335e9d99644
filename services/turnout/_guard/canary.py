"""The canary test. It may be read as often as one likes: docs/operate/rollback.md derives why."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

Metric = Literal["failed", "handoff", "slow"]
METRICS: tuple[Metric, ...] = ("failed", "handoff", "slow")

ROLL_BACK_AT = 100.0  # 1 / 0.01, for each metric
PROMOTE_AT = 20.0
_WORSE = (1.5, 2.0, 3.0, 5.0, 10.0, 30.0)
_BETTER = (0.25, 0.5, 0.75)
_TOLERATED_RATIO = 2.0
_TOLERATED_RATE = 0.05
_MOST_TIMES = 1000
_DID = {"failed": "failed", "handoff": "handed off to a person", "slow": "was slow"}


class Tally(NamedTuple):
    """The scored conversations that entered on one arm under one share, and how many were bad."""

    share: float
    on_graph: bool
    conversations: int
    failed: int
    handoff: int
    slow: int


@dataclass(frozen=True)
class Reading:
    """`worse` is the evidence for a rollback, and `safe` for a promotion, which `needs` that much."""

    metric: Metric
    graph_bad: int
    graph_conversations: int
    legacy_bad: int
    legacy_conversations: int
    worse: float
    safe: float
    needs: float

    @property
    def is_safe(self) -> bool:
        return self.safe >= self.needs

    def __str__(self) -> str:
        counts = (
            f"the graph {_DID[self.metric]} in {self.graph_bad} of {self.graph_conversations} conversations"
        )
        if self.metric == "failed":
            return counts
        return f"{counts}, and legacy in {self.legacy_bad} of {self.legacy_conversations}"


def read(tallies: Sequence[Tally], max_failure_rate: float) -> list[Reading]:
    return [_read(metric, tallies, max_failure_rate) for metric in METRICS]


def conversations_to_pass(reading: Reading, tallies: Sequence[Tally], max_failure_rate: float) -> int | None:
    """How many on the graph would make a reading safe if its rates held. None if it is, or is far from it."""
    if reading.is_safe or not reading.graph_conversations:
        return None
    for times in range(2, _MOST_TIMES):
        more = [
            Tally(tally.share, tally.on_graph, *(times * count for count in tally[2:])) for tally in tallies
        ]
        if (later := _read(reading.metric, more, max_failure_rate)).is_safe:
            return later.graph_conversations
    return None


def _read(metric: Metric, tallies: Sequence[Tally], max_failure_rate: float) -> Reading:
    graph, legacy = ([tally for tally in tallies if tally.on_graph == arm] for arm in (True, False))
    counts = [
        sum(getattr(t, name) for t in arm) for arm in (graph, legacy) for name in (metric, "conversations")
    ]
    bad, total, legacy_bad, legacy_total = counts
    if metric == "failed":
        # Legacy has no fallback to compare with, so failures are held against a fixed rate.
        worse, safe = (ceiling(bad, total, max_failure_rate, side) for side in (_WORSE, _BETTER))
        needs = PROMOTE_AT
    else:
        rows = [
            (t.share, getattr(t, metric) * t.on_graph, getattr(t, metric) * (not t.on_graph)) for t in tallies
        ]
        worse = two_arm(rows)
        safe = max(two_arm(rows, _TOLERATED_RATIO, _BETTER), ceiling(bad, total, _TOLERATED_RATE, _BETTER))
        needs = 2 * PROMOTE_AT  # either of two tests will do, so each must be twice as sure
    return Reading(metric, bad, total, legacy_bad, legacy_total, worse, safe, needs)


def two_arm(
    rows: Sequence[tuple[float, int, int]], ratio: float = 1.0, multiples: Sequence[float] = _WORSE
) -> float:
    """The evidence against "the bad rate is `ratio` times legacy's", from (share, bad, bad on legacy)."""
    return _mean(
        sum(
            canary * math.log(m) + (canary + legacy) * math.log((1 - p + p * ratio) / (1 - p + p * ratio * m))
            for p, canary, legacy in rows
        )
        for m in multiples
    )


def ceiling(bad: int, total: int, rate: float, multiples: Sequence[float]) -> float:
    """The evidence against "the graph's bad rate is `rate`"."""
    others = (rate * m if m < 1 else rate * m / (1 - rate + rate * m) for m in multiples)
    return _mean(bad * math.log(q / rate) + (total - bad) * math.log((1 - q) / (1 - rate)) for q in others)


def _mean(logarithms: Iterable[float]) -> float:
    # Capped far above every threshold, so that it stays a number that JSON can hold.
    values = [math.exp(min(each, 600.0)) for each in logarithms]
    return sum(values) / len(values)
