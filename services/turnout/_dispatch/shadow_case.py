"""A shadowed turn as a golden case: legacy's behaviour, with stand-ins for personal data."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from turnout._journal.journal import Entry, Journal
from turnout._outcome import Outcome
from turnout._turn import Turn
from turnout.masking import StandIns

_HISTORY_MESSAGES = 20


def golden_case(turn: Turn, legacy: Outcome, journal: Journal, stand_ins: StandIns) -> dict[str, Any]:
    """All of a case but its name. The reply is left to parity, which knows the route's rules."""
    with journal.lock:
        entries = [*journal.queries.values(), *journal.effects.values()]
    # In one go, so that a value found under a telling key is replaced wherever else it stands.
    case: dict[str, Any] = stand_ins.value(
        {
            "context": turn.context,
            "history": [
                {"role": m["role"], "content": m["content"]} for m in turn.history[-_HISTORY_MESSAGES:]
            ],
            "turns": [
                {
                    "user": turn.user_input,
                    "metadata": turn.metadata,
                    "calls": [call for entry in entries if not entry.parents and (call := _answer(entry))],
                    "expect": {
                        "effects": [{"name": call.name, "args": call.args} for call in legacy.effects]
                    },
                }
            ],
        }
    )
    case["turns"][0]["expect"].update(next_state=legacy.next_state, handoff=legacy.handoff)
    return {"state": turn.state, "key": str(replace(turn.key, session_id="exported")), **case}


def _answer(entry: Entry) -> dict[str, Any] | None:
    if entry.error is not None:
        return {"name": entry.name, "returns": None, "raises": type(entry.error).__name__}
    stored = entry.as_stored()
    return {"name": entry.name, "returns": stored[0]} if stored else None
