"""The right to run a conversation's next turn, held by one worker at a time."""

from __future__ import annotations

import json
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa

from turnout._core.errors import StoreUnavailable, TurnFailed
from turnout._runtime.process import on_fork
from turnout._runtime.threads import Repeater
from turnout._store import hangs
from turnout._store.liveness import HEARTBEAT_SECONDS, SILENT_SECONDS
from turnout._store.schema import Now, conversations, messages
from turnout._store.store import Store

# Built once: on a turn's path, building a statement costs as much as running it.
_NAMES = ("conversation", "dispatcher", "holder")
_OURS = sa.and_(*(conversations.c[name] == sa.bindparam(f"our_{name}") for name in _NAMES))
_UPDATE = conversations.update().where(_OURS)
_CONFIRM = _UPDATE.values(held_until=Now() + SILENT_SECONDS)
_RELEASE = _UPDATE.values(holder=None, held_until=0)
_SAVE = _RELEASE.values(at=Now())
_DROP_UNUSED = conversations.delete().where(_OURS, conversations.c.turns == 0)

# Postgres only. A statement commits by itself even after its sender has given up, so this one has a deadline.
_SAVED = (
    _SAVE.values({name: sa.bindparam(f"new_{name}") for name in ("state", "context", "turns")})
    .where(Now() < sa.bindparam("deadline"), sa.func.set_config("lock_timeout", "10s", True).is_not(None))
    .returning(*conversations.c["conversation", "dispatcher", "turns", "at"])
    .cte("saved")
)
_ADDED = messages.c["message", "history", "outcome"]
_SAVE_AT_ONCE = (
    messages.insert()
    .from_select(
        ["conversation", "dispatcher", "number", "at", *_ADDED],
        sa.select(_SAVED, *(sa.bindparam(f"new_{column.name}", type_=column.type) for column in _ADDED)),
    )
    .returning(messages.c.number)
)
# Postgres only: the history, read by the statement that takes the lease.
_NEWEST_FIRST = (
    sa.select(messages)
    .filter_by(**{name: sa.bindparam(f"our_{name}") for name in ("conversation", "dispatcher")})
    .order_by(messages.c.number.desc())
)
_RECENT = (
    sa.func.array(
        _NEWEST_FIRST.with_only_columns(messages.c.history).limit(sa.bindparam("depth")).scalar_subquery()
    ).label("recent"),
    _NEWEST_FIRST.with_only_columns(messages.c.number)
    .limit(sa.literal_column("1"))
    .scalar_subquery()
    .label("newest"),
)
# Postgres only: the context that another dispatcher has saved under the same key, read likewise.
_other = conversations.alias("other")
_OTHER_CONTEXT = (
    sa.select(_other.c.context)
    .filter_by(conversation=sa.bindparam("our_conversation"), dispatcher=sa.bindparam("other"))
    .scalar_subquery()
    .label("other_context")
)


@dataclass(unsafe_hash=True)
class Lease:
    dispatcher: str
    conversation: str
    holder: str = field(default_factory=lambda: uuid.uuid4().hex)
    # From `time.monotonic()` to the database's clock, as of taking the lease. It errs on the early side.
    clock_offset: float = field(default=0.0, compare=False)

    def confirm(self, db: sa.Connection) -> None:
        """Raise unless the turn is still ours. Nobody can take it over before this transaction ends."""
        self._require(db, _CONFIRM)

    def save(self, db: sa.Connection, state: str, context: dict[str, Any], turns: int) -> None:
        """Write the conversation and give the lease back, or raise as `confirm` does."""
        self._require(db, _SAVE, state=state, context=context, turns=turns)

    def save_at_once(self, db: sa.Connection, **new: Any) -> bool:
        """`save`, with the turn's row in `messages`, in one round trip. If false, nothing was written."""
        deadline = time.monotonic() + self.clock_offset + hangs.QUIET_SECONDS
        values = {f"new_{name}": value for name, value in new.items()}
        return bool(db.execute(_SAVE_AT_ONCE, {**self.parameters(), **values, "deadline": deadline}).all())

    def give_back(self, db: sa.Connection) -> None:
        self._execute(db, _DROP_UNUSED)  # a conversation that never had a turn leaves no key behind
        self._execute(db, _RELEASE)

    def _require(self, db: sa.Connection, update: sa.Update, **values: Any) -> None:
        if not self._execute(db, update, **values):
            raise TurnFailed("This worker has lost its turn: the conversation was taken over or erased.")

    def _execute(self, db: sa.Connection, statement: sa.Update | sa.Delete, **values: Any) -> int:
        return db.execute(statement, {**self.parameters(), **values}).rowcount

    def parameters(self) -> dict[str, str]:
        return {f"our_{name}": getattr(self, name) for name in _NAMES}


class Leases:
    """Takes leases, and renews them for as long as their turns run, up to `longest` seconds.

    A lease is a row, not a lock or an open transaction, so one whose worker died simply lapses.
    """

    def __init__(self, store: Store, longest: float) -> None:
        self._store = store
        self._longest = longest
        self._held: dict[Lease, float] = {}
        ours: dict[str, Any] = {name: sa.bindparam(f"our_{name}") for name in _NAMES}
        insert = store.insert(conversations).values(
            **ours, turns=0, at=Now(), held_until=Now() + SILENT_SECONDS
        )
        self._take = insert.on_conflict_do_update(
            index_elements=list(conversations.primary_key),
            set_={"holder": insert.excluded.holder, "held_until": Now() + SILENT_SECONDS},
            where=conversations.c.held_until < Now(),
        ).returning(conversations)
        self.reads_ahead = store.engine.name == "postgresql"
        if self.reads_ahead:
            self._take = self._take.returning(*_RECENT, _OTHER_CONTEXT)
        on_fork(child=self._disown)
        self._repeater = Repeater(self._renew, HEARTBEAT_SECONDS, "turnout-leases")

    def take(
        self, db: sa.Connection, lease: Lease, turns: int | None, other: str | None
    ) -> tuple[sa.Row[Any], Any] | None:
        """The conversation's row, or None while another turn holds it.

        With it comes the history of each of its last `turns`, oldest first, or None if that must be read.
        If it `has_read_ahead`, the row also has `other_context`: that of the dispatcher named `other`.
        """
        ahead = {"depth": turns, "other": other} if self.reads_ahead else {}
        if not (rows := db.execute(self._take, {**lease.parameters(), **ahead}).all()):
            return None
        row = rows[0]
        lease.clock_offset = row.held_until - SILENT_SECONDS - time.monotonic()
        self._held[lease] = time.monotonic() + self._longest
        if self.has_read_ahead(row):
            return row, json.loads(f"[{','.join(reversed(row.recent))}]")
        return row, None if row.turns else []

    def has_read_ahead(self, row: sa.Row[Any]) -> bool:
        """Not if the statement waited for a save or an erasure: it saw every other row as it was before."""
        return self.reads_ahead and (row.newest or 0) == row.turns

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
