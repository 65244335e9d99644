"""Keeps our charges and Asaas's in step, so that an instalment never has two that can be paid."""

import logging
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import cached_property
from typing import Literal

from debt_assistant.payment.asaas import Asaas, AsaasRefused, AsaasUnavailable, Charge
from debt_assistant.records.charges import ChargeBusy, Charges, Instalment, Issue, unwanted
from debt_assistant.records.values import Ticket
from debt_assistant.services import Services
from turnout import ConfigError, ConversationKey

DAYS_TO_PAY = 3
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Pix:
    code: str
    due: date


@dataclass(frozen=True)
class Standing:
    """Where an instalment stands, and the issue that this is about.

    `held` is a payment under a fraud check. `review` is a charge that a person must look at: being
    refunded, under dispute, or paid for less. `refunded` says that the issue before was paid and given back.
    """

    status: Literal["new", "pending", "lapsed", "held", "paid", "review", "unavailable"]
    issue: int = 1
    refunded: bool = False


class Billing:
    """One Asaas account: a contractor's, for its debtors, or ours, for plans, when `tenant_id` is None.

    Every method is safe to run again and from several workers, and may raise Asaas's errors or `ChargeBusy`.
    """

    def __init__(self, services: Services, tenant_id: str | None) -> None:
        self._services = services
        self._tenant_id = tenant_id
        owner = services.settings.debt_platform_tenant if tenant_id is None else tenant_id
        self.charges = Charges(services.records.engine, owner)

    @cached_property
    def _asaas(self) -> Asaas:
        return self._services.asaas(self._tenant_id)

    def read(self, issue: Issue) -> Charge | None:
        """The charge as Asaas has it now, or None if it was never created."""
        if issue.asaas_id:
            return self._asaas.charge(issue.asaas_id)
        return self._asaas.find_charge(issue.reference)

    def standing(self, instalment: Instalment, today: date) -> Standing:
        """Changes nothing. Withdrawn charges are read too, since one can be restored and paid."""
        standing, suspended = Standing("new"), self.charges.suspension(instalment.bill_id)
        for issue in self.charges.issues(instalment):
            charge = self.read(issue)
            if charge and (money := _money_in(charge, issue)):
                return money
            if issue.status == "withdrawn":
                standing = Standing("new", issue.issue + 1, refunded=bool(charge and charge.refunded))
            elif charge is None:
                standing = Standing("new", issue.issue)
            else:
                last_day = min(charge.due, issue.code_expires or charge.due)
                lapsed = suspended or charge.deleted or charge.status != "PENDING" or last_day < today
                standing = Standing("lapsed" if lapsed else "pending", issue.issue)
        return standing

    def issue(self, instalment: Instalment, number: int, asker: ConversationKey, today: date) -> Pix | None:
        """This issue's code, or None if the instalment was paid, undone or given another charge meanwhile."""
        if any(o.status != "withdrawn" for o in self.charges.issues(instalment) if o.issue != number):
            return None
        name, document, phone = self._payer(instalment.payer_id)
        if not self.charges.reserve(instalment, number, asker):
            return None
        with self.charges.holding(instalment.reference(number)) as issue:
            # Asked once the row exists: an import that suspends it any later finds that, and withdraws it.
            if issue.status != "open" or self.charges.suspension(instalment.bill_id):
                return None
            if issue.asaas_id:
                charge = self._asaas.charge(issue.asaas_id)
            else:
                self._ensure_pix_key()
                charge = self._asaas.ensure_charge(
                    issue.reference,
                    self._asaas.ensure_customer(name, document, phone),
                    instalment.cents,
                    today + timedelta(DAYS_TO_PAY),
                    "Plano" if self._tenant_id is None else f"Acordo, parcela {instalment.number}",
                )
                if not self.charges.attach(issue.reference, charge.id):
                    self._asaas.delete_charge(charge.id)
                    raise ChargeBusy(f"Another worker took charge {issue.reference} over. Try again.")
        if charge.deleted or not charge.unpaid:
            return None
        code, expires = self._asaas.dated_pix_code(charge.id)
        if expires is None or expires >= charge.due:
            return Pix(code, charge.due)
        self.charges.note_expiry(issue.reference, expires)
        return Pix(code, expires) if expires >= today else None

    def awaits_approval(self) -> bool:
        return self._tenant_id is not None and self._asaas.approval() != "approved"

    def withdraw(self, instalment: Instalment, number: int) -> Standing:
        """Delete a charge. The answer is `new` only once Asaas shows it as deleted or refunded."""
        with self.charges.holding(instalment.reference(number)) as issue:
            if charge := self.read(issue):
                # First, because a deleted charge can no longer be found by its reference.
                self.charges.attach(issue.reference, charge.id)
                charge = self._delete(charge)
                if money := _money_in(charge, issue):
                    return money
                if charge.refunded:
                    self.charges.mark_refunded(issue.reference)
                    return Standing("new", number + 1, refunded=True)
                if not charge.deleted:
                    return Standing("review", number)
            self.charges.mark_withdrawn(issue.reference)
        return Standing("new", number + 1)

    def credit(self, instalment: Instalment, number: int, now: datetime) -> None:
        """Record a charge that Asaas shows as paid, and withdraw any other for the same instalment."""
        for other in self.charges.issues(instalment):
            live = other.issue != number and other.status != "withdrawn"
            if live and self.withdraw(instalment, other.issue).status != "new":
                self.report(other, "paid_twice", now)
        paid = self.charges.find(instalment.reference(number))
        if paid and paid.status != "paid" and self.charges.suspension(instalment.bill_id):
            self.report(paid, "paid_while_suspended", now)
        self.charges.mark_paid(instalment.reference(number))
        if paid and self.charges.is_undone(instalment.bill_id):
            self.report(paid, "paid_after_undo", now)

    def undo(self, first: Instalment, now: datetime) -> bool:
        """Withdraw an agreement's charges, then undo it. False if one was paid or issued meanwhile."""
        for issue in self.charges.issues(first):
            if issue.status == "open":
                self.withdraw(first, issue.issue)
        return self.charges.undo_agreement(first.bill_id, now)

    def report(self, issue: Issue, reason: str, now: datetime) -> None:
        """One ticket for each instalment and reason, however often it is reported."""
        instalment = issue.instalment
        ticket = Ticket(instalment.payer_id if self._tenant_id else None, str(issue.conversation), reason)
        self.charges.add_ticket(f"{reason}-{instalment.bill_id}-{instalment.number}", ticket, now)

    def _ensure_pix_key(self) -> None:
        """For a subaccount whose approval nobody followed. Without a key, a code only ends sooner."""
        if self._tenant_id is not None:
            with suppress(AsaasRefused):
                self._asaas.ensure_pix_key()

    def _delete(self, charge: Charge) -> Charge:
        if charge.deleted or not charge.unpaid:
            return charge
        try:
            self._asaas.delete_charge(charge.id)
        except AsaasRefused as refusal:
            if refusal.code != "invalid_action":  # which means that it has just been paid
                raise
        return self._asaas.charge(charge.id)

    def _payer(self, payer_id: str) -> tuple[str, str, str | None]:
        records = self._services.records
        payer = self.charges.debtor(payer_id) if self._tenant_id else records.of(payer_id).contractor()
        if payer is None:
            raise LookupError("The payer is not on this account's records. Check the conversation's tenant.")
        return payer.name, payer.document, payer.phone


def withdraw_unwanted(services: Services, tenant_id: str | None = None) -> int:
    """Withdraw the charges of suspended agreements, and count those that may still be payable."""
    left = 0
    for owner, issue in unwanted(services.records.engine, tenant_id):
        try:
            Billing(services, owner).withdraw(issue.instalment, issue.issue)
        except (AsaasRefused, AsaasUnavailable, ChargeBusy, ConfigError) as error:
            _log.warning("Charge %s is not withdrawn yet: %s", issue.reference, error)
            left += 1
    return left


def _money_in(charge: Charge, issue: Issue) -> Standing | None:
    """None if the charge holds no money of the payer's."""
    if charge.unpaid or charge.refunded:
        return None
    return Standing("paid" if pays(charge, issue) else "held" if charge.held else "review", issue.issue)


def pays(charge: Charge, issue: Issue) -> bool:
    """An amount that someone lowered in Asaas's panel settles nothing."""
    return charge.paid and charge.cents >= issue.instalment.cents
