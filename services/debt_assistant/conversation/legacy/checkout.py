"""CHECKOUT in the engine being replaced."""

from typing import Any

from debt_assistant.conversation.answer import Answer
from debt_assistant.conversation.checkout import rules
from debt_assistant.conversation.state_manager import StateManager


def check_out(manager: StateManager, text: str, context: dict[str, Any]) -> Answer:
    if refusal := rules.refusal(manager, text, context):
        return refusal
    context.update(rules.renewal(manager, context))
    visit = rules.load_visit(manager, text, context)
    if isinstance(visit, Answer):
        return visit

    standing = rules.look_up(manager, visit)
    if standing.status == "lapsed":
        standing = rules.withdraw(manager, visit, standing)
    if standing.status == "unavailable":
        return rules.try_again()
    if standing.status == "review":
        return rules.review()
    if standing.status == "paid":
        return rules.credit(manager, visit, standing)
    if rules.wants_pix(visit, standing):
        return rules.send_pix(manager, visit, standing)
    return rules.remind(visit, standing)
