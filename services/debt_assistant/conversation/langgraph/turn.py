"""What every graph knows during a turn, and how each ends."""

from collections.abc import Callable
from typing import Any, TypedDict

from langgraph.graph import END, StateGraph

from debt_assistant.conversation.answer import Answer
from debt_assistant.conversation.state_manager import StateManager
from turnout import EffectCall


class TurnState(TypedDict, total=False):
    user_input: str
    context: dict[str, Any]
    state_manager_ref: StateManager
    outcome: dict[str, Any]


def finish(state: TurnState, answer: Answer, *effects: EffectCall, **telemetry: Any) -> TurnState:
    """The answer as the outcome, with `effects` and any ticket deferred until the graph has ended."""
    outcome, manager = answer.outcome(state["context"]), state["state_manager_ref"]
    debtor_id = outcome["context"].get("debtor_id")
    ticket = [manager.open_ticket.defer(debtor_id, answer.ticket)] if answer.ticket else []
    return {"outcome": {**outcome, "effects": [*effects, *ticket], "telemetry": telemetry}}


def add_endings(graph: StateGraph[Any, Any, Any, Any], *nodes: Callable[..., Any]) -> None:
    for node in nodes:
        graph.add_node(node).add_edge(node.__name__, END)


def go_on_unless_answered(graph: StateGraph[Any, Any, Any, Any], node: str, to: str) -> None:
    graph.add_conditional_edges(node, lambda state: END if "outcome" in state else to, [END, to])
