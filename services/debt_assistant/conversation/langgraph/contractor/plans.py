"""The steps and wiring of PLANS."""

from typing import Any, Literal

from langgraph.graph.state import CompiledStateGraph

from debt_assistant.conversation.contractor import plans
from debt_assistant.conversation.langgraph.contractor.shared import screened
from debt_assistant.conversation.langgraph.contractor.state import PlansState
from debt_assistant.conversation.langgraph.turn import TurnState, finish
from turnout import Turn


def build_plans_graph() -> CompiledStateGraph[Any, Turn]:
    graph = screened(PlansState, read_choice, show_terms, explain)
    return graph.add_conditional_edges("read_choice", _after_choice).compile(name="plans")


def read_choice(state: PlansState) -> PlansState:
    plan = plans.chosen(state["user_input"], listed=True)
    return {"plan": plan} if plan else {}


def show_terms(state: PlansState) -> TurnState:
    return finish(state, plans.show_terms(state["plan"], state["context"]))


def explain(state: PlansState) -> TurnState:
    return finish(state, plans.explain(state["user_input"]))


def _after_choice(state: PlansState) -> Literal["show_terms", "explain"]:
    return "show_terms" if "plan" in state else "explain"
