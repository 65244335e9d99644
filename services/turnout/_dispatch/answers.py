"""Reads what an engine answered, in any of its forms, as an `Outcome`."""

from collections.abc import Mapping
from dataclasses import asdict, is_dataclass
from typing import Any

from turnout._core.errors import InvalidOutcome
from turnout._core.outcome import (
    OUTCOME_FIELDS,
    Continue,
    EffectCall,
    Engine,
    Hop,
    Outcome,
    Reason,
    UnchangedContext,
)
from turnout._core.turn import Turn

_MAPPINGS = (dict, Mapping)  # the first is the common case, and far quicker to test


def as_mapping(answer: object) -> Mapping[str, Any]:
    """Any of the forms that an engine may answer in, as a mapping."""
    if isinstance(answer, str):
        return {"message": answer}
    if isinstance(answer, _MAPPINGS):
        return answer
    if isinstance(answer, Outcome):
        fields = {**answer.data, **{name: getattr(answer, name) for name in OUTCOME_FIELDS}}
        fields["next_state"] = answer.next_state or None
        fields["effects"] = [call for call in answer.effects if call.status == "deferred"]
        if isinstance(answer.context, UnchangedContext) and not answer.context:
            del fields["context"]
        return fields
    if isinstance(answer, Continue):
        return {"message": "", "next_state": answer.state, "context": answer.context, "continue": answer}
    if _is_a_crews(answer):
        return _crews_answer(answer)
    raise InvalidOutcome(
        f'The answer is a {type(answer).__name__}. Return an Outcome, a string or a mapping with "message".'
    )


def structured_answer(structured: Any) -> Mapping[str, Any]:
    """A model's structured output, which never replaces the context or names an effect."""
    if is_dataclass(structured) and not isinstance(structured, type):
        structured = asdict(structured)
    elif hasattr(structured, "model_dump"):
        structured = structured.model_dump(mode="json")
    if not isinstance(structured, _MAPPINGS) or not isinstance(structured.get("message"), str):
        raise InvalidOutcome(
            'The answer is structured, and has no "message". Add that field, or build the outcome yourself: '
            "for a graph, with Route(to_outcome=...)."
        )
    fields = {key: structured[key] for key in structured if key not in ("context", "effects", "telemetry")}
    return {**fields, "next_state": fields.get("next_state") or None}


def _is_a_crews(answer: object) -> bool:
    """What a crew's or an agent's `kickoff()` returns, known by its shape."""
    return isinstance(getattr(answer, "raw", None), str)


def _crews_answer(output: Any) -> Mapping[str, Any]:
    structured = getattr(output, "pydantic", None) or getattr(output, "json_dict", None)
    return structured_answer(structured) if structured else {"message": output.raw}


def read_outcome(answer: object, turn: Turn, engine: Engine, reason: Reason) -> Outcome:
    """Check an engine's answer and fill in its defaults from the turn that the engine was given."""
    if isinstance(answer, str):  # the commonest answer has nothing to check
        return Outcome(answer, turn.state, turn.context, False, (), {}, {}, engine, reason)
    fields = as_mapping(answer)
    data = dict(fields)
    message = data.pop("message", None)
    next_state = data.pop("next_state", None)
    context = data.pop("context", None)
    handoff = bool(data.pop("handoff", False))
    effects = data.pop("effects", None) or ()
    telemetry = data.pop("telemetry", None) or {}
    if not isinstance(message, str):
        if not _is_a_crews(message):
            raise InvalidOutcome('The outcome needs a "message" that is a string.')
        message = _crews_answer(message)["message"]
    if next_state is None:
        next_state = turn.state
    elif not isinstance(next_state, str) or not next_state:
        raise InvalidOutcome('The outcome\'s "next_state" must be the name of a state.')
    if context is None:
        context = turn.context
    elif not isinstance(context, _MAPPINGS):
        raise InvalidOutcome('The outcome\'s "context" must be a mapping: the whole context.')
    if effects and not (isinstance(effects, list | tuple) and all(map(_is_deferred, effects))):
        raise InvalidOutcome('The outcome\'s "effects" must be a list of calls made with .defer().')
    if data and isinstance(data.get("continue"), Continue):
        if handoff or data["continue"].state != next_state:
            raise InvalidOutcome("Continue takes the name of a state, and cannot come with a handoff.")
        return Hop(
            "", next_state, dict(context), False, effects, {}, {"continue": next_state}, engine, reason
        )
    keys = tuple(fields) if engine == "legacy" and fields is answer else None
    return Outcome(
        message, next_state, context, handoff, effects, telemetry, data, engine, reason, False, keys
    )


def _is_deferred(call: object) -> bool:
    return isinstance(call, EffectCall) and call.status == "deferred"
