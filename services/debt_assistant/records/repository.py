"""Business records in SQLite or Postgres. All reading and writing goes through one contractor's `Ledger`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from itertools import count
from pathlib import Path
from typing import Any, Literal

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from debt_assistant.records import tables as t
from debt_assistant.records.values import Account, CodeUse, Hold, Owed, Status, Terms, Ticket
from turnout.database import dialect_insert, migrate, open_database, reading

_UNDONE = t.agreements.c.undone_at.is_not(None)
# With an agreement's id, it names the ticket that suspends it. Closing that resumes it, and stopping ends it.
SUSPENSION = "settled-"


class DebtsAlreadyAgreed(Exception):
    """Another conversation closed an agreement on these debts first."""


class Records:
    """The database, brought to the latest revision when opened."""

    def __init__(self, url: str) -> None:
        self.url = url
        self.engine = open_database(url)
        migrate(self.engine, Path(__file__).with_name("revisions"), "debt_schema_version")

    def of(self, tenant_id: str) -> "Ledger":
        return Ledger(self.engine, tenant_id)

    def close(self) -> None:
        self.engine.dispose()


@dataclass(frozen=True)
class Ledger:
    """One contractor's records. A write that is repeated with the same id changes nothing."""

    _engine: sa.Engine
    _tenant_id: str

    def add_contractor(self, name: str) -> None:
        self._add(t.contractors, name=name)

    def contractor(self) -> sa.Row[Any] | None:
        return next(iter(self._rows(t.contractors)), None)

    def creditor(self) -> str:
        contractor = self.contractor()
        return str(contractor.name) if contractor else self._tenant_id

    def is_known(self) -> bool:
        with reading(self._engine) as db:
            has_debtors = db.scalar(sa.select(sa.exists().where(self._mine(t.debtors))))
        return bool(has_debtors or self.contractor())

    def max_discount(self) -> int | None:
        return next((row.max_discount for row in self._rows(t.policies)), None)

    def set_max_discount(self, percent: int) -> None:
        limit = {"max_discount": percent}
        row = self._insert(t.policies, **limit)
        with self._engine.begin() as db:
            db.execute(row.on_conflict_do_update(index_elements=t.policies.primary_key, set_=limit))

    def add_debtor(self, debtor_id: str, *, name: str, document: str, phone: str | None) -> None:
        self._add(t.debtors, id=debtor_id, name=name, document=document, phone=phone)

    def add_debt(self, debt_id: str, debtor_id: str, *, cents: int, due: date) -> None:
        self._add(t.debts, id=debt_id, debtor_id=debtor_id, cents=cents, due=due)

    def find_debtor(self, by: Literal["document", "phone"], value: str) -> str | None:
        """The debtor's id. A phone that several debtors share identifies none of them."""
        rows = self._rows(t.debtors, t.debtors.c[by] == value)
        return rows[0].id if len(rows) == 1 else None

    def debtor(self, debtor_id: str) -> sa.Row[Any] | None:
        return next(iter(self._rows(t.debtors, t.debtors.c.id == debtor_id)), None)

    def account(self, debtor_id: str, today: date) -> Account:
        debtor = self.debtor(debtor_id)
        free = self._rows(t.debts, t.debts.c.debtor_id == debtor_id, t.debts.c.agreement_id.is_(None))
        debts = [debt for debt in free if debt.due <= today]
        unpaid = self.open_agreement(debtor_id)
        return Account(
            name=debtor.name if debtor else "",
            creditor=self.creditor(),
            debt_ids=sorted(debt.id for debt in debts),
            balance_cents=sum(debt.cents for debt in debts),
            # The newest debt counts, so that one old debt does not earn its discount for all the others.
            days_overdue=min(((today - debt.due).days for debt in debts), default=0),
            agreement=Terms(unpaid.total_cents, unpaid.instalments) if unpaid else None,
            undone=len(self._rows(t.agreements, t.agreements.c.debtor_id == debtor_id, _UNDONE)),
            upcoming_cents=sum(debt.cents for debt in free if debt.due > today),
            suspended=bool(unpaid and self.suspension(unpaid.id)),
            max_discount=self.max_discount(),
        )

    def debts(self, debtor_id: str, agreement_id: str | None) -> list[Owed]:
        """Those under this agreement, or under none, oldest first."""
        rows = self._rows(t.debts, t.debts.c.debtor_id == debtor_id, t.debts.c.agreement_id == agreement_id)
        return [Owed(row.cents, row.due, row.reference) for row in sorted(rows, key=lambda r: (r.due, r.id))]

    def code_use(self, debtor_id: str, since: datetime) -> CodeUse:
        kinds = [row.kind for row in self._rows(t.code_events, _recent_codes(debtor_id, since))]
        return CodeUse(sent=kinds.count("sent"), wrong=kinds.count("wrong"))

    def count_code_event(
        self,
        event: str,
        debtor_id: str,
        kind: Literal["sent", "wrong"],
        *,
        at: datetime,
        since: datetime,
        limit: int,
    ) -> int:
        """This event's number among the debtor's recent ones of its kind. Past `limit` it is not added.

        Counting and adding are one step, so simultaneous sessions never get the same number.
        """
        events = t.code_events.c
        others = sa.select(sa.func.count()).where(
            self._mine(t.code_events),
            _recent_codes(debtor_id, since),
            events.kind == kind,
            events.id != event,
        )
        row = self._insert(t.code_events, id=event, debtor_id=debtor_id, kind=kind, at=at.astimezone(UTC))
        with self._engine.begin() as db:  # which on SQLite takes the write lock
            if self._engine.name == "postgresql":
                # Not a row lock: a document that is not on record is counted too, and has no row.
                names = sa.func.hashtext(self._tenant_id), sa.func.hashtext(debtor_id)
                db.execute(sa.select(sa.func.pg_advisory_xact_lock(*names)))
            number = db.execute(others).scalar_one() + 1
            if number <= limit:
                db.execute(row.on_conflict_do_nothing())
        return number

    def clear_code_events(self, debtor_id: str) -> None:
        with self._engine.begin() as db:
            mine = self._mine(t.code_events) & (t.code_events.c.debtor_id == debtor_id)
            db.execute(t.code_events.delete().where(mine))

    def facts(self, debtor_id: str) -> dict[str, str]:
        return {row.topic: row.fact for row in self._rows(t.facts, t.facts.c.debtor_id == debtor_id)}

    def set_facts(self, debtor_id: str, facts: Mapping[str, str]) -> None:
        with self._engine.begin() as db:
            for topic, fact in sorted(facts.items()):
                row = self._insert(t.facts, debtor_id=debtor_id, topic=topic, fact=fact)
                db.execute(row.on_conflict_do_update(index_elements=t.facts.primary_key, set_={"fact": fact}))

    def agreements(self, debtor_id: str) -> list[Terms]:
        return [Terms(row.total_cents, row.instalments) for row in self.agreement_rows(debtor_id)]

    def agreement_rows(self, debtor_id: str) -> list[sa.Row[Any]]:
        """Those that stand, oldest first."""
        rows = self._rows(t.agreements, t.agreements.c.debtor_id == debtor_id, ~_UNDONE)
        return sorted(rows, key=lambda row: (row.at, row.id))

    def open_agreement(self, debtor_id: str) -> sa.Row[Any] | None:
        """The oldest that has an instalment left to pay, and that no person has ended."""
        unpaid = (r for r in self.agreement_rows(debtor_id) if self.instalments_paid(r.id) < r.instalments)
        return next((row for row in unpaid if self.suspension(row.id) != "stopped"), None)

    def suspend(self, agreement_id: str, debtor_id: str, source: str, at: datetime, *, news: bool) -> None:
        """Charge nothing for it until a person has looked. Once they have resumed it, only `news` does."""
        ticket_id, at = SUSPENSION + agreement_id, at.astimezone(UTC)
        self.add_ticket(ticket_id, Ticket(debtor_id, f"import:{source}", "settled_under_agreement"), at)
        if news:
            resumed = self._mine(t.tickets), t.tickets.c.id == ticket_id, t.tickets.c.status == "closed"
            reopened = {"status": "open", "at": at, "announce_at": at, "closed_at": None}
            with self._engine.begin() as db:
                db.execute(t.tickets.update().where(*resumed).values(reopened))

    def suspension(self, agreement_id: str) -> Status | None:
        unclosed = t.tickets.c.id == SUSPENSION + agreement_id, t.tickets.c.status != "closed"
        return next((row.status for row in self._rows(t.tickets, *unclosed)), None)

    def instalments_paid(self, bill_id: str) -> int:
        """Up to the first that is owed: a refund can leave a gap."""
        rows = self._rows(t.charges, t.charges.c.bill_id == bill_id, t.charges.c.status == "paid")
        paid = {row.number for row in rows}
        return next(number for number in count() if number + 1 not in paid)

    def paid_up_agreements(self) -> set[str]:
        agreements, charges = t.agreements.c, t.charges.c
        paid = sa.select(sa.func.count(charges.number.distinct())).where(
            self._mine(t.charges), charges.bill_id == agreements.id, charges.status == "paid"
        )
        return {row.id for row in self._rows(t.agreements, agreements.instalments <= paid.scalar_subquery())}

    def add_agreement(
        self, agreement_id: str, debtor_id: str, debt_ids: Sequence[str], terms: Terms, at: datetime
    ) -> None:
        """Cover all of `debt_ids` or, if another agreement has any of them, raise and change nothing."""
        debts = t.debts.c
        free = debts.agreement_id.is_(None) | (debts.agreement_id == agreement_id)
        named = (debts.debtor_id == debtor_id) & debts.id.in_(debt_ids)
        cover = t.debts.update().where(self._mine(t.debts), named, free)
        row = self._insert(
            t.agreements, id=agreement_id, debtor_id=debtor_id, at=at.astimezone(UTC), **vars(terms)
        )
        with self._engine.begin() as db:
            if db.execute(cover.values(agreement_id=agreement_id)).rowcount != len(debt_ids):
                raise DebtsAlreadyAgreed("These debts are in another agreement. Review it with the debtor.")
            db.execute(row.on_conflict_do_nothing())

    def tickets(self) -> list[Ticket]:
        rows = sorted(self._rows(t.tickets), key=lambda row: row.at)
        return [Ticket(row.debtor_id, row.conversation, row.reason) for row in rows]

    def add_ticket(self, ticket_id: str, ticket: Ticket, at: datetime) -> None:
        at = at.astimezone(UTC)
        self._add(t.tickets, id=ticket_id, at=at, announce_at=at, **vars(ticket))

    def holds(self, conversation: str) -> list[Hold]:
        rows = sorted(self._rows(t.tickets, t.tickets.c.conversation == conversation), key=lambda row: row.at)
        return [Hold(row.reason, in_utc(row.at), row.status) for row in rows]

    def _mine(self, table: sa.Table) -> sa.ColumnElement[bool]:
        return table.c.tenant_id == self._tenant_id

    def _rows(self, table: sa.Table, *conditions: sa.ColumnElement[bool]) -> Sequence[sa.Row[Any]]:
        with reading(self._engine) as db:
            return db.execute(table.select().where(self._mine(table), *conditions)).all()

    def _insert(self, table: sa.Table, **values: object) -> postgresql.Insert | sqlite.Insert:
        insert = dialect_insert(self._engine, table)
        return insert.values(tenant_id=self._tenant_id, **values)

    def _add(self, table: sa.Table, **values: object) -> None:
        with self._engine.begin() as db:
            db.execute(self._insert(table, **values).on_conflict_do_nothing())


def in_utc(moment: datetime) -> datetime:
    """SQLite drops the zone, and Postgres answers in the session's."""
    return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)


def _recent_codes(debtor_id: str, since: datetime) -> sa.ColumnElement[bool]:
    return (t.code_events.c.debtor_id == debtor_id) & (t.code_events.c.at > since.astimezone(UTC))
