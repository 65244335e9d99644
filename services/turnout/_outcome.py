"""What an engine answers, in the one shape that hosts see."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from turnout._errors import InvalidOutcome
from turnout._flags.decision import Reason
from turnout._journal.calls import EffectCall
from turnout._turn import Turn

Engine = Literal["legacy", "graph"]

_MAPPINGS = (dict, Mapping)  # the first is the common case, and far quicker to test
_FIELDS = ("message", "next_state", "context", "handoff", "effects", "telemetry")


class _Unchanged(dict[str, Any]):
    """The default context of an `Outcome`, told apart from a context that an engine emptied."""


@dataclass(slots=True)
class Outcome:
    """The reply to one turn, and the conversation as the host should store it.

    An engine that builds one may leave out `next_state` (stay) and `context` (as it left it). On the outcome
    that `dispatch` returns both are filled in, and `effects` lists every effect of the turn. `repeated` says
    that `Conversations` gave a message its first reply again.
    """

    message: str
    next_state: str = ""
    context: dict[str, Any] = field(default_factory=_Unchanged)
    handoff: bool = False
    effects: Sequence[EffectCall] = ()
    telemetry: Mapping[str, Any] = field(default_factory=dict)
    data: dict[str, Any] = field(default_factory=dict)
    engine: Engine = "legacy"
    reason: Reason = "flag_off"
    repeated: bool = field(default=False, compare=False)
    _keys: tuple[str, ...] | None = field(default=None, repr=False, compare=False)

    def to_dict(self) -> dict[str, Any]:
        """The mapping that legacy returned. For any other answer, every field and the keys of `data`."""
        whole = {**self.data, **{name: getattr(self, name) for name in _FIELDS}}
        whole["effects"] = [call.to_dict() for call in self.effects]
        return whole if self._keys is None else {name: whole[name] for name in self._keys if name in whole}


def as_mapping(answer: object) -> Mapping[str, Any]:
    """Any of the three forms that an engine may answer in, as a mapping."""
    if isinstance(answer, str):
        return {"message": answer}
    if isinstance(answer, _MAPPINGS):
        return answer
    if isinstance(answer, Outcome):
        fields = {**answer.data, **{name: getattr(answer, name) for name in _FIELDS}}
        fields["next_state"] = answer.next_state or None
        fields["effects"] = [call for call in answer.effects if call.status == "deferred"]
        if isinstance(answer.context, _Unchanged) and not answer.context:
            del fields["context"]
        return fields
    raise InvalidOutcome(
        f'The answer is a {type(answer).__name__}. Return an Outcome, a string or a mapping with "message".'
    )


def read_outcome(answer: object, turn: Turn, engine: Engine, reason: Reason) -> Outcome:
    """Check an engine's answer and fill in its defaults from the turn that the engine was given."""
    fields = as_mapping(answer)
    data = dict(fields)
    message = data.pop("message", None)
    next_state = data.pop("next_state", None)
    context = data.pop("context", None)
    handoff = bool(data.pop("handoff", False))
    effects = data.pop("effects", None) or ()
    telemetry = data.pop("telemetry", None) or {}
    if not isinstance(message, str):
        raise InvalidOutcome('The outcome needs a "message" that is a string.')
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
    keys = tuple(fields) if engine == "legacy" and fields is answer else None
    return Outcome(
        message, next_state, context, handoff, effects, telemetry, data, engine, reason, False, keys
    )


def _is_deferred(call: object) -> bool:
    return isinstance(call, EffectCall) and call.status == "deferred"
