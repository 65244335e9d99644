"""What the NEGOTIATION graph knows during one turn."""

from typing import Any

from debt_assistant.conversation.langgraph.turn import TurnState
from debt_assistant.conversation.negotiation import Table
from debt_assistant.conversation.reading import Reading


class NegotiationState(TurnState, total=False):
    redacted_input: str
    relevant_memories: dict[str, str]

    table: Table
    new_facts: dict[str, str]
    reading: Reading
    pii_detected: bool

    path_taken: str
    ai_telemetry: dict[str, Any]
