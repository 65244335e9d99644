"""CHECKOUT in the engine being replaced."""

from typing import Any

from debt_assistant.conversation import planner
from debt_assistant.conversation.answer import CHECKOUT, Answer
from debt_assistant.conversation.checkout import rules
from debt_assistant.conversation.legacy.crew import plan_reply
from debt_assistant.conversation.state_manager import StateManager


def check_out(manager: StateManager, text: str, context: dict[str, Any]) -> Answer:
    read = planner.read(plan_reply, manager.model, text, CHECKOUT)
    if refusal := rules.refusal(manager, read, context):
        return refusal
    context.update(rules.renewal(manager, context))
    visit = rules.load_visit(manager, read, context)
    if isinstance(visit, Answer):
        return visit

    standing = rules.look_up(manager, visit)
    if standing.status == "lapsed":
        standing = rules.withdraw(manager, visit, standing)
    step = rules.next_step(visit, standing)
    if step == "try_again":
        return rules.try_again()
    if step == "review":
        return rules.review()
    if step == "credit":
        return rules.credit(manager, visit, standing)
    if step == "send_pix":
        return rules.send_pix(manager, visit, standing)
    if step == "undo":
        return rules.undo(manager, visit, context)
    return rules.remind(manager, visit, standing, context)
