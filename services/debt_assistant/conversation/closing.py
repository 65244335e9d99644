"""What is said once a conversation is over."""

from datetime import datetime

from debt_assistant.conversation import replies
from debt_assistant.conversation.answer import DONE, Answer, Context
from debt_assistant.conversation.state_manager import StateManager


def lock_has_lifted(manager: StateManager, context: Context) -> bool:
    until = context.get("locked_until")
    return bool(until and manager.now() >= datetime.fromisoformat(until))


def done_status(context: Context) -> Answer:
    if context.get("handoff_reason"):
        return Answer(replies.WITH_A_PERSON, DONE, handoff=True)
    return Answer(replies.FINISHED, DONE)
