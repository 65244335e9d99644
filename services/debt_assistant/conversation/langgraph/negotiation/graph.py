"""The wiring of NEGOTIATION: the rules read, then the planner model. A risk comes before all else."""

from typing import Literal

from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph

from debt_assistant.conversation.langgraph.negotiation import nodes
from debt_assistant.conversation.langgraph.negotiation.state import NegotiationState
from debt_assistant.conversation.langgraph.turn import add_endings, go_on_unless_answered
from debt_assistant.conversation.negotiation import accepts
from debt_assistant.conversation.reading import is_clear


def build_negotiation_graph() -> CompiledStateGraph[NegotiationState]:
    graph = StateGraph(NegotiationState)
    graph.add_sequence([nodes.redact, nodes.check_session])
    graph.add_sequence([nodes.recall, nodes.assess])
    graph.add_node(nodes.plan).add_node(nodes.load_table)
    add_endings(graph, nodes.escalate, nodes.use_template, nodes.close, nodes.apply_rules)
    graph.add_edge(START, "redact")
    go_on_unless_answered(graph, "check_session", to="recall")
    graph.add_conditional_edges("assess", _after_assess)
    graph.add_conditional_edges("plan", _after_plan)
    graph.add_conditional_edges("load_table", _after_load)
    return graph.compile(name="negotiation")


def _after_assess(state: NegotiationState) -> Literal["plan", "escalate", "load_table", "use_template"]:
    return _after_plan(state) if state["reading"].by else "plan"


def _after_plan(state: NegotiationState) -> Literal["escalate", "load_table", "use_template"]:
    if state["reading"].reason:
        return "escalate"
    return "load_table" if is_clear(state["reading"], state["context"]) else "use_template"


def _after_load(state: NegotiationState) -> Literal["__end__", "close", "apply_rules"]:
    if "outcome" in state:
        return "__end__"
    return "close" if accepts(state["reading"].intent, state["table"]) else "apply_rules"
