"""Writes an import to one contractor's records. Running it again, even after a crash, adds nothing twice."""

import hashlib
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache
from typing import Any, TypeVar
from uuid import uuid4

import sqlalchemy as sa

from debt_assistant.ingestion.batch import Debt, Progress, Settled
from debt_assistant.ingestion.matching import FILE, Entry, pair
from debt_assistant.records import tables as t
from debt_assistant.records.charges import Charges
from debt_assistant.records.repository import Records
from turnout.database import reading

_T = TypeVar("_T")
_BATCH = 2_000
_FIELDS = ("debtor_id", "cents", "due", "source", "reference")


@dataclass(frozen=True)
class Loaded:
    """`closed` debts are no longer collected. `disputed` ones were settled at the source while under an
    unpaid agreement: it is suspended, and a ticket asks a person to look."""

    added: int
    updated: int
    unchanged: int
    closed: int = 0
    disputed: int = 0
    presumed: int = field(default=0, compare=False)
    """Of all those, the rows that were taken for a debt of another amount, by its debtor and due date."""


def load(
    records: Records,
    tenant_id: str,
    source: str,
    debts: Sequence[Debt],
    progress: Progress | None = None,
    *,
    settled: Sequence[Settled] = (),
    unread: Sequence[str] = (),
) -> Loaded:
    """Add new debts, update known ones and close those in `settled` (pass a file's `batch.settled`).

    For any source but "file", `debts` is everything that is open there: its other debts are closed,
    except those whose reference is in `unread`. A debt under an agreement never changes.
    After any is `disputed`, call `billing.withdraw_unwanted`.
    """
    writer = _Writer(records.engine, tenant_id)
    ids = writer.save_debtors(debts)
    rows = [
        Entry(ids[d.document], d.amount_cents, d.due_date, source, d.reference, False, face=d.face_cents)
        for d in debts
    ]
    rows += [
        Entry(ids[d.document], d.amount_cents, d.due_date, source, d.reference, True, paused=d.paused)
        for d in settled
        if d.document in ids
    ]

    stored = writer.stored()
    presumed = pair(rows, stored, source)

    new = [row for row in rows if not row.twin and not row.settled]
    changed = [row for row in rows if _changes_its_debt(row)]
    still_open = set(unread)
    gone = [debt for debt in stored if _is_gone(debt, source) and debt.reference not in still_open]
    _assign_ids(new, {debt.id for debt in stored})
    new.sort(key=lambda row: row.id)  # so that Postgres cannot deadlock, and a batch rewrites few pages

    # Conversations make and undo agreements meanwhile, so what `stored` says of them is not trusted here.
    closed = sum(map(writer.close, _batches(gone)))
    disputed = writer.dispute(gone, source)
    closed += sum(map(writer.close, _batches(gone)))
    writer.forget_reports({debt.id for debt in stored if debt.twin and not debt.twin.settled})
    writer.make_final([debt for debt in stored if debt.paused and debt.twin and _is_final(debt.twin)])
    done = unchanged = len(debts) - len(new) - len(changed)
    for write, entries in (writer.update, changed), (writer.add, new):
        for batch in _batches(entries):
            write(batch)
            done += len(batch)
            if progress:
                progress(done)
    return Loaded(len(new), len(changed), unchanged, closed, disputed, presumed)


def _changes_its_debt(row: Entry) -> bool:
    debt = row.twin
    if debt is None or row.settled or debt.agreement_id:
        return False
    if row.source == FILE:  # which may be an old one: it neither reopens a paid debt nor overrules an ERP
        if debt.paused:
            return True
        news = row.cents != debt.cents or row.reference not in (None, debt.reference)
        return news and debt.source == FILE and not debt.settled
    return not debt.paused and (debt.settled or _values(row) != _values(debt))  # a person's word stands


def _is_gone(debt: Entry, source: str) -> bool:
    if debt.settled:
        return False
    return debt.twin.settled if debt.twin else (source != FILE and debt.source == source)


def _is_final(row: Entry) -> bool:
    return row.settled and not row.paused


def _assign_ids(new: Sequence[Entry], taken: set[str]) -> None:
    """Derive ids from content, so that two workers importing one file write the same rows."""
    copies: Counter[str] = Counter()
    for row in new:
        digest = hashlib.sha256(repr(_values(row)).encode()).hexdigest()[:24]
        while not row.id or row.id in taken:
            copies[digest] += 1
            row.id = f"{digest}-{copies[digest]}"


def _values(entry: Entry) -> dict[str, object]:
    return {name: getattr(entry, name) for name in _FIELDS}


def _batches(items: Sequence[_T]) -> Iterator[Sequence[_T]]:
    for start in range(0, len(items), _BATCH):
        if start:
            time.sleep(0.02)  # SQLite has no queue: a conversation that waits to write needs a gap.
        yield items[start : start + _BATCH]


class _Writer(Charges):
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
        for batch in _batches(news):
            rows = [
                {"id": next(ids), "name": d.name, "document": d.document, "phone": d.phone} for d in batch
            ]
            with self._engine.begin() as db:
                db.execute(upsert, rows)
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
        rows = [{"id": entry.id, **_values(entry)} for entry in entries]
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
            db.execute(upsert, [{"id": debt_id, **_values(entry)} for debt_id, entry in twins])

    def close(self, debts: Sequence[Entry]) -> int:
        free = self._delete(t.debts, [debt.id for debt in debts]).where(t.debts.c.agreement_id.is_(None))
        paused = {debt.id for debt in debts if debt.twin and debt.twin.paused}
        with self._engine.begin() as db:
            moved = db.execute(free.returning(*t.debts.c[("id", *_FIELDS)])).mappings()
            if rows := [{**row, "paused": row["id"] in paused} for row in moved]:
                db.execute(self._insert(t.settled_debts).on_conflict_do_nothing(), rows)
        return len(rows)

    def dispute(self, debts: Sequence[Entry], source: str) -> int:
        """Count those whose agreement is suspended. One that a person ended is undone if nothing was paid."""
        now, disputed, paid_here = datetime.now(UTC), 0, self.paid_up_agreements()
        agreed = {row.id: row for row in self._rows(t.debts, t.debts.c.agreement_id.is_not(None))}
        for debt in debts:
            row = agreed.get(debt.id)
            if row is None or row.agreement_id in paid_here:
                continue
            report = "paused" if debt.twin and debt.twin.paused else "closed"
            self.suspend(row.agreement_id, debt.debtor_id, source, now, news=report != row.reported)
            self._set_report(debt.id, report)
            suspension = self.suspension(row.agreement_id)
            disputed += suspension == "open"
            if suspension == "stopped":
                self.undo_agreement(row.agreement_id, now)
        return disputed

    def forget_reports(self, listed_as_open: set[str]) -> None:
        for row in self._rows(t.debts, t.debts.c.reported.is_not(None)):
            if row.id in listed_as_open:
                self._set_report(row.id, None)

    def make_final(self, paused: Sequence[Entry]) -> None:
        for batch in _batches(paused):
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
