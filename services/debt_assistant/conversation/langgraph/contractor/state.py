"""What each of the four sign-up graphs knows during one turn."""

from collections.abc import Mapping
from typing import Any, Literal

from debt_assistant.conversation.langgraph.turn import TurnState


class SignupState(TurnState, total=False):
    corrections: dict[str, str]


class OnboardingState(SignupState, total=False):
    step: Literal["welcome", "collect", "review"]


class SalesState(SignupState, total=False):
    topics: list[str]


class PlansState(SignupState, total=False):
    plan: Mapping[str, Any]


class ContractState(SignupState, total=False):
    tenant_id: str
    problem: str | None
