"""Reads the hourly roll-up, whose size does not grow with the number of turns."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import accumulate

import sqlalchemy as sa

from turnout._store.ledger import bucket_seconds
from turnout._store.schema import Now, hours
from turnout._store.store import Store

_Totals = Counter[tuple[str, str, str]]  # engine, reason, measure


@dataclass(frozen=True)
class EngineTraffic:
    """The turns that ended on one engine. `p50` and `p95` are seconds, rounded up by at most 20%."""

    turns: int = 0
    handoffs: int = 0
    failed: int = 0
    p50: float | None = None
    p95: float | None = None


@dataclass(frozen=True)
class ShadowTraffic:
    """`match_rate` is over the runs that were compared, and None when none was."""

    match: int = 0
    differ: int = 0
    skipped: int = 0
    dropped: int = 0
    match_rate: float | None = None
    declined: int = 0


@dataclass(frozen=True)
class ModelCalls:
    """The shadow runs' model calls. Those `replayed` got legacy's answer, and cost nothing."""

    total: int = 0
    replayed: int = 0
    replayed_share: float | None = None


@dataclass(frozen=True)
class Traffic:
    """`fallbacks` and `declined` are among legacy's turns. `unrecorded` are events that the ledger dropped.

    A fallback that legacy could not answer either is counted as failed, and not in `fallbacks`.

    Of the turns on either engine, `hops` went on in another state and are counted there too, `pauses` ended
    in a graph's question, and `resumes` answered one.

    `shadow_crashes` are among the shadow runs that differ. `shadow_reworded` are among those that match, and
    only a judge can tell whether they say the same.
    """

    legacy: EngineTraffic = field(default_factory=EngineTraffic)
    graph: EngineTraffic = field(default_factory=EngineTraffic)
    fallbacks: int = 0
    shadow: ShadowTraffic = field(default_factory=ShadowTraffic)
    unrecorded: int = 0
    shadow_crashes: int = 0
    shadow_reworded: int = 0
    model_calls: ModelCalls = field(default_factory=ModelCalls)
    declined: int = 0
    hops: int = 0
    pauses: int = 0
    resumes: int = 0


def read_traffic(store: Store, last_hours: int) -> dict[str, dict[str, Traffic]]:
    """By dispatcher and state, from the start of the clock hour that was running `last_hours` ago."""
    by = (hours.c.dispatcher, hours.c.state, hours.c.engine, hours.c.reason, hours.c.measure)
    totals: dict[str, dict[str, _Totals]] = defaultdict(lambda: defaultdict(Counter))
    with store.connection() as db:
        first = _this_hour(db) - last_hours
        query = sa.select(*by, sa.func.sum(hours.c.total)).where(hours.c.hour >= first).group_by(*by)
        for dispatcher, state, engine, reason, measure, total in db.execute(query):
            totals[dispatcher][state][engine, reason, measure] = int(total)
    return {name: {state: _traffic(of) for state, of in states.items()} for name, states in totals.items()}


def read_series(
    store: Store, dispatcher: str, state: str, last_hours: int, step: int = 1
) -> dict[int, Traffic]:
    """One state's traffic in periods of `step` clock hours, by the Unix second at which each starts.

    Oldest first, with quiet periods too. The last ends with the hour that is running.
    """
    with store.connection() as db:
        end = _this_hour(db) + 1
        starts = range(end - last_hours, end, step)
        totals: dict[int, _Totals] = {start: Counter() for start in starts}
        own = (hours.c.dispatcher == dispatcher, hours.c.state == state)
        for row in db.execute(sa.select(hours).where(*own, hours.c.hour.between(starts[0], end - 1))):
            totals[starts[(row.hour - starts[0]) // step]][row.engine, row.reason, row.measure] += row.total
    return {start * 3600: _traffic(of) for start, of in totals.items()}


def _this_hour(db: sa.Connection) -> int:
    return int(db.execute(sa.select(Now())).scalar_one() // 3600)


def _traffic(totals: _Totals) -> Traffic:
    match, differ, skipped, dropped, declined = (
        totals["shadow", result, "turns"] for result in ("match", "differ", "skipped", "dropped", "declined")
    )
    measures: Counter[str] = Counter()
    for (_, _, measure), total in totals.items():
        measures[measure] += total
    calls, replayed = (
        totals["shadow", "match", measure] + totals["shadow", "differ", measure]
        for measure in ("model_calls", "replayed")
    )
    return Traffic(
        legacy=_engine(totals, "legacy"),
        graph=_engine(totals, "graph"),
        fallbacks=totals["legacy", "fallback", "turns"] - totals["legacy", "fallback", "failed"],
        shadow=ShadowTraffic(
            match, differ, skipped, dropped, match / (match + differ) if match or differ else None, declined
        ),
        unrecorded=totals["ledger", "dropped", "turns"],
        shadow_crashes=totals["shadow", "differ", "crashed"],
        shadow_reworded=totals["shadow", "match", "reworded"],
        model_calls=ModelCalls(calls, replayed, replayed / calls if calls else None),
        declined=totals["legacy", "declined", "turns"],
        hops=measures["hops"],
        pauses=measures["pauses"],
        resumes=measures["resumes"],
    )


def _engine(totals: _Totals, name: str) -> EngineTraffic:
    measures: Counter[str] = Counter()
    for (engine, _, measure), total in totals.items():
        if engine == name:
            measures[measure] += total
    buckets = {
        int(measure.removeprefix("latency:")): total
        for measure, total in measures.items()
        if measure.startswith("latency:")
    }
    p50, p95 = (_percentile(buckets, percent) for percent in (50, 95))
    return EngineTraffic(measures["turns"], measures["handoffs"], measures["failed"], p50, p95)


def _percentile(buckets: dict[int, int], percent: int) -> float | None:
    order, count = sorted(buckets), sum(buckets.values())
    reached = zip(order, accumulate(buckets[bucket] for bucket in order), strict=True)
    return next((bucket_seconds(bucket) for bucket, seen in reached if seen * 100 >= count * percent), None)
