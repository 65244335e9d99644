"""The workers that share a store: who is there, what they report, and whether a change has reached them."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from turnout._store.liveness import GONE_SECONDS, SILENT_SECONDS, has_ended, process_id
from turnout._store.schema import Now, workers
from turnout._store.store import Store

POLL_SECONDS = 0.02


@dataclass(frozen=True)
class Member:
    """A worker as it last reported itself, `quiet_for` seconds ago by the database's clock."""

    id: str
    dispatcher: str
    host: str
    change_id: int
    report: dict[str, Any]
    quiet_for: float

    @property
    def live(self) -> bool:
        return self.quiet_for <= SILENT_SECONDS

    @property
    def label(self) -> str:
        return f"{self.dispatcher} on {self.host}, pid {process_id(self.id)}"

    def states_under(self, flags: Collection[str]) -> list[str]:
        """Its routed states on which one of these flags has a say."""
        routes = self.report["routes"]
        return [state for state, route in routes.items() if any(flag in flags for flag in route["flags"])]


@dataclass(frozen=True)
class Confirmation:
    """`missing` were live and did not confirm. `silent` had stopped reporting before, and were not awaited.

    `seconds` is how long the last of `confirmed` took.
    """

    confirmed: tuple[Member, ...] = ()
    missing: tuple[Member, ...] = ()
    silent: tuple[Member, ...] = ()
    seconds: float = 0.0

    @property
    def workers(self) -> int:
        return len(self.confirmed) + len(self.missing)

    @property
    def complete(self) -> bool:
        return bool(self.confirmed) and not self.missing


def members(store: Store, dispatcher: str | None = None) -> list[Member]:
    """The workers that are live, and those that have lately gone silent but are not known to have ended."""
    query = (
        sa.select(workers, (Now() - workers.c.seen_at).label("quiet_for"))
        .where(~workers.c.closed, workers.c.seen_at > Now() - GONE_SECONDS)
        .order_by(workers.c.dispatcher, workers.c.id)
    )
    with store.connection() as db:
        rows = db.execute(query).all()
    return [
        Member(row.id, row.dispatcher, row.host, row.change_id, row.report, row.quiet_for)
        for row in rows
        if dispatcher in (None, row.dispatcher) and not has_ended(row.id)
    ]


def past_reports(store: Store) -> dict[str, list[dict[str, Any]]]:
    """The different reports that each dispatcher's workers have left, live or not, the newest last."""
    report = (workers.c.dispatcher, workers.c.report)
    query = sa.select(*report).group_by(*report).order_by(sa.func.max(workers.c.seen_at))
    found: dict[str, list[dict[str, Any]]] = {}
    with store.connection() as db:
        for row in db.execute(query):
            found.setdefault(row.dispatcher, []).append(row.report)
    return found


def confirm(
    store: Store,
    write: Callable[[], int],
    flags: Collection[str],
    *,
    dispatcher: str | None,
    timeout: float,
    interrupted: Callable[[], bool] = lambda: False,
) -> Confirmation:
    """Make a change with `write`, which returns its id, and wait for the live workers that read `flags`."""

    def readers() -> list[Member]:
        return [member for member in members(store, dispatcher) if member.states_under(flags)]

    awaited = {member.id for member in readers() if member.live}
    started = time.monotonic()
    change_id = write()
    confirmed: dict[str, Member] = {}
    seconds = 0.0
    while True:
        present = readers()
        elapsed = time.monotonic() - started
        # A worker that starts or wakes meanwhile may still hold the old flags, so it is awaited too.
        awaited.update(member.id for member in present if member.live)
        for member in present:
            if member.change_id >= change_id and member.id not in confirmed:
                confirmed[member.id], seconds = member, elapsed
        rest = [member for member in present if member.id not in confirmed]
        if not any(member.live for member in rest) or elapsed >= timeout or interrupted():
            missing = tuple(member for member in rest if member.id in awaited)
            silent = tuple(member for member in rest if member.id not in awaited)
            return Confirmation(tuple(confirmed.values()), missing, silent, seconds)
        time.sleep(POLL_SECONDS)
