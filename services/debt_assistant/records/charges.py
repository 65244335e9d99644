"""Our record of each PIX charge. It is written before Asaas is asked, since Asaas has no idempotency key."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from datetime import UTC, date, datetime
from typing import Any, Literal

import sqlalchemy as sa

from debt_assistant.records import tables as t
from debt_assistant.records.repository import SUSPENSION, Ledger
from turnout import ConversationKey
from turnout.database import reading

_HOLD_NANOSECONDS = 180 * 10**9
_WAIT_SECONDS = 10


class ChargeBusy(Exception):
    """Another worker is creating or deleting this charge, or died doing so in the last three minutes."""


@dataclass(frozen=True)
class Instalment:
    """One payment of a bill, which is an agreement or a plan. Nothing in it depends on the day or session."""

    bill_id: str
    payer_id: str
    number: int
    cents: int

    def reference(self, issue: int) -> str:
        """Asaas's `externalReference`. A charge that lapses is followed by the next `issue`."""
        return f"{self.bill_id}-{self.number}-{issue}"


@dataclass(frozen=True)
class Issue:
    """One charge for an instalment. With no `asaas_id` it may or may not exist at Asaas."""

    instalment: Instalment
    issue: int
    status: Literal["open", "withdrawn", "paid"]
    asaas_id: str | None
    conversation: ConversationKey
    """The last one to ask for it, which is told when it is paid."""
    code_expires: date | None = None

    @property
    def reference(self) -> str:
        return self.instalment.reference(self.issue)


class Charges(Ledger):
    """The charges on one Asaas account."""

    def find(self, reference: str) -> Issue | None:
        return next(map(_issue, self._rows(t.charges, t.charges.c.reference == reference)), None)

    def issues(self, instalment: Instalment) -> list[Issue]:
        """Oldest first."""
        same_bill = t.charges.c.bill_id == instalment.bill_id
        rows = self._rows(t.charges, same_bill, t.charges.c.number == instalment.number)
        return sorted(map(_issue, rows), key=lambda found: found.issue)

    def reserve(self, instalment: Instalment, issue: int, conversation: ConversationKey) -> bool:
        """False, and nothing is reserved, if the agreement was undone or is suspended."""
        if self.suspension(instalment.bill_id):
            return False
        asker = {"conversation": [conversation.tenant_id, conversation.agent_id, conversation.session_id]}
        new = {"reference": instalment.reference(issue), "issue": issue, "status": "open", "held_until": 0}
        row = self._insert(t.charges, **asdict(instalment), **new, **asker)
        with self._engine.begin() as db:
            if db.scalar(self._undone_at(instalment.bill_id).with_for_update()):
                return False
            db.execute(row.on_conflict_do_update(index_elements=t.charges.primary_key, set_=asker))
        return True

    def undo_agreement(self, agreement_id: str, at: datetime) -> bool:
        """Free its debts, unless one of its charges is paid or may still be."""
        charges = t.charges.c
        live = sa.select(charges.reference).where(
            self._mine(t.charges), charges.bill_id == agreement_id, charges.status != "withdrawn"
        )
        agreement = t.agreements.update().where(self._mine(t.agreements), t.agreements.c.id == agreement_id)
        debts = t.debts.update().where(self._mine(t.debts), t.debts.c.agreement_id == agreement_id)
        with self._engine.begin() as db:
            db.execute(self._undone_at(agreement_id).with_for_update())  # `reserve` takes the same lock
            if db.scalar(live):
                return False
            db.execute(agreement.values(undone_at=at.astimezone(UTC)))
            db.execute(debts.values(agreement_id=None))
        return True

    def is_owed(self, instalment: Instalment) -> bool:
        """Whether it, or one before it, is unpaid."""
        return self.instalments_paid(instalment.bill_id) < instalment.number

    def left_owing(self, refunded: Issue) -> bool:
        """Whether its sum is still to be collected, and no later charge has been made for it."""
        bill_id, issues = refunded.instalment.bill_id, self.issues(refunded.instalment)
        replaced = issues[-1].issue != refunded.issue or any(issue.status == "paid" for issue in issues)
        return not (replaced or self.suspension(bill_id) or self.is_undone(bill_id))

    def is_undone(self, bill_id: str) -> bool:
        with reading(self._engine) as db:
            return db.scalar(self._undone_at(bill_id)) is not None

    @contextmanager
    def holding(self, reference: str) -> Iterator[Issue]:
        """The charge, for one worker at a time.

        A lease, not a transaction: one that stayed open while Asaas answers would stop all of SQLite.
        """
        held_until, give_up = t.charges.c.held_until, time.monotonic() + _WAIT_SECONDS
        while True:
            now = time.time_ns()
            if self._change(reference, held_until < now, held_until=now + _HOLD_NANOSECONDS):
                break
            if time.monotonic() > give_up:
                raise ChargeBusy(f"Charge {reference} is in another worker's hands. Try again.")
            time.sleep(0.02)
        try:
            yield _issue(self._rows(t.charges, t.charges.c.reference == reference)[0])
        finally:
            self._change(reference, held_until == now + _HOLD_NANOSECONDS, held_until=0)

    def attach(self, reference: str, asaas_id: str) -> bool:
        """False if the reference was withdrawn, or stands for another charge, by now."""
        columns = t.charges.c
        free = (columns.asaas_id.is_(None) & (columns.status == "open")) | (columns.asaas_id == asaas_id)
        return self._change(reference, free, asaas_id=asaas_id)

    def note_expiry(self, reference: str, code_expires: date) -> None:
        self._change(reference, sa.true(), code_expires=code_expires)

    def mark_withdrawn(self, reference: str) -> None:
        self._change(reference, t.charges.c.status == "open", status="withdrawn")

    def mark_refunded(self, reference: str) -> None:
        """Its instalment is owed again, even if it had been credited."""
        self._change(reference, sa.true(), status="withdrawn")

    def mark_paid(self, reference: str) -> None:
        self._change(reference, sa.true(), status="paid")

    def _undone_at(self, bill_id: str) -> sa.Select[Any]:
        return sa.select(t.agreements.c.undone_at).where(
            self._mine(t.agreements), t.agreements.c.id == bill_id
        )

    def _change(self, reference: str, condition: sa.ColumnElement[bool], **values: object) -> bool:
        this_charge = self._mine(t.charges) & (t.charges.c.reference == reference)
        change = t.charges.update().where(this_charge, condition)
        with self._engine.begin() as db:
            return db.execute(change.values(**values)).rowcount == 1


def unwanted(engine: sa.Engine, tenant_id: str | None = None) -> list[tuple[str, Issue]]:
    """The open charges of suspended agreements, each with its tenant."""
    charges, tickets = t.charges.c, t.tickets.c
    its_ticket = (tickets.tenant_id == charges.tenant_id) & (tickets.id == SUSPENSION + charges.bill_id)
    query = t.charges.select().join(t.tickets, its_ticket)
    query = query.where(charges.status == "open", tickets.status != "closed")
    with reading(engine) as db:
        rows = db.execute(query.where(charges.tenant_id == tenant_id) if tenant_id else query).all()
    return [(row.tenant_id, _issue(row)) for row in rows]


def _issue(row: sa.Row[Any]) -> Issue:
    instalment = Instalment(row.bill_id, row.payer_id, row.number, row.cents)
    return Issue(
        instalment, row.issue, row.status, row.asaas_id, ConversationKey(*row.conversation), row.code_expires
    )
