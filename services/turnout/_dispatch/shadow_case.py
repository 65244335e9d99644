"""A shadowed turn as a golden case: legacy's behaviour, with stand-ins for personal data."""

from __future__ import annotations

import json
from dataclasses import replace
from typing import Any

from turnout._core.outcome import Hop, Outcome
from turnout._core.turn import Turn
from turnout._journal.journal import Entry, Journal
from turnout._privacy.keys import kind_of
from turnout._privacy.stand_ins import StandIns

_HISTORY_MESSAGES = 20
_MAX_CHARACTERS = 200_000


def golden_case(turn: Turn, legacy: Outcome, journal: Journal, stand_ins: StandIns) -> dict[str, Any]:
    """All of a case but its name, as JSON values; empty if it is too large to keep.

    The reply is left to parity, which knows the route's rules.
    """
    from pydantic_core import to_jsonable_python

    # `journal` is legacy's: an answer for a query that the faulty graph made would fail the mended one.
    earlier = journal.earlier_hops
    entries = [entry for entry in _entries(journal) if not (earlier and entry in earlier.entries_at_its_end)]
    effects = [call for call in legacy.effects if not (earlier and call in earlier.effects())]
    history = [
        {"role": said["role"], "content": said["content"]}
        for said in turn.history
        if said.get("role") in ("user", "assistant") and isinstance(said.get("content"), str)
    ]
    step = {
        "user": turn.user_input,
        "metadata": turn.metadata,
        "calls": [call for entry in entries if not entry.parents and (call := _answer(entry))],
        "expect": {
            "context": legacy.context,
            "effects": [{"name": call.name, "args": call.args} for call in effects],
        },
    }
    real = {"context": turn.context, "history": history[-_HISTORY_MESSAGES:], "turns": [step]}
    # In one go, so that a value found under a telling key is replaced wherever else it stands.
    _, masked = stand_ins.value([telling_values(turn, journal), real])
    case: dict[str, Any] = to_jsonable_python(masked)
    for call in case["turns"][0]["calls"]:
        if "raises" in call:
            del call["returns"]
    if isinstance(legacy, Hop):  # the case plays the whole turn, and its end is not known here
        case["turns"][0]["expect"] = {"continues_to": legacy.next_state}
    else:
        case["turns"][0]["expect"].update(next_state=legacy.next_state, handoff=legacy.handoff)
    case = {"state": turn.state, "key": str(replace(turn.key, session_id="exported")), **case}
    return case if len(json.dumps(case)) <= _MAX_CHARACTERS else {}


def telling_values(turn: Turn, journal: Journal) -> list[Any]:
    """What gives personal data away beyond the context: the session id, metadata, arguments and results."""
    values: list[Any] = [{"token": turn.key.session_id}, turn.metadata]
    for entry in _entries(journal):
        stored = entry.as_json()
        values += [entry.args, stored]
        name = entry.name.rpartition(".")[2]
        if stored and isinstance(stored[0], str) and _names_its_result(name, stored[0]):
            values.append({name: stored[0]})
    return values


def _names_its_result(name: str, result: str) -> bool:
    """`new_otp` gives a code and `customer_name` a name, but `check_cpf` may give only a word."""
    return kind_of(name) == "name" or (len(result.split()) == 1 and any(map(str.isdigit, result)))


def _entries(journal: Journal) -> list[Entry]:
    with journal.lock:
        entries = [*journal.queries.values(), *journal.effects.values()]
    return [entry for entry in entries if not entry.unmarked]


def _answer(entry: Entry) -> dict[str, Any] | None:
    if entry.error is not None or entry.status == "in_doubt":
        error = type(entry.error).__name__ if entry.error else "EffectInDoubt"
        # "returns" tells masking that this name is a function's, not a person's.
        return {"name": entry.name, "returns": None, "raises": error}
    stored = entry.as_json()
    return {"name": entry.name, "returns": stored[0]} if stored else None
