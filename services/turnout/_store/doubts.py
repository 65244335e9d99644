"""Effects whose end nobody knows, or that a failed turn still owes, and an operator's word on them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

import sqlalchemy as sa

from turnout._core.errors import ConfigError, TurnoutError
from turnout._privacy.checksums import sha256
from turnout._store.liveness import call_status, has_ended
from turnout._store.schema import Now, calls
from turnout._store.store import Store

UNSETTLED = ("running", "in_doubt", "owed")
SHORTEST_PREFIX = 4

Cause = Literal["raised", "worker_silent", "worker_gone", "owed"]


class CannotSettle(TurnoutError):
    """The call is not in doubt, or no longer is. Nothing was changed."""


@dataclass(frozen=True)
class Doubt:
    """`arguments` and `error` are masked. Only an effect with a `key` has its idempotency key on record.

    `version` changes when the call is tried again, ends or is settled.
    """

    id: str
    dispatcher: str
    conversation: str
    name: str
    arguments: Any
    idempotency_key: str | None
    age_seconds: float
    cause: Cause
    error: str | None
    message_id: str | None
    version: str


@dataclass(frozen=True)
class Settlement:
    """`may_wake` says that the call's worker was not seen to end, so it may yet finish the call."""

    id: str
    conversation: str
    name: str
    status: Literal["performed", "not_performed"]
    may_wake: bool


def list_doubts(store: Store, dispatcher: str | None = None) -> tuple[Doubt, ...]:
    """Oldest first. A call whose worker is alive and heard from is not in doubt."""
    with store.connection() as db:
        rows = db.execute(_calls(dispatcher).where(calls.c.status.in_(UNSETTLED)).order_by(calls.c.at)).all()
        return tuple(
            Doubt(
                id=row.id,
                dispatcher=row.dispatcher,
                conversation=row.conversation,
                name=row.name,
                arguments=row.preview,
                idempotency_key=row.idempotency_key,
                age_seconds=round(max(row.now - row.at, 0), 1),
                cause=cause,
                error=row.note,
                message_id=row.message_id,
                version=_version(row),
            )
            for row in rows
            if (cause := _cause(db, row))
        )


def settle(
    store: Store,
    prefix: str,
    *,
    performed: bool,
    author: str,
    reason: str,
    result: Any = None,
    replace: bool = False,
    dispatcher: str | None = None,
    version: str | None = None,
) -> Settlement:
    """Record what really happened to the call whose id starts with `prefix`, if it is still in doubt.

    A call that was settled as performed with no result can be given one later or, with `replace`, another.
    With the `version` of a listing, only the doubt that was listed is settled, and not a later try's.
    """
    conversation = _find(store, prefix, dispatcher).conversation
    status: Literal["performed", "not_performed"] = "performed" if performed else "not_performed"
    # The lock keeps a retry out, and the row's own lock the worker's result.
    with store.transaction(lock=conversation) as db:
        row = db.execute(_matching(prefix, dispatcher).with_for_update()).first()
        if row is None:
            raise CannotSettle(f'The call "{prefix}" has just been erased.')
        amends = version is None and _has_an_operators_result(row) and (replace or row.result == [None])
        has_result = performed and result is not None
        if not (_cause(db, row) or (has_result and amends)):
            raise CannotSettle(_why_not(row, has_result=has_result and version is None))
        if version not in (None, _version(row)):
            raise CannotSettle(
                f"{row.name} has been tried again, or has ended, since it was listed. Ask its provider again."
            )
        may_wake = row.status in ("running", "performed") and bool(row.attempt) and not has_ended(row.worker)
        earlier = row.note.get("error") if isinstance(row.note, dict) else row.note
        db.execute(
            calls.update()
            .where(calls.c.id == row.id)
            .values(
                status=status,
                message_id=None,
                result=[result] if performed else None,
                note={"author": author, "reason": reason, "at": row.now, "error": earlier},
                # A worker that wakes knows better than an operator. One that has already reported could
                # only repeat its doubt, by retrying a write whose answer it missed.
                attempt=row.attempt if may_wake else None,
            )
        )
    return Settlement(row.id, row.conversation, row.name, status, may_wake)


def _calls(dispatcher: str | None) -> sa.Select[Any]:
    effects = sa.select(calls, Now().label("now")).where(calls.c.kind != "query")
    return effects if dispatcher is None else effects.where(calls.c.dispatcher == dispatcher)


def _matching(prefix: str, dispatcher: str | None) -> sa.Select[Any]:
    return _calls(dispatcher).where(calls.c.id.startswith(prefix.lower())).limit(2)


def _find(store: Store, prefix: str, dispatcher: str | None) -> sa.Row[Any]:
    if len(prefix) < SHORTEST_PREFIX or not (prefix.isascii() and prefix.isalnum()):
        raise ConfigError(
            f"Give at least the first {SHORTEST_PREFIX} characters of an id that `turnout effects` lists."
        )
    with store.connection() as db:
        rows = db.execute(_matching(prefix, dispatcher)).all()
    if not rows:
        raise ConfigError(f'No call has an id that starts with "{prefix}". `turnout effects` lists them.')
    if len(rows) > 1:
        raise ConfigError(f'Several calls have an id that starts with "{prefix}". Give more of it.')
    return rows[0]


def _cause(db: sa.Connection, row: sa.Row[Any]) -> Cause | None:
    if row.status == "running":
        by_worker: dict[str, Cause] = {"silent": "worker_silent", "in_doubt": "worker_gone"}
        return by_worker.get(call_status(db, row))
    by_status: dict[str, Cause] = {"in_doubt": "raised", "owed": "owed"}
    return by_status.get(row.status)


def _version(row: sa.Row[Any]) -> str:
    return sha256(row.status, str(row.attempt), repr(row.at))[:16]


def _has_an_operators_result(row: sa.Row[Any]) -> bool:
    return isinstance(row.note, dict) and row.status == "performed"


def _why_not(row: sa.Row[Any], *, has_result: bool) -> str:
    if row.status == "running":
        return f"{row.name} is still running, and its worker is alive. Wait for it, or stop that worker."
    by = row.note["author"] if isinstance(row.note, dict) else "its worker"
    advice = " To correct its result, add --replace." if has_result and _has_an_operators_result(row) else ""
    return f"{row.name} is not in doubt: {by} recorded it as {row.status.replace('_', ' ')}.{advice}"
