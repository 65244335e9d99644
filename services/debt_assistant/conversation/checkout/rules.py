"""The rules of CHECKOUT, which both engines call. No model's label makes or undoes a charge.

Our records and Asaas say what is owed and paid. The context only says which charge was last sent.
"""

from dataclasses import dataclass, replace
from typing import Literal

from debt_assistant.conversation import negotiation, reading, session
from debt_assistant.conversation.answer import CHECKOUT, DONE, INGESTION, Answer, Context, hand_off
from debt_assistant.conversation.checkout import replies
from debt_assistant.conversation.checkout.payments import Bill
from debt_assistant.conversation.intent import Proposal
from debt_assistant.conversation.reading import Reading
from debt_assistant.conversation.replies import SUSPENDED
from debt_assistant.conversation.state_manager import StateManager
from debt_assistant.payment.asaas import AsaasRefused, AsaasUnavailable
from debt_assistant.payment.billing import Standing
from debt_assistant.records.charges import ChargeBusy, Instalment
from turnout import EffectInDoubt

Step = Literal["try_again", "review", "credit", "send_pix", "undo", "remind"]

_UNKNOWN = (AsaasUnavailable, ChargeBusy, EffectInDoubt)


@dataclass(frozen=True)
class Visit:
    """What one message finds. `sent` is the reference of the last charge that this conversation was sent."""

    bill: Bill
    sent: str | None
    read: Reading


def refusal(manager: StateManager, read: Reading, context: Context) -> Answer | None:
    """Why this message gets no further. "Já paguei" is no dispute here, since Asaas can be asked."""
    if not (context.get("plan") or session.is_verified(manager, context)):
        return session.refusal(read.risk, was_paying=True)
    return hand_off(read.risk) if read.risk else None


def renewal(manager: StateManager, context: Context) -> Context:
    return {} if context.get("plan") else session.renewal(manager)


def load_visit(manager: StateManager, read: Reading, context: Context) -> Visit | Answer:
    """The visit, or the answer when our records already have one."""
    bill = _bill(manager, context)
    if (bill is None or bill.settled) and _undone_elsewhere(manager, context):
        return negotiation.reopen(manager, context, None)
    if bill is None:
        return review()
    if bill.settled or (bill.paid and _awaits(context, bill.instalment(bill.paid))):
        return _receipt(bill)
    return Visit(bill, context.get("pix_reference"), read)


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


def next_step(visit: Visit, standing: Standing) -> Step:
    """A charge is made on a request to pay, and on nothing else."""
    match standing.status:
        case "unavailable":
            return "try_again"
        case "review":
            return "review"
        case "paid":
            return "credit"
        case "held":
            return "remind"
    if visit.bill.suspended:
        return "remind"
    if visit.read.intent == "pay":
        return "send_pix"
    # Other terms replace an agreement at once only while that takes no code and no payment away.
    untouched = standing.status == "new" and not (visit.bill.paid or visit.bill.is_plan)
    return (
        "undo" if visit.read.intent == "undo" or (untouched and _asks_for_another_split(visit)) else "remind"
    )


def undo(manager: StateManager, visit: Visit, context: Context) -> Answer:
    if visit.bill.paid or visit.bill.is_plan:
        return hand_off("change")
    try:
        undone = manager.payments.undo_agreement(visit.bill.next)
    except _UNKNOWN:
        return try_again()
    except AsaasRefused:
        return review()
    return negotiation.reopen(manager, context, visit.read.intent) if undone else try_again()


def send_pix(manager: StateManager, visit: Visit, standing: Standing) -> Answer:
    instalment = visit.bill.next
    try:
        pix = manager.payments.create_pix(instalment, standing.issue)
    except _UNKNOWN:
        return try_again()
    except AsaasRefused:
        return review()
    if pix == "unapproved":
        return Answer(replies.UNAPPROVED, CHECKOUT)
    if pix is None:
        return try_again()
    replaced = replies.REPLACED if visit.sent == instalment.reference(standing.issue - 1) else ""
    message = (replies.REFUNDED if standing.refunded else replaced) + replies.pix(visit.bill, pix)
    changes = {"pix_reference": instalment.reference(standing.issue)}
    return Answer(message, CHECKOUT, changes, data={"pix_code": pix.code})


