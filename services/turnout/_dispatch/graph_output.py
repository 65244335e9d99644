"""Reads a graph's final state as its answer, and refuses one that leaves out what a node decided."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from turnout._core.errors import InvalidOutcome
from turnout._core.outcome import Continue, EffectCall, Hop, Outcome, Reason
from turnout._core.turn import Turn
from turnout._dispatch.answers import as_mapping, read_outcome
from turnout._dispatch.inspection import direct_tools, has_reducer
from turnout._dispatch.replies import last_reply, require_an_answer
from turnout._dispatch.route import Route
from turnout._dispatch.writes import Writes, carry_changes, deferred_in, is_empty
from turnout._runtime import log

_ABSENT = object()

# A key that the graph does not return may be its own business, so it counts only in the shape that we read.
_IS_A_DECISION: dict[str, Callable[[Any], bool]] = {
    "outcome": lambda value: (
        isinstance(value, Outcome | Continue) or (isinstance(value, dict) and "message" in value)
    ),
    "next_state": lambda value: isinstance(value, str) and bool(value),
    "handoff": lambda value: value is True,
    "context": lambda value: isinstance(value, dict),
    "effects": lambda value: bool(deferred_in(value)),
    "structured_response": lambda value: value is not None,
}


class GraphOutput:
    """`keys` are the ones to ask the graph for: its output, and those of ours that its output hides."""

    def __init__(self, route: Route) -> None:
        graph = route.graph
        shown = graph.output_channels
        self._route = route
        self._hidden = [key for key in _IS_A_DECISION if key in graph.channels and key not in shown]
        self._undeclared = [
            key for key in ("outcome", "next_state", "handoff", "context") if key not in graph.channels
        ]
        self._direct_tools = direct_tools(graph)
        self._merges_context = has_reducer(graph, "context")
        self.keys = [*shown, *self._hidden] if self._hidden else shown

    def shown(self, state: Any) -> Any:
        """What `invoke` would have returned."""
        if not (self._hidden and state):
            return state
        return {key: value for key, value in state.items() if key not in self._hidden}

    def read(
        self, state: Any, inputs: Any, writes: Writes, before: Turn, own: Turn, reason: Reason
    ) -> Outcome:
        """`own` is the copy of the turn `before` that the graph was given."""
        values = self._decided(state, inputs, writes)
        if adapter := self._route.to_outcome:
            answer = as_mapping(adapter(self.shown(state), own))
            context = self._context(answer, None, values, before, own)
        else:
            answer = self._answer(values)
            context = self._context(answer, values.get("context"), values, before, own)
        outcome = read_outcome({**answer, "context": context}, own, "graph", reason)
        if not (outcome.message.strip() or outcome.handoff or outcome.data or outcome.effects):
            raise InvalidOutcome("The graph's reply is blank.")
        require_an_answer(outcome.message, values.get("messages"))
        if not adapter:
            self._require_declared(writes, answer, outcome)
        self._require_effects(writes, outcome)
        return outcome

    def read_question(
        self, answer: Mapping[str, Any], state: Any, before: Turn, own: Turn, reason: Reason
    ) -> Outcome:
        """The outcome of a graph that has paused. `state` is from before the nodes that will run again."""
        held = None if self._route.to_outcome else state.get("context") or None
        context = self._context(answer, held, state, before, own)
        outcome = read_outcome({**answer, "context": context}, own, "graph", reason)
        if outcome.next_state != before.state or isinstance(outcome, Hop):
            raise InvalidOutcome("on_interrupt cannot change the state: the graph waits in this one.")
        return outcome

    def _decided(self, state: Any, inputs: Any, writes: Writes) -> dict[str, Any]:
        """The state, less the empty values that a reducer or a dataclass starts with."""
        if not isinstance(state, dict):
            return {}
        given = inputs if isinstance(inputs, dict) else dir(inputs)
        values = {
            key: value
            for key, value in state.items()
            if key in writes.written or key in given or not is_empty(value)
        }
        for key in self._hidden:
            if not _IS_A_DECISION[key](values.get(key)) or (key == "context" and key not in given):
                values.pop(key, None)
        return values

    def _answer(self, values: Mapping[str, Any]) -> Mapping[str, Any]:
        answer = values.get("outcome")
        if answer is None or answer == {}:
            answer = last_reply(values, self._direct_tools)
        if answer is None:
            raise InvalidOutcome('The graph ended with no "outcome".')
        fields = as_mapping(answer)
        handoff = values.get("handoff")
        if handoff is not True and not is_empty(handoff):
            log.warn_once("graph.handoff_ignored", "Only True hands over.", state=self._route.state)
        return {
            **fields,
            "next_state": fields.get("next_state") or values.get("next_state") or None,
            "handoff": fields.get("handoff") or handoff is True,
            "effects": _joined(values.get("effects"), fields.get("effects")),
        }

    def _context(
        self, answer: Mapping[str, Any], held: Any, values: Mapping[str, Any], before: Turn, own: Turn
    ) -> dict[str, Any]:
        """The whole context. Where both changed a context key, the outcome outranks."""
        stated = answer.get("context")
        whole = stated if stated is not None else held if held is not None else own.context
        if not isinstance(whole, (dict, Mapping)):
            raise InvalidOutcome('The graph\'s "context" must be a mapping: the whole context.')
        context = dict(whole)
        if self._merges_context and whole is held and held is not own.context:
            _add_changes_in_place(before.context, own.context, context)
        for key in self._route.context_keys:
            was = before.context.get(key, _ABSENT)
            if values.get(key, was) != was and (stated is None or stated.get(key, _ABSENT) == was):
                context[key] = values[key]
        return context

    def _require_declared(self, writes: Writes, answer: Mapping[str, Any], outcome: Outcome) -> None:
        for key in self._undeclared:
            value = writes.returned.get(key)
            if not _IS_A_DECISION[key](value) or answer.get(key):
                continue
            if key == "outcome" or (value and value != getattr(outcome, key)):
                raise InvalidOutcome(f'A node returned "{key}", which the graph\'s state does not declare.')

    def _require_effects(self, writes: Writes, outcome: Outcome) -> None:
        for call in writes.deferred:
            if call not in outcome.effects:
                raise InvalidOutcome(
                    f"A node deferred {call.name}, and the outcome does not hold it. Declare "
                    '"effects: Annotated[list, operator.add]" in each state, and pass it on in to_outcome.'
                )


def _joined(own_key: Any, stated: Any) -> Any:
    """The calls of the key `effects` that the outcome does not list, and then the outcome's."""
    if not (own_key and stated and isinstance(stated, list | tuple)):
        return stated or own_key
    others = [call for call in deferred_in(own_key) if call not in stated]
    rivals = {
        call.name for call in stated if isinstance(call, EffectCall) and call not in deferred_in(own_key)
    }
    for call in others:
        if call.name in rivals:  # a second call, or a correction of the first: guessing could charge twice
            raise InvalidOutcome(
                f'"effects" and "outcome" defer {call.name} with different arguments. List its calls in one.'
            )
    return [*others, *stated]


def _add_changes_in_place(was: Mapping[str, Any], now: Mapping[str, Any], context: dict[str, Any]) -> None:
    """A reducer copies the turn's context, so what was done to that is added where no node did otherwise."""
    untouched = {key for key in (*was, *now) if context.get(key, _ABSENT) == was.get(key, _ABSENT)}
    was, now = ({key: side[key] for key in side if key in untouched} for side in (was, now))
    carry_changes(was, now, context)
