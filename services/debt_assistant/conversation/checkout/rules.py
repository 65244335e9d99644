"""The rules of CHECKOUT, which both engines call. No model is involved.

Our records and Asaas say what is owed and paid. The context only says which charge was last sent.
"""

import re
from dataclasses import dataclass, replace
from datetime import date

from debt_assistant.clock import day_of
from debt_assistant.conversation import session, signals
from debt_assistant.conversation.answer import CHECKOUT, DONE, INGESTION, Answer, Context, hand_off
from debt_assistant.conversation.checkout import replies
from debt_assistant.conversation.checkout.payments import Bill
from debt_assistant.conversation.figures import plain
from debt_assistant.conversation.state_manager import StateManager
from debt_assistant.payment.asaas import AsaasRefused, AsaasUnavailable
from debt_assistant.payment.billing import Standing
from debt_assistant.records.charges import ChargeBusy, Instalment
from turnout import EffectInDoubt

_UNKNOWN = (AsaasUnavailable, ChargeBusy, EffectInDoubt)
_SAYS_PAID = re.compile(
    rf"{signals.AFFIRMED}\b(?:(?:ja )?(?:paguei|quitei|pagamos|transferi)|acab\w+ de (?:pagar|fazer)"
    r"|(?:fiz|fizemos|mandei|enviei) (?:o )?(?:pix|pagamento)|(?:pix|pagamento) (?:feito|realizado|enviado)"
    r"|(?:foi|esta|ta) (?:pag|quitad)[oa]|^(?:pag|quitad)[oa]|^feito|comprovante|caiu)\b"
)
_ASKS = re.compile(
    r"\b(?:pix|codigo|qr ?code|copia e cola|chave|boleto|link|(?:segunda|2a?) via|re-?envi\w+|de novo"
    r"|novamente|adiantar|antecipar|(?<!nao )(?:quero|queria|posso|como|onde) (?:\w+ )?pag(?:o|ar)"
    r"|mand[ae]r?|(?:nao|n) (?:recebi|chegou|veio))\b"
)


@dataclass(frozen=True)
class Visit:
    """What one message finds. `sent` is the reference of the last charge that this conversation was sent."""

    bill: Bill
    today: date
    sent: str | None
    says_paid: bool
    asks: bool


def refusal(manager: StateManager, text: str, context: Context) -> Answer | None:
    """Why this message gets no further. "Já paguei" is no dispute here, since Asaas can be asked."""
    text = _SAYS_PAID.sub("_", plain(text))
    if not context.get("plan") and (unverified := session.refusal(manager, text, context)):
        return unverified
    risk = signals.risk_signal(text)
    return hand_off(risk) if risk else None


def renewal(manager: StateManager, context: Context) -> Context:
    return {} if context.get("plan") else session.renewal(manager)


def load_visit(manager: StateManager, text: str, context: Context) -> Visit | Answer:
    """The visit, or the answer when our records already have one."""
    bill = _bill(manager, context)
    if bill is None:
        return review()
    if bill.settled or (bill.paid and _awaits(context, bill.instalment(bill.paid))):
        return _receipt(bill)
    says_paid = bool(_SAYS_PAID.search(plain(text)))
    asks = not says_paid and bool(_ASKS.search(plain(text)))
    today = day_of(manager.now())
    return Visit(bill, today, context.get("pix_reference"), says_paid, asks)


def look_up(manager: StateManager, visit: Visit) -> Standing:
    return manager.payments.look_up_pix(visit.bill.next)


def withdraw(manager: StateManager, visit: Visit, lapsed: Standing) -> Standing:
    """Delete a lapsed charge, unless it turns out to have been paid."""
    try:
        return manager.payments.withdraw_pix(visit.bill.next, lapsed.issue)
    except _UNKNOWN:
        return Standing("unavailable")
    except AsaasRefused:
        return Standing("review")


def credit(manager: StateManager, visit: Visit, paid: Standing) -> Answer:
    try:
        manager.payments.credit_pix(visit.bill.next, paid.issue)
    except _UNKNOWN:
        return try_again()
    return _receipt(replace(visit.bill, paid=visit.bill.paid + 1))


def wants_pix(visit: Visit, standing: Standing) -> bool:
    """On request; otherwise once it is due, if this conversation does not have this code yet."""
    bill = visit.bill
    due = bill.paid == 0 or visit.today >= bill.next_due
    return visit.asks or (due and visit.sent != bill.next.reference(standing.issue))


def send_pix(manager: StateManager, visit: Visit, standing: Standing) -> Answer:
    instalment = visit.bill.next
    try:
        pix = manager.payments.create_pix(instalment, standing.issue)
    except _UNKNOWN:
        return try_again()
    except AsaasRefused:
        return review()
    if pix is None:
        return try_again()
    replaced = replies.REPLACED if visit.sent == instalment.reference(standing.issue - 1) else ""
    message = _lead(visit) + replaced + replies.pix(visit.bill, pix)
    changes = {"pix_reference": instalment.reference(standing.issue)}
    return Answer(message, CHECKOUT, changes, data={"pix_code": pix.code})


def remind(visit: Visit, standing: Standing) -> Answer:
    if standing.status == "pending":
        return Answer(_lead(visit) + replies.waiting(visit.bill), CHECKOUT)
    # No charge is out, so whoever says that they paid means the instalment before.
    earlier = f"Já recebemos a parcela {visit.bill.paid}. " if visit.bill.paid else ""
    return Answer(earlier + replies.next_instalment(visit.bill), CHECKOUT)


def try_again() -> Answer:
    return Answer(replies.TRY_AGAIN, CHECKOUT)


def review() -> Answer:
    return hand_off("payment_review", replies.REVIEW)


def awaits(state: str, context: Context, instalment: Instalment) -> bool:
    """Whether a conversation was sent a charge for this instalment, and has not heard that it is paid."""
    return state == CHECKOUT and _awaits(context, instalment)


def notice(manager: StateManager, context: Context) -> Answer:
    """What a conversation that `awaits` is told once its instalment has been credited."""
    bill = _bill(manager, context)
    return _receipt(bill) if bill and bill.paid else Answer(replies.SETTLED, DONE, {"pix_reference": None})


def _awaits(context: Context, instalment: Instalment) -> bool:
    return (context.get("pix_reference") or "").startswith(f"{instalment.bill_id}-{instalment.number}-")


def _bill(manager: StateManager, context: Context) -> Bill | None:
    if plan := context.get("plan"):
        return manager.payments.plan_bill(context["contractor_id"], plan["id"], plan["cents"])
    return manager.payments.agreement_bill(context["debtor_id"])


def _receipt(bill: Bill) -> Answer:
    heard = {"pix_reference": None}
    if bill.is_plan:
        return Answer(replies.PLAN_PAID, INGESTION, heard)
    if bill.settled:
        return Answer(replies.SETTLED, DONE, heard)
    return Answer(replies.CONFIRMED + replies.next_instalment(bill), CHECKOUT, heard)


def _lead(visit: Visit) -> str:
    return replies.NOT_SEEN if visit.says_paid else ""
