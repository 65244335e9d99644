"""The rules of DONE, which both engines call: say how things stand, reopen, or hand off."""

import re
from dataclasses import dataclass, replace
from typing import Literal

from debt_assistant.conversation import holds, planner, replies
from debt_assistant.conversation.answer import (
    CHECKOUT,
    DONE,
    INGESTION,
    NOT_UNDERSTOOD,
    Answer,
    Context,
    hand_off,
)
from debt_assistant.conversation.contractor import onboarding
from debt_assistant.conversation.figures import plain
from debt_assistant.conversation.holds import Holds
from debt_assistant.conversation.reading import Reading, by_rule
from debt_assistant.conversation.state_manager import StateManager

Step = Literal["reopen", "escalate", "resume", "status"]

_PARTING = re.compile(
    r"(?:\W*(?:muito|obrigad[oa]|brigad[oa]|obg|valeu|vlw|ok|certo|beleza|blz|otimo|perfeito|tchau"
    r"|ate (?:mais|logo)|ja|paguei|quitei)\b)*+\W*"
)
_GO_ON = re.compile(r"\W*(?:(?:quero|vamos|pode|podemos) )?(?:continuar|voltar|retomar)\W*")
# After any other handoff a person must act first, or the contractor would only meet the same obstacle.
_OPTIONAL_FOR_A_CONTRACTOR = {"human", "failure", "unclear", "change"}
_MAY_GO_ON = "Se preferir seguir por aqui, escreva CONTINUAR."
_RESUMED = "Vamos continuar."
_PAY = "Escreva PIX para receber o código do seu plano."
_IMPORT = "Envie a planilha de dívidas, ou diga qual é o seu ERP."


@dataclass(frozen=True)
class Return:
    """A message after the end, and what holds its conversation."""

    read: Reading
    holds: Holds


def load_return(client: planner.Client, manager: StateManager, text: str, context: Context) -> Return:
    """The model reads for a debtor who is held. Any other debtor's message is read in AUTH."""
    held = holds.load(manager, context)
    if held == Holds() or _is_contractor(manager):
        return Return(by_rule(text), held)
    return Return(planner.read(client, manager.model, text, DONE), held)


def next_step(manager: StateManager, text: str, back: Return) -> Step:
    """To reopen is to answer this message as the first of AUTH, with nothing kept from before."""
    free = back.holds == Holds() and not _is_contractor(manager)
    # A thank-you must not cost a code, and "já paguei" after the receipt is no dispute.
    if free and _PARTING.fullmatch(plain(text)):
        return "status"
    if back.read.reason:
        return "escalate"
    if free:
        return "reopen"
    if not _may_go_on(manager, back.holds):
        return "status"
    # Time alone resumes nothing: the customer must ask for it.
    asks = bool(_GO_ON.fullmatch(plain(text)))
    if _is_contractor(manager):
        return "resume" if asks else "status"
    return (
        "reopen" if asks or (back.read.by == "rule" and back.read.intent in ("pay", "willing")) else "status"
    )


def escalate(back: Return) -> Answer:
    """Saying it again gets the same answer, but not a second ticket while the first holds."""
    reason = str(back.read.reason)
    return replace(hand_off(reason), ticket=None if reason in back.holds.binding else reason)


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


def status(manager: StateManager, back: Return, context: Context) -> Answer:
    """Words that nobody has read may tell of distress, so the second in a row gets the CVV's number."""
    held, unread = back.holds, back.read.problem is not None
    with_a_person = bool(held.waiting or held.lapsed)
    message = replies.WITH_A_PERSON if with_a_person else replies.FINISHED
    if (with_a_person or _is_contractor(manager)) and _may_go_on(manager, held):
        message += f" {_MAY_GO_ON}"
    if unread and context.get(NOT_UNDERSTOOD):
        message += f" {replies.CVV}"
    return Answer(message, DONE, {NOT_UNDERSTOOD: True} if unread else {}, handoff=with_a_person)


def _is_contractor(manager: StateManager) -> bool:
    return manager.key.tenant_id == manager.services.settings.debt_platform_tenant


def _may_go_on(manager: StateManager, held: Holds) -> bool:
    optional = _OPTIONAL_FOR_A_CONTRACTOR if _is_contractor(manager) else set()
    return not held.stopped and held.waiting <= optional
