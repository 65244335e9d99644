"""The right to run a conversation's next turn, held by one worker at a time."""

from __future__ import annotations

import time
import uuid
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa

from turnout._core.errors import StoreUnavailable, TurnFailed
from turnout._runtime.process import on_fork
from turnout._runtime.threads import Repeater
from turnout._store.liveness import HEARTBEAT_SECONDS, SILENT_SECONDS
from turnout._store.schema import Now, conversations
from turnout._store.store import Store

# Built once: on a turn's path, building a statement costs as much as running it.
_OURS = sa.and_(
    *(
        conversations.c[name] == sa.bindparam(f"our_{name}")
        for name in ("conversation", "dispatcher", "holder")
    )
)
_UPDATE = conversations.update().where(_OURS)
_CONFIRM = _UPDATE.values(held_until=Now() + SILENT_SECONDS)
_RELEASE = _UPDATE.values(holder=None, held_until=0)
_SAVE = _RELEASE.values(at=Now())
_DROP_UNUSED = conversations.delete().where(_OURS, conversations.c.turns == 0)


@dataclass(frozen=True)
class Lease:
    dispatcher: str
    conversation: str
    holder: str = field(default_factory=lambda: uuid.uuid4().hex)

    def confirm(self, db: sa.Connection) -> None:
        """Raise unless the turn is still ours. Nobody can take it over before this transaction ends."""
        self._require(db, _CONFIRM)

    def save(self, db: sa.Connection, state: str, context: dict[str, Any], turns: int) -> None:
        """Write the conversation and give the lease back, or raise as `confirm` does."""
        self._require(db, _SAVE, state=state, context=context, turns=turns)

    def give_back(self, db: sa.Connection) -> None:
        self._execute(db, _DROP_UNUSED)  # a conversation that never had a turn leaves no key behind
        self._execute(db, _RELEASE)

    def _require(self, db: sa.Connection, update: sa.Update, **values: Any) -> None:
        if not self._execute(db, update, **values):
            raise TurnFailed("This worker has lost its turn: the conversation was taken over or erased.")

    def _execute(self, db: sa.Connection, statement: sa.Update | sa.Delete, **values: Any) -> int:
        ours = {f"our_{name}": value for name, value in vars(self).items()}
        return db.execute(statement, {**ours, **values}).rowcount


class Leases:
    """Takes leases, and renews them for as long as their turns run, up to `longest` seconds.

    A lease is a row, not a lock or an open transaction, so one whose worker died simply lapses.
    """

    def __init__(self, store: Store, longest: float) -> None:
        self._store = store
        self._longest = longest
        self._held: dict[Lease, float] = {}
        insert = store.insert(conversations).values(turns=0, at=Now(), held_until=Now() + SILENT_SECONDS)
        self._take = insert.on_conflict_do_update(
            index_elements=list(conversations.primary_key),
            set_={"holder": insert.excluded.holder, "held_until": Now() + SILENT_SECONDS},
            where=conversations.c.held_until < Now(),
        ).returning(conversations)
        on_fork(child=self._disown)
        self._repeater = Repeater(self._renew, HEARTBEAT_SECONDS, "turnout-leases")

    def take(self, db: sa.Connection, lease: Lease) -> sa.Row[Any] | None:
        """The conversation's row, or None while another turn holds it."""
        rows = db.execute(self._take, vars(lease)).all()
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
            lease.give_back(db)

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
