"""What the AUTH graph knows during one turn."""

from debt_assistant.conversation.auth import Challenge
from debt_assistant.conversation.langgraph.turn import TurnState
from debt_assistant.conversation.reading import Reading


class AuthState(TurnState, total=False):
    debtor_id: str | None
    reading: Reading
    challenge: Challenge
    expected_otp: str | None
    submitted_otp: str | None
    otp_verified: bool
    attempts: int

    next_state: str
