"""The wiring of DONE. A reopened conversation goes straight on through the AUTH graph."""

from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph

from debt_assistant.conversation.closing import Step
from debt_assistant.conversation.langgraph.auth.graph import build_auth_graph
from debt_assistant.conversation.langgraph.done import nodes
from debt_assistant.conversation.langgraph.done.state import DoneState
from debt_assistant.conversation.langgraph.turn import add_endings
from turnout import Turn


def build_done_graph() -> CompiledStateGraph[DoneState, Turn, DoneState, DoneState]:
    graph = StateGraph(DoneState, context_schema=Turn)
    graph.add_node(nodes.read).add_node(nodes.reopen).add_node("authenticate", build_auth_graph())
    add_endings(graph, nodes.escalate, nodes.resume, nodes.status)
    graph.add_edge(START, "read").add_conditional_edges("read", _step)
    graph.add_edge("reopen", "authenticate").add_edge("authenticate", END)
    return graph.compile(name="done")


def _step(state: DoneState) -> Step:
    return state["step"]
