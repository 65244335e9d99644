"""What each of the four sign-up graphs knows during one turn."""

from collections.abc import Mapping
from typing import Any, Literal, TypedDict

from debt_assistant.conversation.state_manager import StateManager


class SignupState(TypedDict, total=False):
    user_input: str
    context: dict[str, Any]
    state_manager_ref: StateManager

    corrections: dict[str, str]
    outcome: dict[str, Any]


class OnboardingState(SignupState, total=False):
    step: Literal["welcome", "collect", "review"]


class SalesState(SignupState, total=False):
    topics: list[str]


class PlansState(SignupState, total=False):
    plan: Mapping[str, Any]


class ContractState(SignupState, total=False):
    tenant_id: str
    problem: str | None
