"""The wiring of NEGOTIATION: risk, then rules, then the planner model, then a template."""

from typing import Literal

from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph

from debt_assistant.conversation.langgraph.negotiation import nodes
from debt_assistant.conversation.langgraph.negotiation.state import NegotiationState
from debt_assistant.conversation.langgraph.turn import add_endings, go_on_unless_answered
from debt_assistant.conversation.negotiation import accepts


def build_negotiation_graph() -> CompiledStateGraph[NegotiationState]:
    graph = StateGraph(NegotiationState)
    graph.add_sequence([nodes.redact, nodes.check_session]).add_node(nodes.load_table)
    graph.add_sequence([nodes.recall, nodes.assess])
    graph.add_node(nodes.apply_rules).add_node(nodes.plan)
    add_endings(graph, nodes.escalate, nodes.close, nodes.speak, nodes.use_template)
    graph.add_edge(START, "redact")
    go_on_unless_answered(graph, "check_session", to="load_table")
    go_on_unless_answered(graph, "load_table", to="recall")
    graph.add_conditional_edges("assess", _after_assess)
    go_on_unless_answered(graph, "apply_rules", to="plan")
    graph.add_conditional_edges("plan", _after_plan)
    return graph.compile(name="negotiation")


def _after_assess(state: NegotiationState) -> Literal["escalate", "close", "apply_rules"]:
    if state["risk_signal"]:
        return "escalate"
    return "close" if accepts(state["intent"], state["table"]) else "apply_rules"


def _after_plan(state: NegotiationState) -> Literal["speak", "use_template"]:
    return "speak" if state["planner_message"] else "use_template"
