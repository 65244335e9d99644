"""A contractor's sign-up, as legacy runs it."""

from functools import partial
from typing import Any

from debt_assistant.conversation.answer import CONTRACT, ONBOARDING, PLANS, SALES, Answer, Context
from debt_assistant.conversation.contractor import contract, onboarding, plans, sales, wishes
from debt_assistant.conversation.legacy.crew import plan_reply
from debt_assistant.conversation.state_manager import StateManager
from turnout import Turn

SIGN_UP_STATES = (ONBOARDING, SALES, PLANS, CONTRACT)


def sign_up(manager: StateManager, turn: Turn, context: Context, telemetry: dict[str, Any]) -> Answer:
    text = turn.user_input
    if interruption := wishes.interruption(text, turn.state):
        return interruption
    if changes := onboarding.corrections(text, context, turn.state):
        return onboarding.correct(manager, changes, context)

    if turn.state == ONBOARDING:
        if onboarding.is_new(context):
            return onboarding.welcome(manager, text)
        if onboarding.is_complete(context):
            return onboarding.review(text, context)
        return onboarding.collect(manager, text, context)

    if turn.state == SALES:
        if answer := sales.answer_by_rule(text):
            telemetry["path"] = "rule"
            return answer
        topics = sales.topics_by_model(partial(plan_reply, persona=sales.SELLER), manager.model, text)
        telemetry["path"] = "model" if topics else "template"
        return sales.state_facts(topics)

    if turn.state == PLANS:
        plan = plans.chosen(text, listed=True)
        return plans.show_terms(plan, context) if plan else plans.explain(text)

    if earlier_step := contract.not_ready(context):
        return earlier_step
    if not wishes.accepts(text):
        return contract.discuss(text, context)
    tenant_id = contract.contractor_id(manager, context)
    problem = contract.sign(manager, tenant_id, turn.metadata.get("user_id"), context)
    return contract.not_signed(problem, tenant_id, context) if problem else contract.signed(tenant_id)
