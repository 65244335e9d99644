"""A turn's journal, committed to the store so that it outlives its worker."""

from __future__ import annotations

import os
import time
import uuid
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import sqlalchemy as sa

from turnout._core.errors import Refused, StoreUnavailable, TurnFailed
from turnout._core.turn import Turn
from turnout._journal import advice
from turnout._journal.calls import Call
from turnout._journal.journal import CLAIM_SECONDS, Entry, Journal
from turnout._journal.states import Event, State
from turnout._privacy.checksums import sha256
from turnout._privacy.masking import mask
from turnout._runtime import log
from turnout._runtime.callers import Caller
from turnout._runtime.threads import in_background
from turnout._store.leases import Lease
from turnout._store.liveness import SILENT_SECONDS, call_status
from turnout._store.schema import Now, calls
from turnout._store.store import message_digest, stored_key
from turnout._store.worker import Worker

_LOADED = {
    "performed": State.PERFORMED,
    "not_performed": State.NOT_PERFORMED,
    "running": State.TRIED_ELSEWHERE,
    "in_doubt": State.TRIED_ELSEWHERE,
}


@dataclass(frozen=True)
class _Intent:
    row_id: str
    attempt: str = field(default_factory=lambda: uuid.uuid4().hex)


class DurableJournal(Journal):
    """Commits keyed effects always, and the others when the turn has a message id or a lease."""

    def __init__(self, turn: Turn, worker: Worker, lease: Lease | None = None) -> None:
        super().__init__(turn)
        self.is_durable = bool(turn.message_id)
        self._worker = worker
        self._store = worker.store
        self._lease = lease
        self._loaded = False
        self._unreadable: StoreUnavailable | None = None
        self._intents: dict[str, _Intent] = {}

    @cached_property
    def message(self) -> str:
        return message_digest(self.message_id)

    def digest(self, text: str) -> str:
        if not self.turn.message_id or self._unreadable:
            return super().digest(text)  # no later attempt will look these calls up by their arguments
        return self._keyed(super().digest(text))

    async def load(self, caller: Caller) -> None:
        if self._loaded or not self.turn.message_id:
            return
        failure = None
        try:
            rows = await self._read_in_time(caller)
        except StoreUnavailable as error:
            # Queries can go on without the record, but an effect must not.
            rows, failure = [], error
        with self.lock:
            if not self._loaded:
                self._loaded, self._unreadable = True, failure
                acted = [row for row in rows if row.kind != "query" and row.status != "not_performed"]
                self.acted_in_another_state = any(row.state not in (None, self.turn.state) for row in acted)
                for row in rows:
                    entry = Entry(row.entry, row.name, row.digest, tuple(row.parents), row.preview or {})
                    entry.state, entry.stored = _LOADED[row.status], row.result or []
                    (self.queries if row.kind == "query" else self.effects)[entry.id] = entry

    async def begin(self, entry: Entry, call: Call, caller: Caller) -> bool:
        if not (self.turn.message_id or self._lease or call.key is not None):
            return True
        if call.mark.key and not call.mark.is_named:
            advice.key_without_name(call.mark.name)
        intent = _Intent(self._row_id(entry, keyed=call.key is not None))
        deadline = time.monotonic() + CLAIM_SECONDS
        while True:
            try:
                earlier, busy = await caller.complete(self._commit_intent, intent, entry, call)
            except BaseException as error:
                if self._unreadable is None and not isinstance(error, TurnFailed):
                    # The commit may have gone through unheard, but the effect will not run.
                    status = "in_doubt" if entry.state is State.RETRYING else "not_performed"
                    self._worker.write_later(partial(self._commit_end, intent, {"status": status}))
                if isinstance(error, StoreUnavailable):
                    raise TurnFailed(
                        f"{entry.name} was not run, as its intent could not be recorded. {error}"
                    ) from error
                raise
            if earlier is None:
                self._intents[entry.id] = intent
                return True
            if not busy or time.monotonic() > deadline:
                self._adopt(entry, earlier)
                return False
            await caller.sleep(0.05)

    async def end(self, entry: Entry, caller: Caller) -> None:
        intent = self._intents.pop(entry.id, None)
        if intent is None:
            return
        end = {
            "status": entry.status,
            "result": entry.to_store() if entry.status == "performed" else None,
            "note": log.describe(entry.error, self.turn) if entry.error else None,
        }
        commit = partial(self._commit_end, intent, end)
        try:
            await caller.complete(commit)
        except StoreUnavailable as error:
            self._worker.write_later(commit)
            raise TurnFailed(
                f"{entry.name} ran, but its result could not be recorded yet. {error}"
            ) from error

    def _adopt(self, entry: Entry, earlier: sa.Row[Any]) -> None:
        """End this try as the one that stands in the store ended."""
        entry.stored = earlier.result or []
        if earlier.status != "performed":
            entry.move(Event.FAIL)
        else:
            entry.move(Event.SUCCEED if earlier.message == self.message else Event.FIND_EARLIER_MESSAGE)

    def _keyed(self, digest: str) -> str:
        return self._store.digest(os.environ.get("TURNOUT_DIGEST_KEY", "") + digest)

    def _row_id(self, entry: Entry, *, keyed: bool = False) -> str:
        return sha256(self._worker.name, str(self.turn.key), "" if keyed else self.message_id, entry.id)[:32]

    def _of_this_message(self) -> sa.Select[Any]:
        return sa.select(calls).where(
            calls.c.conversation == stored_key(self.turn.key),
            calls.c.message == self.message,
            calls.c.dispatcher == self._worker.name,
            calls.c.kind != "owed",
        )

    async def _read_in_time(self, caller: Caller) -> list[sa.Row[Any]]:
        """A store that hangs costs one wait, and none after that until the worker hears from it."""
        if self._lease is not None:
            return await caller.complete(self._read)
        if not self._worker.store_hangs:
            if await caller.wait(read := in_background(self._read, may_hang=True), SILENT_SECONDS):
                return read.result()
            self._worker.store_hangs = True
        raise StoreUnavailable("The store does not answer.")

    def _read(self) -> list[sa.Row[Any]]:
        with self._store.connection() as db:
            return list(db.execute(self._of_this_message().order_by(calls.c.at)))

    def _commit_intent(self, intent: _Intent, entry: Entry, call: Call) -> tuple[sa.Row[Any] | None, bool]:
        """No row: go ahead. Otherwise the earlier attempt that stands, and whether to wait for it."""
        if self._unreadable:
            raise self._unreadable
        digest = self._keyed(sha256(call.text))
        row = {
            **self._row(entry),
            "id": intent.row_id,
            "kind": "effect" if call.key is None else "keyed",
            "digest": digest,
            "message_id": str(self.turn.message_id) if self.turn.message_id else None,
            "preview": mask(call.args),
            "status": "running",
            "result": None,
            "note": None,
            # Without a key it depends on the arguments, which a few guesses would then reveal.
            "idempotency_key": None if call.key is None else self.idempotency_key(call),
            "worker": self._worker.id,
            "attempt": intent.attempt,
        }
        queries = self._query_rows()
        with self._store.transaction(lock=stored_key(self.turn.key)) as db:
            if self._lease:
                self._lease.confirm(db)
            found = sa.select(calls, Now().label("now")).where(calls.c.id == intent.row_id).with_for_update()
            earlier = db.execute(found).first()
            if earlier is None or earlier.status == "not_performed":
                if call.mark.key is None:
                    self._check_no_rival(db, entry)
                if earlier is not None:
                    entry.move(Event.FIND_NO_DOUBT)
            elif not self._has_arguments_of(earlier, call):
                self.met_a_rival = earlier.message == self.message
                raise Refused(f"{entry.name} was refused: its key was already used with other arguments.")
            else:
                status = call_status(db, earlier)
                if status != "in_doubt" or not call.mark.idempotent:
                    return earlier, status == "running"
                entry.move(Event.FIND_DOUBT)
            db.execute(calls.delete().where(calls.c.id == intent.row_id))
            db.execute(calls.insert().values(**row, at=Now()))
            if queries:
                db.execute(self._store.insert(calls).values(at=Now()).on_conflict_do_nothing(), queries)
        return None, False

    def _has_arguments_of(self, earlier: sa.Row[Any], call: Call) -> bool:
        preview = earlier.preview or {}
        texts = [call.text, call.text_in_release_of(preview)]
        if call.is_same_as(preview):  # its digest then shows whether masking has changed the preview
            texts.append(replace(call, args=preview).text)
        return any(self._keyed(sha256(text)) == earlier.digest for text in texts)

    def _check_no_rival(self, db: sa.Connection, entry: Entry) -> None:
        """Refuse if another delivery of this message has called it with other arguments since the load."""
        rivals = self._of_this_message().where(
            calls.c.name == entry.name, calls.c.kind != "query", calls.c.status != "not_performed"
        )
        if self.turn.message_id and any(row.entry not in self.effects for row in db.execute(rivals).all()):
            self.met_a_rival = True
            raise Refused(
                f"{entry.name} was refused: another delivery of this message called it with other arguments."
            )

    def _row(self, entry: Entry) -> dict[str, Any]:
        # With no message id nothing is loaded again, and the ids of entries are not keyed.
        findable = bool(self.turn.message_id)
        return {
            "dispatcher": self._worker.name,
            "conversation": stored_key(self.turn.key),
            "message": self.message,
            "state": self.turn.state,
            "entry": entry.id if findable else "",
            "name": entry.name,
            "parents": entry.parents if findable else [],
        }

    def _query_rows(self) -> list[dict[str, Any]]:
        with self.lock:
            entries = list(self.queries.values()) if self.turn.message_id else []
        return [
            {
                **self._row(entry),
                "id": self._row_id(entry),
                "kind": "query",
                "digest": entry.digest,
                "status": "performed",
                "result": stored,
            }
            for entry in entries
            if entry.stored is None and (stored := entry.to_store())
        ]

    def _commit_end(self, intent: _Intent, end: dict[str, Any]) -> None:
        ours = calls.update().where(calls.c.id == intent.row_id, calls.c.attempt == intent.attempt)
        if end["status"] != "in_doubt":
            ours = ours.values(message_id=None)
        with self._store.connection() as db:
            db.execute(ours.values(end))
