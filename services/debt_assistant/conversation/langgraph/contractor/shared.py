"""The steps with which all four sign-up graphs begin, and how each ends."""

from collections.abc import Callable
from typing import Any

from langgraph.graph import END, START, StateGraph
from langgraph.runtime import Runtime

from debt_assistant.conversation.contractor import onboarding, wishes
from debt_assistant.conversation.langgraph.contractor.state import SignupState
from debt_assistant.conversation.langgraph.turn import TurnState, add_endings, finish
from turnout import Turn


def screen(state: SignupState, runtime: Runtime[Turn]) -> SignupState | TurnState:
    text, name = state["user_input"], runtime.context.state
    if interruption := wishes.interruption(text, name):
        return finish(state, interruption)
    return {"corrections": onboarding.corrections(text, state["context"], name)}


def correct(state: SignupState) -> TurnState:
    answer = onboarding.correct(state["state_manager_ref"], state["corrections"], state["context"])
    return finish(state, answer)


def screened(
    schema: type[Any], first: Callable[..., Any], *endings: Callable[..., Any]
) -> StateGraph[Any, Turn]:
    """A graph that reaches `first` unless the message interrupts or corrects, and ends after `endings`."""

    def after_screen(state: SignupState) -> str:
        if "outcome" in state:
            return END
        return "correct" if state["corrections"] else first.__name__

    graph = StateGraph(schema, context_schema=Turn)
    graph.add_node(screen).add_node(first)
    add_endings(graph, correct, *endings)
    graph.add_edge(START, "screen")
    return graph.add_conditional_edges("screen", after_screen, [END, "correct", first.__name__])
