"""Asaas's events, from when they are acknowledged until a worker has acted on them."""

from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

from debt_assistant.records.tables import asaas_events as events
from debt_assistant.records.tables import charges
from turnout.database import dialect_insert, reading

_LEASE = timedelta(minutes=2)
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 5, 3600


@dataclass(frozen=True)
class Event:
    """All that is kept of a body. It names no customer."""

    tenant_id: str
    name: str
    payment_id: str = ""
    reference: str = ""


@dataclass(frozen=True)
class Claimed:
    id: str
    event: Event
    attempt: int


@dataclass(frozen=True)
class Inbox:
    _engine: sa.Engine

    def add(self, event_id: str, event: Event, now: datetime) -> None:
        row = {**asdict(event), "id": event_id, "attempts": 0, "due_at": now.astimezone(UTC)}
        with self._engine.begin() as db:
            db.execute(dialect_insert(self._engine, events).values(row).on_conflict_do_nothing())

    def add_checks(self, due: datetime) -> None:
        """An event of our own for each open charge that has none waiting, in case Asaas's never comes."""
        row = {
            "tenant_id": charges.c.tenant_id,
            "id": "check-" + charges.c.reference,
            "name": sa.literal("CHECK"),
            "payment_id": charges.c.asaas_id,
            "reference": charges.c.reference,
            "attempts": sa.literal(0),
            "due_at": sa.literal(due.astimezone(UTC), events.c.due_at.type),
        }
        out = sa.select(*row.values()).where(charges.c.status == "open", charges.c.asaas_id.is_not(None))
        in_order = out.order_by(*charges.primary_key)  # so that Postgres cannot deadlock
        insert = dialect_insert(self._engine, events).from_select(list(row), in_order)
        with self._engine.begin() as db:
            db.execute(insert.on_conflict_do_nothing())

    def claim(self, now: datetime) -> Claimed | None:
        """The event that has been due longest. If this worker dies, another gets it two minutes later."""
        due = events.c.due_at <= now.astimezone(UTC)
        with reading(self._engine) as db:
            row = db.execute(events.select().where(due).order_by("due_at").limit(1)).first()
        if row is None:
            return None
        claimed = Claimed(
            row.id, Event(row.tenant_id, row.name, row.payment_id, row.reference), row.attempts + 1
        )
        lease = events.update().where(_row_of(claimed), due)
        with self._engine.begin() as db:
            won = db.execute(lease.values(attempts=claimed.attempt, due_at=now.astimezone(UTC) + _LEASE))
            return claimed if won.rowcount else None

    def postpone(self, claimed: Claimed, now: datetime) -> None:
        pause = timedelta(
            seconds=min(_FIRST_PAUSE_SECONDS * 2 ** (claimed.attempt - 1), _LONGEST_PAUSE_SECONDS)
        )
        with self._engine.begin() as db:
            db.execute(events.update().where(_row_of(claimed)).values(due_at=now.astimezone(UTC) + pause))

    def remove(self, claimed: Claimed) -> None:
        with self._engine.begin() as db:
            db.execute(events.delete().where(_row_of(claimed)))


def _row_of(claimed: Claimed) -> sa.ColumnElement[bool]:
    return sa.and_(events.c.tenant_id == claimed.event.tenant_id, events.c.id == claimed.id)