def remind(manager: StateManager, visit: Visit, standing: Standing, context: Context) -> Answer:
    """A payer who had to verify again is still told what becomes of the charge that is out."""
    answer = _reminder(manager, visit, standing, context)
    if standing.status not in ("pending", "held"):
        return answer
    awaited = {"pix_reference": visit.bill.next.reference(standing.issue)}
    return replace(answer, changes={**answer.changes, **awaited})


def _reminder(manager: StateManager, visit: Visit, standing: Standing, context: Context) -> Answer:
    bill, pending, news = visit.bill, standing.status == "pending", _news(visit.bill, standing)
    if not reading.is_clear(visit.read, context):
        return reading.answer_unclear(visit.read, CHECKOUT, context)
    if visit.read.intent == "paid" and not news:
        return _not_seen(bill, pending)
    if sympathy := negotiation.sympathy(visit.read.intent):
        return Answer(sympathy, CHECKOUT)
    if not bill.is_plan and (
        explanation := negotiation.explain(manager, visit.read.intent, bill.payer_id, bill.id)
    ):
        return Answer(explanation, CHECKOUT)
    if news:
        return Answer(news, CHECKOUT)
    message = replies.waiting(bill) if pending else replies.next_instalment(bill)
    return Answer(f"{message} {replies.how_to_change(bill)}", CHECKOUT)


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


def was_sent(state: str, context: Context, reference: str) -> bool:
    """Whether this is the last charge that a conversation was sent, and it has heard no more of it."""
    return state == CHECKOUT and context.get("pix_reference") == reference


def refund_notice() -> Answer:
    return Answer(replies.REFUND_NOTICE, CHECKOUT, {"pix_reference": None})


def _news(bill: Bill, standing: Standing) -> str | None:
    """What is said in place of a reminder."""
    if standing.status == "held":
        return replies.HELD
    if bill.suspended:
        return SUSPENDED
    return replies.REFUND_NOTICE if standing.refunded else None


def _awaits(context: Context, instalment: Instalment) -> bool:
    return (context.get("pix_reference") or "").startswith(f"{instalment.bill_id}-{instalment.number}-")


def _bill(manager: StateManager, context: Context) -> Bill | None:
    if plan := context.get("plan"):
        return manager.payments.plan_bill(context["contractor_id"], plan["id"], plan["cents"])
    return manager.payments.agreement_bill(context["debtor_id"])


def _undone_elsewhere(manager: StateManager, context: Context) -> bool:
    """With no agreement open, whether another session has freed the debts that this one agreed on."""
    if context.get("plan"):
        return False
    account = manager.account(context["debtor_id"])
    return bool(account.undone and account.debt_ids)


def _receipt(bill: Bill) -> Answer:
    heard = {"pix_reference": None}
    if bill.is_plan:
        return Answer(replies.PLAN_PAID, INGESTION, heard)
    if bill.settled:
        return Answer(replies.SETTLED, DONE, heard)
    what_follows = SUSPENDED if bill.suspended else replies.next_instalment(bill)
    return Answer(replies.CONFIRMED + what_follows, CHECKOUT, heard)


def _not_seen(bill: Bill, pending: bool) -> Answer:
    """The answer to "já paguei" when Asaas shows no new payment. It never asks for one."""
    if pending:
        return Answer(replies.NOT_SEEN, CHECKOUT)
    # No charge is out, so they mean the instalment before, or they paid in some other way.
    return Answer(replies.last_received(bill), CHECKOUT) if bill.paid else hand_off("dispute")


def _asks_for_another_split(visit: Visit) -> bool:
    asked, agreed = visit.read.intent, visit.bill.terms.instalments
    return visit.read.by == "rule" and isinstance(asked, Proposal) and asked.instalments not in (None, agreed)
