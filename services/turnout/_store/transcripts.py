"""The rows behind `Conversations`: what was said, and what was decided."""

from __future__ import annotations

import json
import uuid
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import sqlalchemy as sa

from turnout._core.errors import InvalidOutcome, TurnFailed
from turnout._core.outcome import EffectCall, Outcome, legacy_keys
from turnout._core.turn import Turn, exchange
from turnout._privacy.masking import mask
from turnout._store.leases import Lease
from turnout._store.schema import Now, calls, conversations, messages
from turnout._store.store import Store, message_digest

# Built once: on a turn's path, building a statement costs as much as running it.
_OURS: dict[str, Any] = {name: sa.bindparam(name) for name in ("conversation", "dispatcher")}
_ROW = sa.select(conversations).filter_by(**_OURS)
_LATEST = sa.select(messages.c.history).filter_by(**_OURS).order_by(messages.c.number.desc())
_LAST = _LATEST.limit(sa.bindparam("turns"))
_MESSAGE = sa.select(messages).filter_by(**_OURS, message=sa.bindparam("message"))
_ADD = messages.insert().values(at=Now())

Said = list[dict[str, str]]


class Transcript:
    """One conversation of one dispatcher."""

    def __init__(self, store: Store, dispatcher: str, conversation: str) -> None:
        self._store = store
        self._names = {"conversation": conversation, "dispatcher": dispatcher}

    def read(self, turns: int | None) -> tuple[str, dict[str, Any], list[dict[str, str]]] | None:
        """The state, the context and the `history`; None before the first turn."""
        with self._store.connection() as db:
            row = db.execute(_ROW, self._names).first()
            if row is None or row.state is None:
                return None
            return row.state, row.context, [said for turn in self.latest(db, turns) for said in turn]

    def latest(self, db: sa.Connection, turns: int | None) -> list[Said]:
        """The messages of each of the last `turns` turns, oldest first."""
        if turns == 0:
            return []
        latest = db.scalars(_LATEST if turns is None else _LAST, {**self._names, "turns": turns}).all()
        return list(reversed(latest))

    def first_reply(self, message_id: str) -> Outcome | None:
        """What this message got before, if it was answered. Raises what it raised, if it was decided."""
        with self._store.connection() as db:
            row = db.execute(_MESSAGE, {**self._names, "message": message_digest(message_id)}).first()
        if row is None:
            return None
        effects = tuple(EffectCall(**call) for call in row.outcome["effects"])
        keys = row.outcome["_keys"]
        outcome = Outcome(
            **{**row.outcome, "effects": effects, "_keys": keys and tuple(keys), "repeated": True}
        )
        if row.failure is not None:
            raise TurnFailed(row.failure, effects=effects, outcome=outcome)
        return outcome

    def save(
        self, lease: Lease, number: int, turn: Turn, outcome: Outcome, failure: TurnFailed | None
    ) -> None:
        """Commit the turn and give the lease back, or neither."""
        message = message_digest(turn.message_id)
        said = exchange(turn.user_input, outcome.message)
        row = {
            "message": message,
            "history": said[:1] if failure else said,  # a reply that failed was never sent
            "outcome": _as_json(outcome),
        }
        self._commit(lease, number, outcome.next_state, outcome.context, row, turn, failure)

    def amend(self, lease: Lease, number: int, state: str, context: dict[str, Any], said: str | None) -> None:
        history = [] if said is None else [{"role": "assistant", "content": said}]
        row = {"message": message_digest(None), "history": history, "outcome": {}}
        self._commit(lease, number, state, context, row)

    def _commit(
        self,
        lease: Lease,
        number: int,
        state: str,
        context: dict[str, Any],
        row: dict[str, Any],
        turn: Turn | None = None,
        failure: TurnFailed | None = None,
    ) -> None:
        if why := why_unsavable(context):
            raise TurnFailed(why)
        if failure is None and self._store.engine.name == "postgresql":
            with self._store.connection() as db:
                if lease.save_at_once(db, state=state, context=dict(context), turns=number, **row):
                    return
        with self._store.transaction() as db:
            lease.save(db, state, dict(context), number)
            db.execute(_ADD, {**self._names, **row, "number": number, "failure": failure and str(failure)})
            if turn and failure:
                self._list_for_an_operator(db, turn, row["message"], failure.effects)

    def _list_for_an_operator(
        self, db: sa.Connection, turn: Turn, message: str, effects: Sequence[EffectCall]
    ) -> None:
        for call in effects:
            if call.status == "not_performed":
                owed = {"id": uuid.uuid4().hex, "kind": "owed", "status": "owed", "entry": "", "digest": ""}
                db.execute(
                    calls.insert().values(
                        **self._names,
                        **owed,
                        message=message,
                        message_id=str(turn.message_id) if turn.message_id else None,
                        name=call.name,
                        parents=[],
                        preview=mask(call.args),
                        at=Now(),
                    )
                )


def why_unsavable(context: Mapping[str, Any]) -> str | None:
    for name, value in context.items():
        try:
            _check_keys({name: value})
            json.dumps(value)
        except (TypeError, ValueError, RecursionError) as error:
            return f'The context\'s "{name}" cannot be saved as JSON: {error}.'
    return None


def check_savable(outcome: Outcome) -> None:
    if why := why_unsavable(outcome.context):
        raise InvalidOutcome(why)


def _check_keys(value: object) -> None:
    """JSON would turn the key 1 into "1", and the next turn would not find it."""
    if isinstance(value, dict):
        if not all(isinstance(key, str) for key in value):
            raise TypeError("it has a key that is not a string")
        value = list(value.values())
    for item in value if isinstance(value, list | tuple) else ():
        _check_keys(item)


def _as_json(outcome: Outcome) -> dict[str, Any]:
    return {
        "message": outcome.message,
        "next_state": outcome.next_state,
        "context": dict(outcome.context),
        "handoff": outcome.handoff,
        "effects": [{**call.to_dict(), "args": mask(call.args)} for call in outcome.effects],
        "telemetry": _loosely(outcome.telemetry),
        "data": _loosely(outcome.data),
        "engine": outcome.engine,
        "reason": outcome.reason,
        "_keys": legacy_keys(outcome),
    }


def _loosely(value: object, *, outermost: bool = True) -> Any:
    """No later turn reads these, so an odd object in them is no reason to fail this one."""
    from pydantic_core import to_jsonable_python

    plain = partial(to_jsonable_python, bytes_mode="base64", fallback=lambda odd: type(odd).__name__)
    try:
        return json.loads(json.dumps(value, skipkeys=True, default=plain))
    except (ValueError, RecursionError):  # it holds itself, or is too deep
        if not isinstance(value, dict) or not outermost:
            return type(value).__name__
        return {key: _loosely(item, outermost=False) for key, item in value.items() if isinstance(key, str)}
