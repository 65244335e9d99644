"""What the NEGOTIATION graph knows during one turn."""

from typing import Any

from debt_assistant.conversation.intent import Intent
from debt_assistant.conversation.langgraph.turn import TurnState
from debt_assistant.conversation.negotiation import Table


class NegotiationState(TurnState, total=False):
    redacted_input: str
    relevant_memories: dict[str, str]

    table: Table
    new_facts: dict[str, str]
    intent: Intent
    sentiment: str
    risk_signal: str | None
    pii_detected: bool

    path_taken: str
    planner_message: str | None
    ai_telemetry: dict[str, Any]
