"""The wiring of AUTH."""

from typing import Literal

from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph

from debt_assistant.conversation.auth import is_locked, needs_code
from debt_assistant.conversation.langgraph.auth import nodes
from debt_assistant.conversation.langgraph.auth.state import AuthState
from debt_assistant.conversation.langgraph.turn import add_endings
from debt_assistant.conversation.limits import MAX_CODES
from turnout import Turn


def build_auth_graph() -> CompiledStateGraph[AuthState, Turn, AuthState, AuthState]:
    graph = StateGraph(AuthState, context_schema=Turn)
    graph.add_node(nodes.identify).add_sequence([nodes.read, nodes.screen]).add_edge("identify", "read")
    graph.add_node(nodes.load_challenge).add_node(nodes.verify)
    graph.add_edge(START, "identify").add_conditional_edges("screen", _after_screen)
    add_endings(graph, nodes.ask_document)
    graph.add_conditional_edges("load_challenge", _after_load)
    add_endings(graph, nodes.send_code, nodes.refuse_code, nodes.ask_code)
    graph.add_conditional_edges("verify", _after_verify)
    add_endings(graph, nodes.welcome, nodes.retry, nodes.lock_out)
    return graph.compile(name="auth")


def _after_screen(state: AuthState) -> Literal["__end__", "ask_document", "load_challenge"]:
    if "outcome" in state:
        return "__end__"
    return "load_challenge" if state["debtor_id"] else "ask_document"


def _after_load(state: AuthState) -> Literal["lock_out", "send_code", "refuse_code", "ask_code", "verify"]:
    if is_locked(state["attempts"]):
        return "lock_out"
    if needs_code(state["challenge"], state["user_input"]):
        return "send_code" if state["challenge"].codes_sent < MAX_CODES else "refuse_code"
    return "verify" if state["submitted_otp"] else "ask_code"


def _after_verify(state: AuthState) -> Literal["welcome", "lock_out", "retry"]:
    if state["otp_verified"]:
        return "welcome"
    return "lock_out" if is_locked(state["attempts"]) else "retry"
