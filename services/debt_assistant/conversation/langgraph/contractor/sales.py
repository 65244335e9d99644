"""The steps and wiring of SALES."""

from functools import partial
from typing import Any

from langgraph.graph.state import CompiledStateGraph

from debt_assistant.conversation.contractor import sales
from debt_assistant.conversation.langgraph.client import plan_reply
from debt_assistant.conversation.langgraph.contractor.shared import screened
from debt_assistant.conversation.langgraph.contractor.state import SalesState
from debt_assistant.conversation.langgraph.turn import TurnState, finish, go_on_unless_answered
from turnout import Turn


def build_sales_graph() -> CompiledStateGraph[Any, Turn]:
    graph = screened(SalesState, apply_rules, state_facts)
    graph.add_node(ask_model).add_edge("ask_model", "state_facts")
    go_on_unless_answered(graph, "apply_rules", to="ask_model")
    return graph.compile(name="sales")


def apply_rules(state: SalesState) -> TurnState:
    answer = sales.answer_by_rule(state["user_input"])
    return finish(state, answer, path="rule") if answer else {}


def ask_model(state: SalesState) -> SalesState:
    client = partial(plan_reply, persona=sales.SELLER)
    return {"topics": sales.topics_by_model(client, state["state_manager_ref"].model, state["user_input"])}


def state_facts(state: SalesState) -> TurnState:
    return finish(state, sales.state_facts(state["topics"]), path="model" if state["topics"] else "template")
