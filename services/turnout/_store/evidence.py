"""What the ledger says about a stretch of time, read from the hourly totals and the turns at its edges."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import sqlalchemy as sa

from turnout._store.schema import drills, hours, turns
from turnout._store.store import Store

DAY = 86_400
# The most single turns that are read of any part of an hour, so that no ledger is too large for a gate.
EDGE_TURNS = 100

# The reasons for which legacy answers a turn that the flags gave to the graph.
_STOOD_IN = ("fallback", "declined")

Counts = Counter[tuple[str, str]]  # side, measure

# The limit is on every state's turns: the index is by time alone, so those of other states are work too.
_SOME = (
    sa.select(*turns.c["dispatcher", "state", "engine", "reason", "handoff", "failed"])
    .where(turns.c.at >= sa.bindparam("start"), turns.c.at < sa.bindparam("end"))
    .order_by(turns.c.at)
    .limit(EDGE_TURNS)
    .subquery()
)
_KIND = _SOME.c["engine", "reason", "handoff", "failed"]
_SOME_TURNS = (
    sa.select(*_KIND, sa.func.count().label("total"))
    .filter_by(dispatcher=sa.bindparam("dispatcher"), state=sa.bindparam("state"))
    .group_by(*_KIND)
)


def _side(engine: str, reason: str) -> str:
    """The side "legacy" is only what a flag sent there."""
    if engine in ("shadow", "ledger"):
        return f"{engine} {reason}"
    return reason if reason in (*_STOOD_IN, "drill", "no_route") else engine


class Period(NamedTuple):
    """Bounds on each count. They differ by the turns of the oldest hour that were not read one by one.

    Those are the turns beyond `EDGE_TURNS`, and any that were dropped, pruned or forgotten.
    What counts against a state is taken from `at_most`, and what speaks for it from `at_least`.
    """

    at_least: Counts
    at_most: Counts


@dataclass(frozen=True)
class Evidence:
    """One state's record for some days up to `now`, counted by `_side`."""

    _store: Store
    _dispatcher: str
    _state: str
    now: float
    _days: int

    def period(self) -> Period:
        """The whole stable period."""
        start = self.now - self._days * DAY
        oldest, first = int(start // 3600), math.ceil(start / 3600)
        return Period(
            at_least=self._whole_hours(first, math.inf) + self._some_turns(start, first * 3600),
            at_most=self._whole_hours(oldest, math.inf) - self._some_turns(oldest * 3600, start),
        )

    def graph_turns_by_day(self) -> list[int]:
        """At least so many in each 24 hours back from now, oldest first."""
        found = []
        for back in range(self._days, 0, -1):
            start, end = self.now - back * DAY, self.now - (back - 1) * DAY
            if end == self.now:  # no later day shares the current hour, so its total can be used
                end = (end // 3600 + 1) * 3600
            first, last = math.ceil(start / 3600), int(end // 3600)
            edges = self._some_turns(start, first * 3600) + self._some_turns(last * 3600, end)
            found.append((self._whole_hours(first, last) + edges)["graph", "turns"])
        return found

    def counts_until(self, *kinds: tuple[str, str]) -> float:
        """The whole hour by which every turn of these kinds will have left the period."""
        found = [hour for hour, counts in self._by_hour.items() if any(counts[kind] for kind in kinds)]
        return (max(found) + 1) * 3600 + self._days * DAY if found else self.now

    def first_with_full_days(self, enough: int, not_before: float) -> float:
        """The first whole hour at which each day can have `enough` graph turns, if those to come do."""
        hour = math.ceil(not_before / 3600)
        while any(
            end * 3600 <= self.now and self._whole_hours(end - 24, end)["graph", "turns"] < enough
            for end in range(hour, hour - self._days * 24, -24)
        ):
            hour += 1
        return hour * 3600

    def baseline(self) -> tuple[int, int]:
        """Legacy's turns and handoffs in this state, ever, without those where it stood in for the graph."""
        query = (
            sa.select(hours.c.measure, sa.func.sum(hours.c.total))
            .filter_by(dispatcher=self._dispatcher, state=self._state, engine="legacy")
            .where(hours.c.reason.not_in(_STOOD_IN), hours.c.measure.in_(["turns", "handoffs"]))
            .group_by(hours.c.measure)
        )
        with self._store.connection() as db:
            totals = {measure: int(total) for measure, total in db.execute(query)}
        return totals.get("turns", 0), totals.get("handoffs", 0)

    def shadow_runs(self, enough: float, since: float) -> tuple[int, int, float]:
        """Matches and differences of the last day, and of earlier hours until there are enough.

        An hour that began before `since` is left out. The third value is when the first that counts began.
        """
        match = differ = 0
        start = self.now + 3600
        for hour in sorted(self._by_hour, reverse=True):
            if hour * 3600 < since or (match + differ >= enough and (hour + 1) * 3600 < self.now - DAY):
                break
            start = hour * 3600
            match += self._by_hour[hour]["shadow match", "turns"]
            differ += self._by_hour[hour]["shadow differ", "turns"]
        return match, differ, start

    def shadow_declines(self, start: float) -> int:
        """From the hour in which `start` falls."""
        return self._whole_hours(int(start // 3600), math.inf)["shadow declined", "turns"]

    @cached_property
    def _by_hour(self) -> dict[int, Counts]:
        query = (
            sa.select(*hours.c["hour", "engine", "reason", "measure", "total"])
            .filter_by(dispatcher=self._dispatcher, state=self._state)
            .where(hours.c.hour.between(int(self.now // 3600) - self._days * 24, int(self.now // 3600)))
            .where(hours.c.measure.in_(["turns", "handoffs", "failed"]))
        )
        found: dict[int, Counts] = {}
        with self._store.connection() as db:
            for hour, engine, reason, measure, total in db.execute(query):
                found.setdefault(hour, Counter())[_side(engine, reason), measure] += total
        return found

    def _whole_hours(self, first: int, last: float) -> Counts:
        total: Counts = Counter()
        for hour, counts in self._by_hour.items():
            if first <= hour < last:
                total.update(counts)
        return total

    def _some_turns(self, start: float, end: float) -> Counts:
        """The turns that are known to fall in this part of an hour. There may have been more."""
        counts: Counts = Counter()
        if start == end or int(start // 3600) not in self._by_hour:
            return counts
        which = {"start": start, "end": end, "dispatcher": self._dispatcher, "state": self._state}
        with self._store.connection() as db:
            for row in db.execute(_SOME_TURNS, which):
                for measure, applies in (("turns", True), ("handoffs", row.handoff), ("failed", row.failed)):
                    counts[_side(row.engine, row.reason), measure] += row.total * applies
        return counts


def states_seen(store: Store, dispatcher: str, since: float) -> list[str]:
    query = sa.select(hours.c.state).where(
        hours.c.dispatcher == dispatcher, hours.c.hour >= int(since // 3600)
    )
    with store.connection() as db:
        return sorted(db.scalars(query.distinct()))


def last_drill(store: Store, dispatcher: str) -> sa.Row[tuple[object, ...]] | None:
    """The latest drill that passed, or that one of this dispatcher's workers never confirmed."""
    telling = drills.c.passed | (drills.c.confirmed < drills.c.workers)
    query = sa.select(drills).filter_by(dispatcher=dispatcher).where(telling).order_by(drills.c.id.desc())
    with store.connection() as db:
        return db.execute(query.limit(1)).first()
