"""An import's reads and writes of one contractor's debts."""

import time
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from functools import cache
from typing import Any, TypeVar
from uuid import uuid4

import sqlalchemy as sa

from debt_assistant.ingestion.batch import Debt
from debt_assistant.ingestion.matching import Entry
from debt_assistant.records import tables as t
from debt_assistant.records.charges import Charges
from turnout.database import reading

_T = TypeVar("_T")
_BATCH = 2_000
_FIELDS = ("debtor_id", "cents", "due", "source", "reference")


def values_of(entry: Entry) -> dict[str, object]:
    return {name: getattr(entry, name) for name in _FIELDS}


def batches(items: Sequence[_T]) -> Iterator[Sequence[_T]]:
    for start in range(0, len(items), _BATCH):
        if start:
            time.sleep(0.02)  # SQLite has no queue: a conversation that waits to write needs a gap.
        yield items[start : start + _BATCH]


class Writer(Charges):
    """Each write is one short transaction."""

    def save_debtors(self, debts: Sequence[Debt]) -> dict[str, str]:
        """Every debtor's id by document. A phone is replaced only when the import has others and not it."""
        phones = dict(self._select(t.debtors, "document", "phone"))
        listed: dict[str, Debt] = {}
        for debt in debts:
            best = listed.setdefault(debt.document, debt)
            if debt.phone and (not best.phone or debt.phone == phones.get(debt.document)):
                listed[debt.document] = debt
        news = [
            debt
            for document, debt in sorted(listed.items())  # One order, so that Postgres cannot deadlock.
            if document not in phones or debt.phone not in (None, phones[document])
        ]
        insert = self._insert(t.debtors)
        phone = sa.func.coalesce(insert.excluded.phone, t.debtors.c.phone)
        upsert = insert.on_conflict_do_update(index_elements=["tenant_id", "document"], set_={"phone": phone})
        ids = iter(sorted(uuid4().hex for _ in news))  # in key order too
        for batch in batches(news):
            rows = [
                {"id": next(ids), "name": d.name, "document": d.document, "phone": d.phone} for d in batch
            ]
            with self._engine.begin() as db:
                db.execute(upsert, rows)
        return self.debtor_ids()

    def debtor_ids(self) -> dict[str, str]:
        return dict(self._select(t.debtors, "document", "id"))

    def stored(self) -> list[Entry]:
        """The open debts, then the settled ones."""
        shared = cache(lambda value: value)  # one object for each date and source, not one for each debt
        return [
            Entry(debtor_id, cents, shared(due), shared(source), reference, settled, debt_id, **{more: value})
            for table, settled, more in ((t.debts, False, "agreement_id"), (t.settled_debts, True, "paused"))
            for debtor_id, cents, due, source, reference, debt_id, value in self._select(
                table, *_FIELDS, "id", more
            )
        ]

    def add(self, entries: Sequence[Entry]) -> None:
        rows = [{"id": entry.id, **values_of(entry)} for entry in entries]
        with self._engine.begin() as db:
            db.execute(self._insert(t.debts).on_conflict_do_nothing(), rows)

    def update(self, entries: Sequence[Entry]) -> None:
        """Give each entry's twin its values, reopening it if it was settled."""
        twins = sorted(((entry.twin.id, entry) for entry in entries if entry.twin), key=lambda twin: twin[0])
        insert = self._insert(t.debts)
        upsert = insert.on_conflict_do_update(
            index_elements=t.debts.primary_key,
            set_={name: insert.excluded[name] for name in _FIELDS},
            where=t.debts.c.agreement_id.is_(None),
        )
        with self._engine.begin() as db:
            db.execute(self._delete(t.settled_debts, [debt_id for debt_id, _ in twins]))
            db.execute(upsert, [{"id": debt_id, **values_of(entry)} for debt_id, entry in twins])

    def close(self, debts: Sequence[Entry]) -> int:
        free = self._delete(t.debts, [debt.id for debt in debts]).where(t.debts.c.agreement_id.is_(None))
        paused = {debt.id for debt in debts if debt.twin and debt.twin.paused}
        with self._engine.begin() as db:
            moved = db.execute(free.returning(*t.debts.c[("id", *_FIELDS)])).mappings()
            if rows := [{**row, "paused": row["id"] in paused} for row in moved]:
                db.execute(self._insert(t.settled_debts).on_conflict_do_nothing(), rows)
        return len(rows)

    def agreed_debts(self) -> dict[str, sa.Row[Any]]:
        return {row.id: row for row in self._rows(t.debts, t.debts.c.agreement_id.is_not(None))}

    def left_to_pay(self, agreement_id: str) -> int:
        [agreement] = self._rows(t.agreements, t.agreements.c.id == agreement_id)
        paid = self._rows(t.charges, t.charges.c.bill_id == agreement_id, t.charges.c.status == "paid")
        return int(agreement.total_cents - sum(charge.cents for charge in paid))

    def dispute(self, reports: Mapping[str, str | None], source: str) -> int:
        """Count the debts that suspend an agreement. One that a person ended is undone if nothing is paid."""
        now, disputed = datetime.now(UTC), 0
        for debt in self.agreed_debts().values():
            report = reports.get(debt.id)
            news = debt.id in reports and report != debt.reported
            if report:
                self.suspend(debt.agreement_id, debt.debtor_id, source, now, news=news)
                suspension = self.suspension(debt.agreement_id)
                disputed += suspension == "open"
                if suspension == "stopped":
                    self.undo_agreement(debt.agreement_id, now)
            if news:
                self._set_report(debt.id, report)
        return disputed

    def make_final(self, paused: Sequence[Entry]) -> None:
        for batch in batches(paused):
            named = self._mine(t.settled_debts), t.settled_debts.c.id.in_([debt.id for debt in batch])
            with self._engine.begin() as db:
                db.execute(t.settled_debts.update().where(*named).values(paused=False))

    def _set_report(self, debt_id: str, report: str | None) -> None:
        with self._engine.begin() as db:
            db.execute(
                t.debts.update().where(self._mine(t.debts), t.debts.c.id == debt_id).values(reported=report)
            )

    def _select(self, table: sa.Table, *columns: str) -> Iterator[tuple[Any, ...]]:
        with reading(self._engine) as db:
            query = sa.select(*table.c[columns]).where(self._mine(table))
            yield from map(tuple, db.execute(query))

    def _delete(self, table: sa.Table, ids: Sequence[str]) -> sa.Delete:
        return table.delete().where(self._mine(table), table.c.id.in_(ids))
