"""What the CHECKOUT graph knows during one turn."""

from typing import Any, TypedDict

from debt_assistant.conversation.checkout.rules import Visit
from debt_assistant.conversation.state_manager import StateManager
from debt_assistant.payment.billing import Standing


class CheckoutState(TypedDict, total=False):
    user_input: str
    context: dict[str, Any]
    state_manager_ref: StateManager

    visit: Visit
    standing: Standing

    outcome: dict[str, Any]
