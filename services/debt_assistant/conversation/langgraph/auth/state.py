"""What the AUTH graph knows during one turn."""

from typing import Any, TypedDict

from debt_assistant.conversation.auth import Challenge
from debt_assistant.conversation.state_manager import StateManager


class AuthState(TypedDict, total=False):
    user_input: str
    context: dict[str, Any]
    state_manager_ref: StateManager

    debtor_id: str | None
    risk_signal: str | None
    challenge: Challenge
    expected_otp: str | None
    submitted_otp: str | None
    otp_verified: bool
    attempts: int

    outcome: dict[str, Any]
    next_state: str
