"""The right to run a conversation's next turn, held by one worker at a time."""

from __future__ import annotations

import time
import uuid
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa

from turnout._errors import StoreUnavailable, TurnFailed
from turnout._process import on_fork
from turnout._store.liveness import HEARTBEAT_SECONDS, SILENT_SECONDS
from turnout._store.schema import Now, conversations
from turnout._store.store import Store
from turnout._threads import Repeater


@dataclass(frozen=True)
class Lease:
    dispatcher: str
    conversation: str
    holder: str = field(default_factory=lambda: uuid.uuid4().hex)

    @property
    def _row(self) -> sa.ColumnElement[bool]:
        return sa.and_(
            conversations.c.conversation == self.conversation,
            conversations.c.dispatcher == self.dispatcher,
            conversations.c.holder == self.holder,
        )

    def confirm(self, db: sa.Connection, **changes: Any) -> None:
        """Raise unless the turn is still ours. Nobody can take it over before this transaction ends."""
        update = (
            conversations.update().where(self._row).values({"held_until": Now() + SILENT_SECONDS, **changes})
        )
        if not db.execute(update).rowcount:
            raise TurnFailed("This worker has lost its turn: the conversation was taken over or erased.")


class Leases:
    """Takes leases, and renews them for as long as their turns run, up to `longest` seconds.

    A lease is a row, not a lock or an open transaction, so one whose worker died simply lapses.
    """

    def __init__(self, store: Store, longest: float) -> None:
        self._store = store
        self._longest = longest
        self._held: dict[Lease, float] = {}
        on_fork(child=self._disown)
        self._repeater = Repeater(self._renew, HEARTBEAT_SECONDS, "turnout-leases")

    def take(self, lease: Lease) -> sa.Row[Any] | None:
        """The conversation's row, or None while another turn holds it."""
        held = {"holder": lease.holder, "held_until": Now() + SILENT_SECONDS}
        insert = self._store.insert(conversations).values(
            conversation=lease.conversation, dispatcher=lease.dispatcher, turns=0, at=Now(), **held
        )
        take = insert.on_conflict_do_update(
            index_elements=list(conversations.primary_key),
            set_=held,
            where=conversations.c.held_until < Now(),
        )
        with self._store.connection() as db:
            rows = db.execute(take.returning(conversations)).all()
        if rows:
            self._held[lease] = time.monotonic() + self._longest
        return rows[0] if rows else None

    def holds(self, lease: Lease) -> bool:
        return lease in self._held

    def ended(self, lease: Lease) -> None:
        """The lease was given back by the transaction that saved its turn."""
        self._held.pop(lease, None)

    def release(self, lease: Lease) -> None:
        if self._held.pop(lease, None) is None:
            return
        with suppress(StoreUnavailable), self._store.connection() as db:  # it lapses by itself
            # A conversation that never had a turn leaves no key behind.
            db.execute(conversations.delete().where(lease._row, conversations.c.turns == 0))
            db.execute(conversations.update().where(lease._row).values(holder=None, held_until=0))

    def close(self) -> None:
        self._repeater.stop()

    def _disown(self) -> None:
        self._held = {}

    def _renew(self) -> None:
        held = [lease for lease, until in self._held.copy().items() if until > time.monotonic()]
        if held:
            ours = conversations.update().where(
                conversations.c.conversation.in_([lease.conversation for lease in held]),
                conversations.c.holder.in_([lease.holder for lease in held]),
            )
            with suppress(StoreUnavailable), self._store.connection() as db:  # the worker logs the outage
                db.execute(ours.values(held_until=Now() + SILENT_SECONDS))
