"""What an engine answers, in the one shape that hosts see."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

Engine = Literal["legacy", "graph"]
Reason = Literal[
    "no_route",
    "flag_off",
    "invalid_flag",
    "disabled",
    "shadow",
    "canary",
    "flag_on",
    "no_legacy",
    "fallback",
    "declined",
]
EffectStatus = Literal["deferred", "performed", "not_performed", "in_doubt", "refused"]

OUTCOME_FIELDS = ("message", "next_state", "context", "handoff", "effects", "telemetry")
PAUSE_KEY = "turnout_pause"  # in the context, while a graph waits for the customer's answer


@dataclass(frozen=True, slots=True)
class EffectCall:
    """One call of an effect. Two are equal when `name` and `args` are, whatever their `status`."""

    name: str
    args: Mapping[str, Any] = field(repr=False)
    status: EffectStatus = field(default="performed", compare=False)
    _deferred: Any = field(default=None, repr=False, compare=False)

    def to_dict(self) -> dict[str, Any]:
        return {"name": self.name, "args": dict(self.args), "status": self.status}


class UnmarkedWrite(NamedTuple):
    """A write that no `@effect` covers: where it went, without ids, and the file and line that made it."""

    place: str
    source: str


class UnchangedContext(dict[str, Any]):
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
    context: dict[str, Any] = field(default_factory=UnchangedContext)
    handoff: bool = False
    effects: Sequence[EffectCall] = ()
    telemetry: Mapping[str, Any] = field(default_factory=dict)
    data: dict[str, Any] = field(default_factory=dict)
    engine: Engine = "legacy"
    reason: Reason = "flag_off"
    repeated: bool = field(default=False, compare=False)
    _keys: tuple[str, ...] | None = field(default=None, repr=False, compare=False)

    @property
    def paused(self) -> bool:
        """Whether the reply is a graph's question, and the next message will resume that graph."""
        return PAUSE_KEY in self.context

    def to_dict(self) -> dict[str, Any]:
        """The mapping that legacy returned. For any other answer, every field and the keys of `data`."""
        whole = {**self.data, **{name: getattr(self, name) for name in OUTCOME_FIELDS}}
        whole["effects"] = [call.to_dict() for call in self.effects]
        return whole if self._keys is None else {name: whole[name] for name in self._keys if name in whole}


@dataclass(frozen=True, slots=True)
class Continue:
    """An engine's outcome that hands the same turn to another state, under that state's own flag.

    `context` is the whole context for that state. By default it is the context as the engine left it.
    """

    state: str
    context: Mapping[str, Any] | None = None


class Hop(Outcome):
    """A `Continue` once it has been read. `next_state` is where the turn goes on. No host ever gets one."""

    __slots__ = ()


def deferred_work(call: EffectCall) -> Any:
    """What `.defer()` left on the call for the dispatcher to perform, or None."""
    return call._deferred


def legacy_keys(outcome: Outcome) -> tuple[str, ...] | None:
    """The keys of the mapping that legacy answered with, if it did."""
    return outcome._keys
