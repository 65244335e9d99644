"""Why graphs decline, live or in shadow. The reasons are kept in the sample, which bounds them."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from turnout._core.errors import Decline
from turnout._dispatch.events import ShadowEvent, TurnEvent
from turnout._store.samples import SampledRun, sample_row
from turnout._store.schema import samples
from turnout._store.store import Store

_MAX_LISTED = 100
_TYPE = f"{Decline.__module__}.{Decline.__name__}"


@dataclass(frozen=True)
class Declined:
    """One masked reason, with the place that raised it. `sampled` counts the turns that the sample kept."""

    dispatcher: str
    state: str
    why: str
    sampled: int
    last_seen: str


def decline_row(event: TurnEvent | ShadowEvent, row: dict[str, Any]) -> dict[str, Any] | None:
    """For an event that was declined. `row` has the columns that all of the ledger's tables share."""
    if isinstance(event, TurnEvent) and event.failed:
        return None  # its error is the failure's, and not the graph's reason
    described = (event.error if isinstance(event, TurnEvent) else event.skipped) or ""
    why = described.removeprefix(_TYPE).lstrip(": ")
    return sample_row(row, "declined", SampledRun(frozenset([why]), ()))


def list_declines(
    store: Store, state: str | None = None, dispatcher: str | None = None, since: float = 0
) -> list[Declined]:
    """The most frequent reasons since then, by state."""
    by = samples.c["dispatcher", "state", "fields"]
    sampled = sa.func.count().label("sampled")
    query = sa.select(*by, sampled, sa.func.max(samples.c.at).label("last")).filter_by(side="declined")
    if dispatcher is not None:
        query = query.where(samples.c.dispatcher == dispatcher)
    if state is not None:
        query = query.where(sa.func.upper(samples.c.state) == sa.func.upper(state))
    query = query.where(samples.c.at >= since).group_by(*by).order_by(sampled.desc(), samples.c.fields)
    with store.connection() as db:
        rows = db.execute(query.limit(_MAX_LISTED)).all()
    return [
        Declined(
            row.dispatcher,
            row.state,
            row.fields[0],
            row.sampled,
            datetime.fromtimestamp(row.last, UTC).isoformat(timespec="seconds"),
        )
        for row in sorted(rows, key=lambda row: (row.dispatcher, row.state))
    ]
