"""The wiring of INGESTION."""

from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph

from debt_assistant.conversation.imports.steps import Request
from debt_assistant.conversation.langgraph.ops.ingestion import nodes
from debt_assistant.conversation.langgraph.ops.ingestion.state import IngestionState
from debt_assistant.conversation.langgraph.turn import add_endings
from turnout import Turn


def build_ingestion_graph() -> CompiledStateGraph[IngestionState, Turn, IngestionState, IngestionState]:
    graph = StateGraph(IngestionState, context_schema=Turn)
    graph.add_node(nodes.read_request).add_edge(START, "read_request")
    add_endings(
        graph, nodes.person, nodes.file, nodes.erp, nodes.confirm, nodes.discard, nodes.discount, nodes.guide
    )
    graph.add_conditional_edges("read_request", _requested)
    return graph.compile(name="ingestion")


def _requested(state: IngestionState) -> Request:
    return state["request"]
