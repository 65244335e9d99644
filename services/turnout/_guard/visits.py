"""The canary's data: each conversation's first window in a state, and the tallies of closed ones.

Callers give times by their own machine's clock. They are stored and compared by the database's.
"""

from __future__ import annotations

import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from turnout._guard.canary import METRICS, Tally
from turnout._store.schema import Now, tallies, visits
from turnout._store.store import Store

_COUNTS = ("conversations", *METRICS)
_GROUP = ("state", "epoch", "share", "on_graph")
_SKEW_SECONDS = 1.0


class Sighting(NamedTuple):
    """One turn of a conversation that is in the canary, on either arm."""

    conversation: str
    state: str
    epoch: int
    share: float
    on_graph: bool
    at: float
    failed: bool
    handoff: bool
    slow: bool
    declined: bool


def record(store: Store, dispatcher: str, sightings: Sequence[Sighting], window: float) -> None:
    """A conversation's first turn fixes its arm and share. Later ones, within the window, can make it bad."""
    with store.connection() as db:
        skew = _skew(db)
    rows: list[dict[str, Any]] = [
        seen._asdict()
        | {"dispatcher": dispatcher, "conversation": store.digest(seen.conversation), "at": seen.at + skew}
        for seen in sightings
    ]
    rows.sort(key=lambda row: (row["conversation"], row["state"], row["at"]))  # one order: no deadlocks
    insert = store.insert(visits).values(scored=False)
    worsen = insert.on_conflict_do_update(
        index_elements=list(visits.primary_key),
        set_={metric: visits.c[metric] | insert.excluded[metric] for metric in METRICS}
        | {"declined": visits.c.declined & insert.excluded.declined},
        where=~visits.c.scored & (insert.excluded.at <= visits.c.at + window),
    )
    with store.transaction(lock=f"visits {dispatcher}") as db:
        db.execute(worsen, rows)
        for row in rows:
            for metric in filter(row.get, METRICS):
                _amend(db, row, metric, window)


def _amend(db: sa.Connection, row: dict[str, Any], metric: str, window: float) -> None:
    """A bad turn within the window counts even if it arrives late, or another worker scored too soon."""
    missed = visits.update().where(visits.c.scored, ~visits.c[metric], visits.c.at >= row["at"] - window)
    ours = missed.filter_by(**{column.name: row[column.name] for column in visits.primary_key})
    if group := db.execute(ours.values({metric: True}).returning(*visits.c[_GROUP])).first():
        tally = tallies.update().filter_by(dispatcher=row["dispatcher"], **group._asdict())
        db.execute(tally.values({metric: tallies.c[metric] + 1}))


def _skew(db: sa.Connection) -> float:
    """How far the database's clock is ahead of this machine's, beyond what the round trip can explain."""
    asked = time.time()
    now: float = db.execute(sa.select(Now())).scalar_one()
    skew = now - min(max(now, asked), time.time())
    return skew if abs(skew) > _SKEW_SECONDS else 0.0


def score(store: Store, dispatcher: str, entered_by: float) -> set[str]:
    """Tally, once, the visits that began by then. Returns their states."""
    with store.connection() as db:
        due = (visits.c.dispatcher == dispatcher) & ~visits.c.scored & (visits.c.at <= entered_by + _skew(db))
        if not db.scalar(sa.select(sa.exists().where(due))):
            return set()
    groups: defaultdict[tuple[Any, ...], Counter[str]] = defaultdict(Counter)
    insert = store.insert(tallies).values(dispatcher=dispatcher)
    add = insert.on_conflict_do_update(
        index_elements=list(tallies.primary_key),
        set_={name: tallies.c[name] + insert.excluded[name] for name in _COUNTS},
    )
    with store.transaction(lock=f"visits {dispatcher}") as db:
        for row in db.execute(
            visits.update().where(due).values(scored=True).returning(*visits.c[*_GROUP, *METRICS])
        ):
            groups[row[: len(_GROUP)]].update(
                ["conversations", *(name for name in METRICS if getattr(row, name))]
            )
        for group, counts in groups.items():
            db.execute(
                add, {**dict(zip(_GROUP, group, strict=True)), **{name: counts[name] for name in _COUNTS}}
            )
    return {group[0] for group in groups}


def waiting(store: Store, dispatcher: str, state: str, epoch: int) -> int:
    """The conversations on the graph whose window is still open."""
    query = sa.select(sa.func.count()).select_from(visits).where(visits.c.on_graph, ~visits.c.scored)
    with store.connection() as db:
        return db.execute(query.filter_by(dispatcher=dispatcher, state=state, epoch=epoch)).scalar_one()


def latest_all_failed(store: Store, dispatcher: str, state: str, epoch: int, count: int) -> bool:
    """Whether the graph failed in each of the last `count` conversations that entered it, on any worker.

    One in which it only declined says nothing either way.
    """
    query = (
        sa.select(visits.c.failed)
        .filter_by(dispatcher=dispatcher, state=state, epoch=epoch, on_graph=True)
        .where(visits.c.failed | ~visits.c.declined)
    )
    with store.connection() as db:
        return sum(db.scalars(query.order_by(visits.c.at.desc()).limit(count))) == count


def read_tallies(store: Store, dispatcher: str, state: str, epoch: int) -> list[Tally]:
    query = sa.select(*tallies.c[Tally._fields]).filter_by(dispatcher=dispatcher, state=state, epoch=epoch)
    with store.connection() as db:
        return [Tally(*row) for row in db.execute(query)]
