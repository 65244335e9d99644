"""`manager.payments`: what CHECKOUT may read and change, in our records and at Asaas."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Literal

from debt_assistant.clock import day_of
from debt_assistant.payment.asaas import AsaasRefused, AsaasUnavailable
from debt_assistant.payment.billing import Billing, Pix, Standing
from debt_assistant.records.charges import Instalment
from debt_assistant.records.repository import in_utc
from debt_assistant.records.values import Terms
from debt_assistant.services import Services
from turnout import ConversationKey, effect, query

_SELF = ["self"]
_PLAN = "plan-"
_BETWEEN_INSTALMENTS = timedelta(days=30)


@dataclass(frozen=True)
class Bill:
    """An agreement or a plan, and how many of its instalments are paid. They are charged in order."""

    id: str
    payer_id: str
    terms: Terms
    first_due: date
    paid: int = 0
    suspended: bool = False

    @property
    def is_plan(self) -> bool:
        return self.id.startswith(_PLAN)

    @property
    def settled(self) -> bool:
        return self.paid >= self.terms.instalments

    @property
    def next(self) -> Instalment:
        return self.instalment(self.paid + 1)

    @property
    def next_due(self) -> date:
        return self.first_due + self.paid * _BETWEEN_INSTALMENTS

    def instalment(self, number: int) -> Instalment:
        return Instalment(self.id, self.payer_id, number, self.terms.payments[number - 1])


@dataclass(frozen=True)
class Payments:
    key: ConversationKey
    services: Services
    now: datetime

    @query(name="agreement_bill", ignore=_SELF)
    def agreement_bill(self, debtor_id: str) -> Bill | None:
        """The debtor's open agreement, or else their last."""
        ledger = self.services.records.of(self.key.tenant_id)
        row = ledger.open_agreement(debtor_id) or next(reversed(ledger.agreement_rows(debtor_id)), None)
        if row is None:
            return None
        terms, made = Terms(row.total_cents, row.instalments), day_of(in_utc(row.at))
        return Bill(
            row.id, debtor_id, terms, made, ledger.instalments_paid(row.id), bool(ledger.suspension(row.id))
        )

    @query(name="plan_bill", ignore=_SELF)
    def plan_bill(self, contractor_id: str, plan_id: str, cents: int) -> Bill:
        bill_id = f"{_PLAN}{contractor_id}-{plan_id}"
        paid = self._billing(bill_id).charges.instalments_paid(bill_id)
        return Bill(bill_id, contractor_id, Terms(cents), day_of(self.now), paid)

    @query(name="look_up_pix", ignore=_SELF)
    def look_up_pix(self, instalment: Instalment) -> Standing:
        # A failure is an answer, so that it is recorded and a fallback or a shadow run takes the same path.
        try:
            return self._billing(instalment.bill_id).standing(instalment, day_of(self.now))
        except AsaasUnavailable:
            return Standing("unavailable")
        except AsaasRefused:
            return Standing("review")

    @effect(
        name="create_pix",
        ignore=_SELF,
        key=lambda instalment, issue, **_: instalment.reference(issue),
        idempotent=True,
        not_performed=lambda result: result == "unapproved",
    )
    def create_pix(self, instalment: Instalment, issue: int) -> Pix | Literal["unapproved"] | None:
        """The one charge with this reference, whichever session asks; None if it is no longer wanted."""
        billing = self._billing(instalment.bill_id)
        try:
            return billing.issue(instalment, issue, self.key, day_of(self.now))
        except AsaasRefused as refusal:
            if refusal.code == "invalid_billingType" and billing.awaits_approval():
                return "unapproved"
            raise

    @effect(name="withdraw_pix", ignore=_SELF, idempotent=True)
    def withdraw_pix(self, instalment: Instalment, issue: int) -> Standing:
        return self._billing(instalment.bill_id).withdraw(instalment, issue)

    @effect(name="credit_pix", ignore=_SELF, idempotent=True)
    def credit_pix(self, instalment: Instalment, issue: int) -> None:
        self._billing(instalment.bill_id).credit(instalment, issue, self.now)

    @effect(name="undo_agreement", ignore=_SELF, idempotent=True)
    def undo_agreement(self, first: Instalment) -> bool:
        """Whether the agreement of this first instalment is undone, with no charge left that can be paid."""
        return self._billing(first.bill_id).undo(first, self.now)

    def _billing(self, bill_id: str) -> Billing:
        return Billing(self.services, None if bill_id.startswith(_PLAN) else self.key.tenant_id)
