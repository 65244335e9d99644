"""The wiring of CHECKOUT: ask Asaas first, and charge last."""

from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph

from debt_assistant.conversation.checkout.rules import Step, next_step
from debt_assistant.conversation.langgraph.ops.checkout import nodes
from debt_assistant.conversation.langgraph.ops.checkout.state import CheckoutState
from debt_assistant.conversation.langgraph.turn import add_endings, go_on_unless_answered


def build_checkout_graph() -> CompiledStateGraph[CheckoutState, None, CheckoutState, CheckoutState]:
    graph = StateGraph(CheckoutState)
    graph.add_sequence([nodes.read, nodes.admit]).add_node(nodes.load_visit)
    graph.add_sequence([nodes.look_up, nodes.withdraw_lapsed])
    add_endings(graph, nodes.credit, nodes.send_pix, nodes.undo, nodes.remind, nodes.try_again, nodes.review)
    graph.add_edge(START, "read")
    go_on_unless_answered(graph, "admit", to="load_visit")
    go_on_unless_answered(graph, "load_visit", to="look_up")
    graph.add_conditional_edges("withdraw_lapsed", _step)
    return graph.compile(name="checkout")


def _step(state: CheckoutState) -> Step:
    return next_step(state["visit"], state["standing"])
