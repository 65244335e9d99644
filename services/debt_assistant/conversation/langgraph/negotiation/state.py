"""What the NEGOTIATION graph knows during one turn."""

from typing import Any, TypedDict

from debt_assistant.conversation.intent import Intent
from debt_assistant.conversation.negotiation import Table
from debt_assistant.conversation.state_manager import StateManager


class NegotiationState(TypedDict, total=False):
    user_input: str
    redacted_input: str
    relevant_memories: dict[str, str]
    context: dict[str, Any]
    state_manager_ref: StateManager

    table: Table
    new_facts: dict[str, str]
    intent: Intent
    sentiment: str
    risk_signal: str | None
    pii_detected: bool

    path_taken: str
    planner_message: str | None
    outcome: dict[str, Any]
    ai_telemetry: dict[str, Any]
