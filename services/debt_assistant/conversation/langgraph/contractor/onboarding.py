"""The steps and wiring of ONBOARDING."""

from typing import Any, Literal

from langgraph.graph.state import CompiledStateGraph

from debt_assistant.conversation.contractor import onboarding
from debt_assistant.conversation.langgraph.contractor.shared import screened
from debt_assistant.conversation.langgraph.contractor.state import OnboardingState
from debt_assistant.conversation.langgraph.turn import TurnState, finish
from turnout import Turn


def build_onboarding_graph() -> CompiledStateGraph[Any, Turn]:
    graph = screened(OnboardingState, find_step, welcome, collect, review)
    return graph.add_conditional_edges("find_step", _step).compile(name="onboarding")


def find_step(state: OnboardingState) -> OnboardingState:
    if onboarding.is_new(state["context"]):
        return {"step": "welcome"}
    return {"step": "review" if onboarding.is_complete(state["context"]) else "collect"}


def welcome(state: OnboardingState) -> TurnState:
    return finish(state, onboarding.welcome(state["state_manager_ref"], state["user_input"]))


def collect(state: OnboardingState) -> TurnState:
    answer = onboarding.collect(state["state_manager_ref"], state["user_input"], state["context"])
    return finish(state, answer)


def review(state: OnboardingState) -> TurnState:
    return finish(state, onboarding.review(state["user_input"], state["context"]))


def _step(state: OnboardingState) -> Literal["welcome", "collect", "review"]:
    return state["step"]
