"""The turn's `deps`: everything that either engine may read or change outside the conversation."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from debt_assistant.clock import day_of, system_clock
from debt_assistant.conversation.checkout.payments import Payments
from debt_assistant.conversation.contractor.signup import Signup
from debt_assistant.conversation.imports.facet import Imports
from debt_assistant.conversation.limits import LOCK_HOURS, MAX_ATTEMPTS, MAX_CODES
from debt_assistant.delivery import CodeRefused, CodeSender
from debt_assistant.model import Model
from debt_assistant.records.repository import Ledger
from debt_assistant.records.values import Account, CodeUse, Hold, Owed, Terms, Ticket
from debt_assistant.services import Services
from turnout import ConversationKey, effect, idempotency_key, query

_SELF = ["self"]
_WINDOW = timedelta(hours=LOCK_HOURS)


def _agreement_key(debt_ids: list[str], undone: int = 0, **_: object) -> str:
    """The same debts may be agreed on again, but only after an agreement was undone."""
    return ",".join(debt_ids) + (f"#{undone}" if undone else "")


@dataclass(frozen=True)
class StateManager:
    """One conversation's view of its contractor's records.

    It holds no conversation state, reads only through queries and writes only through effects. That is
    what makes it safe to hand the same object to a fallback, a shadow run or a golden run.
    """

    key: ConversationKey
    services: Services
    sender: CodeSender
    model: Model
    clock: Callable[[], datetime] = system_clock

    @property
    def payments(self) -> Payments:
        return Payments(self.key, self.services, self.clock())

    @property
    def signup(self) -> Signup:
        return Signup(self.key, self.services, self.clock)

    @property
    def imports(self) -> Imports:
        return Imports(self.services, self.clock)

    @property
    def _ledger(self) -> Ledger:
        return self.services.records.of(self.key.tenant_id)

    def _count(self, debtor_id: str, kind: Literal["sent", "wrong"], limit: int) -> int:
        now = self.clock()
        return self._ledger.count_code_event(
            idempotency_key(), debtor_id, kind, at=now, since=now - _WINDOW, limit=limit
        )

    @query(name="now", ignore=_SELF)
    def now(self) -> datetime:
        return self.clock()

    @query(name="new_otp", ignore=_SELF)
    def new_otp(self) -> str:
        return f"{secrets.randbelow(1_000_000):06d}"

    @query(name="find_debtor", ignore=_SELF)
    def find_debtor(self, by: Literal["document", "phone"], value: str) -> str | None:
        return self._ledger.find_debtor(by, value)

    @query(name="code_use", ignore=_SELF)
    def code_use(self, debtor_id: str) -> CodeUse:
        return self._ledger.code_use(debtor_id, self.clock() - _WINDOW)

    @query(name="account", ignore=_SELF)
    def account(self, debtor_id: str) -> Account:
        return self._ledger.account(debtor_id, day_of(self.clock()))

    @query(name="creditor", ignore=_SELF)
    def creditor(self) -> str:
        return self._ledger.creditor()

    @query(name="debts", ignore=_SELF)
    def debts(self, debtor_id: str, agreement_id: str | None = None) -> list[Owed]:
        debts, today = self._ledger.debts(debtor_id, agreement_id), day_of(self.clock())
        return [debt for debt in debts if agreement_id or debt.due <= today]

    @query(name="tickets", ignore=_SELF)
    def tickets(self) -> list[Hold]:
        """This conversation's, closed ones too."""
        return self._ledger.holds(str(self.key))

    @query(name="recall", ignore=_SELF)
    def recall(self, debtor_id: str) -> dict[str, str]:
        return self._ledger.facts(debtor_id)

    @effect(name="send_otp", ignore=_SELF)
    def send_otp(self, debtor_id: str, code: str) -> Literal["code_limit", "undeliverable"] | None:
        """Send the code to the phone on record, never to one given in the conversation."""
        if self._count(debtor_id, "sent", MAX_CODES) > MAX_CODES:
            return "code_limit"
        debtor = self._ledger.debtor(debtor_id)
        if debtor is None or debtor.phone is None:
            # Answered like a delivery, so that typing documents does not reveal who is on record.
            return None
        try:
            self.sender.send(self.key.tenant_id, debtor.phone, code)
        except CodeRefused:
            return "undeliverable"
        return None

    @effect(name="count_attempt", ignore=_SELF, idempotent=True)
    def count_attempt(self, debtor_id: str) -> int | None:
        """This attempt's number over all sessions; None in a golden run. It is wrong until cleared."""
        return self._count(debtor_id, "wrong", MAX_ATTEMPTS)

    @effect(name="clear_attempts", ignore=_SELF, idempotent=True)
    def clear_attempts(self, debtor_id: str) -> None:
        self._ledger.clear_code_events(debtor_id)

    @effect(name="remember", ignore=_SELF, idempotent=True)
    def remember(self, debtor_id: str, facts: dict[str, str]) -> None:
        self._ledger.set_facts(debtor_id, facts)

    @effect(name="record_agreement", ignore=_SELF, key=_agreement_key, idempotent=True)
    def record_agreement(
        self, debtor_id: str, debt_ids: list[str], total_cents: int, instalments: int, undone: int = 0
    ) -> None:
        terms = Terms(total_cents, instalments)
        self._ledger.add_agreement(idempotency_key(), debtor_id, debt_ids, terms, self.clock())

    @effect(name="open_ticket", ignore=_SELF, idempotent=True)
    def open_ticket(self, debtor_id: str | None, reason: str) -> None:
        self._ledger.add_ticket(idempotency_key(), Ticket(debtor_id, str(self.key), reason), self.clock())
