"""What the DONE graph knows during one turn."""

from typing import Any, TypedDict

from debt_assistant.conversation.closing import Step
from debt_assistant.conversation.state_manager import StateManager


class DoneState(TypedDict, total=False):
    user_input: str
    context: dict[str, Any]
    state_manager_ref: StateManager

    step: Step

    outcome: dict[str, Any]
