"""The rules of DONE, which both engines call: say how things stand, reopen, or hand off."""

import re
from dataclasses import replace
from datetime import datetime
from typing import Literal

from debt_assistant.conversation import planner, replies
from debt_assistant.conversation.answer import CHECKOUT, DONE, INGESTION, Answer, Context, hand_off
from debt_assistant.conversation.contractor import onboarding
from debt_assistant.conversation.figures import plain
from debt_assistant.conversation.reading import Reading, by_rule
from debt_assistant.conversation.state_manager import StateManager

Step = Literal["reopen", "escalate", "resume", "status"]

_PARTING = re.compile(
    r"(?:\W*(?:muito|obrigad[oa]|brigad[oa]|obg|valeu|vlw|ok|certo|beleza|blz|otimo|perfeito|tchau"
    r"|ate (?:mais|logo)|ja|paguei|quitei)\b)*+\W*"
)
_GO_ON = re.compile(r"\W*(?:(?:quero|vamos|pode|podemos) )?(?:continuar|voltar|retomar)\W*")
# After any other handoff a person must act first, or the contractor would only meet the same obstacle.
_RESUMABLE = (None, "human", "failure")
_MAY_GO_ON = "Se preferir seguir por aqui, escreva CONTINUAR."
_RESUMED = "Vamos continuar."
_PAY = "Escreva PIX para receber o código do seu plano."
_IMPORT = "Envie a planilha de dívidas, ou diga qual é o seu ERP."


def read(client: planner.Client, manager: StateManager, text: str, context: Context) -> Reading:
    """The model reads for a debtor who waits for a person. Any other debtor's message goes on to AUTH."""
    if context.get("handoff_reason") and not _is_contractor(manager):
        return planner.read(client, manager.model, text, DONE)
    return by_rule(text)


def next_step(manager: StateManager, text: str, read: Reading, context: Context) -> Step:
    """To reopen is to answer this message as the first of AUTH, with nothing kept from before."""
    if _lock_has_lifted(manager, context):
        return "reopen"
    paid_up = not (context.get("handoff_reason") or _is_contractor(manager))
    # A thank-you must not cost a code, and "já paguei" after the receipt is no dispute.
    if paid_up and _PARTING.fullmatch(plain(text)):
        return "status"
    if read.reason:
        return "escalate"
    if paid_up:
        return "reopen"
    return "resume" if _may_resume(manager, context) and _GO_ON.fullmatch(plain(text)) else "status"


def escalate(read: Reading, context: Context) -> Answer:
    """Saying it again gets the same answer, but not a second ticket."""
    risk = str(read.reason)
    return replace(hand_off(risk), ticket=None if risk == context.get("handoff_reason") else risk)


def resume(manager: StateManager, context: Context) -> Answer:
    """Take a contractor to the first step that is not done. Terms and previews must be shown again."""
    contractor_id, plan = context.get("contractor_id"), context.get("plan")
    if not contractor_id:
        answer = onboarding.ask_next(context.get("registration") or {}, _RESUMED)
    elif plan and not manager.payments.plan_bill(contractor_id, plan["id"], plan["cents"]).settled:
        answer = Answer(f"{_RESUMED} {_PAY}", CHECKOUT)
    else:
        answer = Answer(f"{_RESUMED} {_IMPORT}", INGESTION, {"import_id": None})
    return replace(answer, changes={**answer.changes, "handoff_reason": None})


def status(manager: StateManager, context: Context) -> Answer:
    with_a_person = bool(context.get("handoff_reason"))
    message = replies.WITH_A_PERSON if with_a_person else replies.FINISHED
    if _may_resume(manager, context):
        message += f" {_MAY_GO_ON}"
    return Answer(message, DONE, handoff=with_a_person)


def _lock_has_lifted(manager: StateManager, context: Context) -> bool:
    until = context.get("locked_until")
    return bool(until and manager.now() >= datetime.fromisoformat(until))


def _is_contractor(manager: StateManager) -> bool:
    return manager.key.tenant_id == manager.services.settings.debt_platform_tenant


def _may_resume(manager: StateManager, context: Context) -> bool:
    return _is_contractor(manager) and context.get("handoff_reason") in _RESUMABLE
