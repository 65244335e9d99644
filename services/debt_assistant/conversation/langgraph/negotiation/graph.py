"""The wiring of NEGOTIATION: risk, then rules, then the planner model, then a template."""

from typing import Literal

from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph

from debt_assistant.conversation.langgraph.negotiation import nodes
from debt_assistant.conversation.langgraph.negotiation.state import NegotiationState
from debt_assistant.conversation.negotiation import accepts


def build_negotiation_graph() -> CompiledStateGraph[
    NegotiationState, None, NegotiationState, NegotiationState
]:
    graph = StateGraph(NegotiationState)
    graph.add_sequence([nodes.redact, nodes.check_session]).add_node(nodes.load_table)
    graph.add_sequence([nodes.recall, nodes.assess])
    graph.add_node(nodes.apply_rules).add_node(nodes.plan)
    for ending in (nodes.escalate, nodes.close, nodes.speak, nodes.use_template):
        graph.add_node(ending).add_edge(ending.__name__, END)
    graph.add_edge(START, "redact")
    graph.add_conditional_edges("check_session", _progress, {"answered": END, "open": "load_table"})
    graph.add_conditional_edges("load_table", _progress, {"answered": END, "open": "recall"})
    graph.add_conditional_edges("assess", _after_assess)
    graph.add_conditional_edges("apply_rules", _progress, {"answered": END, "open": "plan"})
    graph.add_conditional_edges("plan", _after_plan)
    return graph.compile(name="negotiation")


def _progress(state: NegotiationState) -> str:
    return "answered" if "outcome" in state else "open"


def _after_assess(state: NegotiationState) -> Literal["escalate", "close", "apply_rules"]:
    if state["risk_signal"]:
        return "escalate"
    return "close" if accepts(state["intent"], state["table"]) else "apply_rules"


def _after_plan(state: NegotiationState) -> Literal["speak", "use_template"]:
    return "speak" if state["planner_message"] else "use_template"
