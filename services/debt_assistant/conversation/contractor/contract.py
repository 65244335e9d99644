"""CONTRACT: explicit acceptance of the terms that were shown, and the contractor's own subaccount."""

import re
from dataclasses import replace

from debt_assistant.conversation.answer import CHECKOUT, CONTRACT, Answer, Context, hand_off
from debt_assistant.conversation.contractor import discounts, onboarding, plans, replies, sheet, wishes
from debt_assistant.conversation.contractor.fields import FIELDS
from debt_assistant.conversation.contractor.offer import TERMS_VERSION
from debt_assistant.conversation.contractor.signup import ANY_FIELD
from debt_assistant.conversation.figures import plain
from debt_assistant.conversation.state_manager import StateManager
from debt_assistant.payment.asaas import AsaasUnavailable

_MAX_REFUSALS = 3
_UNAVAILABLE = "unavailable"


def not_ready(context: Context) -> Answer | None:
    """Whatever has to come before an acceptance can count: the details, a plan, today's terms."""
    if not onboarding.is_complete(context):
        return onboarding.ask_next(context.get("registration") or {})
    if not context.get("plan"):
        return plans.show_list()
    return None if context.get("terms_shown") == TERMS_VERSION else plans.show_terms(context["plan"], context)


def discuss(text: str, context: Context) -> Answer:
    """Answer anything but an acceptance."""
    if (plan := plans.chosen(text, listed=False)) is not None:
        return plans.show_terms(plan, context)
    if (limit := discounts.limit_in(text)) is not None:
        return plans.show_terms(context["plan"], {"max_discount": limit})
    if discounts.is_mentioned(text):
        policy = discounts.describe(context.get("max_discount"))
        return Answer(
            f"{discounts.UNCHANGED}\n{policy}\n{discounts.HOW_TO_LIMIT}\n{replies.ACCEPT}", CONTRACT
        )
    if wishes.is_negative(text) and not wishes.is_question(text):
        return Answer(f"{replies.DECLINED} {replies.ACCEPT}", CONTRACT)
    if facts := sheet.facts(sheet.topics(text)):
        return Answer(f"{facts}\n{replies.ACCEPT}", CONTRACT)
    if re.search(r"\bplanos?\b", plain(text)):
        return plans.show_list()
    if re.search(r"\b(?:termos|contrato)\b", plain(text)):
        return plans.show_terms(context["plan"], context)
    return Answer(replies.ACCEPT, CONTRACT)


def contractor_id(manager: StateManager, context: Context) -> str:
    return str(context.get("signup_id") or manager.signup.contractor_id())


def sign(manager: StateManager, tenant_id: str, user_id: object, context: Context) -> str | None:
    """None once the subaccount is open; else what stood in the way."""
    sender = str(user_id) if user_id else None
    try:
        return manager.signup.open_subaccount(
            tenant_id,
            context["registration"],
            context["plan"],
            TERMS_VERSION,
            sender,
            context.get("max_discount"),
        )
    except AsaasUnavailable:
        return _UNAVAILABLE


def signed(tenant_id: str) -> Answer:
    return Answer(replies.OPENED, CHECKOUT, {"contractor_id": tenant_id, "signup_id": tenant_id})


def not_signed(problem: str, tenant_id: str, context: Context) -> Answer:
    correctable = problem in FIELDS or problem == ANY_FIELD
    refusals = context.get("refusals", 0) + (1 if correctable else 0)
    if problem == _UNAVAILABLE:
        answer = Answer(replies.TRY_AGAIN, CONTRACT)
    elif correctable and refusals < _MAX_REFUSALS:
        rest = {name: value for name, value in context["registration"].items() if name != problem}
        label = FIELDS[problem].label if problem in FIELDS else None
        answer = onboarding.ask_next(rest, replies.refused(label))
    else:
        reason = "subaccount_refused" if correctable else problem
        answer = hand_off(reason, replies.HANDOFF[reason])
    return replace(answer, changes={**answer.changes, "signup_id": tenant_id, "refusals": refusals})
