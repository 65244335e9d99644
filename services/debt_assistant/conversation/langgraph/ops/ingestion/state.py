"""What the INGESTION graph carries. Attachments stay on the turn, which is its run context."""

from typing import Any, TypedDict

from debt_assistant.conversation.imports.steps import Request
from debt_assistant.conversation.state_manager import StateManager


class IngestionState(TypedDict, total=False):
    user_input: str
    context: dict[str, Any]
    state_manager_ref: StateManager
    request: Request
    outcome: dict[str, Any]
