"""What is said once a negotiation is over."""

from datetime import datetime

from debt_assistant.conversation import replies
from debt_assistant.conversation.answer import CHECKOUT, DONE, Answer, Context
from debt_assistant.conversation.state_manager import StateManager
from debt_assistant.records.values import Terms


def checkout_status(context: Context) -> Answer:
    """No charge is created: the ticket opened with the agreement asks a person to send payment details."""
    return Answer(replies.agreement(Terms(**context["agreement"])), CHECKOUT)


def lock_has_lifted(manager: StateManager, context: Context) -> bool:
    until = context.get("locked_until")
    return bool(until and manager.now() >= datetime.fromisoformat(until))


def done_status(context: Context) -> Answer:
    if context.get("handoff_reason"):
        return Answer(replies.WITH_A_PERSON, DONE, handoff=True)
    return Answer(replies.FINISHED, DONE)
