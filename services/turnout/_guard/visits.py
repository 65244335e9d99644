"""The canary's data: each conversation's first window in a state, and the tallies of closed ones."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from turnout._guard.canary import METRICS, Tally
from turnout._store.schema import tallies, visits
from turnout._store.store import Store

_COUNTS = ("conversations", *METRICS)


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


def record(store: Store, dispatcher: str, sightings: Sequence[Sighting], window: float) -> None:
    """A conversation's first turn fixes its arm and share. Later ones, within the window, can make it bad."""
    rows: list[dict[str, Any]] = [
        {**seen._asdict(), "dispatcher": dispatcher, "conversation": store.digest(seen.conversation)}
        for seen in sightings
    ]
    rows.sort(key=lambda row: (row["conversation"], row["state"], row["at"]))  # one order: no deadlocks
    insert = store.insert(visits).values(scored=False)
    worsen = insert.on_conflict_do_update(
        index_elements=list(visits.primary_key),
        set_={metric: visits.c[metric] | insert.excluded[metric] for metric in METRICS},
        where=~visits.c.scored & (insert.excluded.at <= visits.c.at + window),
    )
    with store.transaction(lock=f"visits {dispatcher}") as db:
        db.execute(worsen, rows)


def score(store: Store, dispatcher: str, entered_by: float) -> set[str]:
    """Tally, once, the visits that began by then. Returns their states."""
    due = (visits.c.dispatcher == dispatcher) & ~visits.c.scored & (visits.c.at <= entered_by)
    with store.connection() as db:
        if not db.scalar(sa.select(sa.exists().where(due))):
            return set()
    groups: defaultdict[tuple[Any, ...], Counter[str]] = defaultdict(Counter)
    by = ("state", "epoch", "share", "on_graph")
    insert = store.insert(tallies).values(dispatcher=dispatcher)
    add = insert.on_conflict_do_update(
        index_elements=list(tallies.primary_key),
        set_={name: tallies.c[name] + insert.excluded[name] for name in _COUNTS},
    )
    with store.transaction(lock=f"visits {dispatcher}") as db:
        for row in db.execute(
            visits.update().where(due).values(scored=True).returning(*visits.c[*by, *METRICS])
        ):
            groups[row[: len(by)]].update(
                ["conversations", *(name for name in METRICS if getattr(row, name))]
            )
        for group, counts in groups.items():
            db.execute(add, {**dict(zip(by, group, strict=True)), **{name: counts[name] for name in _COUNTS}})
    return {group[0] for group in groups}


def waiting(store: Store, dispatcher: str, state: str, epoch: int) -> int:
    """The conversations on the graph whose window is still open."""
    query = sa.select(sa.func.count()).select_from(visits).where(visits.c.on_graph, ~visits.c.scored)
    with store.connection() as db:
        return db.execute(query.filter_by(dispatcher=dispatcher, state=state, epoch=epoch)).scalar_one()


def read_tallies(store: Store, dispatcher: str, state: str, epoch: int) -> list[Tally]:
    query = sa.select(*tallies.c[Tally._fields]).filter_by(dispatcher=dispatcher, state=state, epoch=epoch)
    with store.connection() as db:
        return [Tally(*row) for row in db.execute(query)]
