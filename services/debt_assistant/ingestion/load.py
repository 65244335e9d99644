"""Writes an import to one contractor's records. Running it again, even after a crash, adds nothing twice."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date

from debt_assistant.ingestion.batch import Batch, Debt, Progress, Settled
from debt_assistant.ingestion.matching import FILE, Entry, pair
from debt_assistant.ingestion.writer import Writer, batches, values_of
from debt_assistant.records.repository import Records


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


@dataclass(frozen=True)
class Forecast:
    """`agreed` debts would be closed, but for an unpaid agreement."""

    closed: int
    agreed: int
    repriced: list[tuple[int, int, date]]
    """Each amount on record, its replacement and its due date, the largest change first."""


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
    writer = Writer(records.engine, tenant_id)
    rows = _entries(writer.save_debtors(debts), source, debts, settled)
    stored = writer.stored()
    presumed = pair(rows, stored, source)

    new = [row for row in rows if not row.twin and not row.settled]
    changed = [row for row in rows if _changes_its_debt(row)]
    gone = _gone(stored, source, set(unread))
    _assign_ids(new, {debt.id for debt in stored})
    new.sort(key=lambda row: row.id)  # so that Postgres cannot deadlock, and a batch rewrites few pages

    # Conversations make and undo agreements meanwhile, so what `stored` says of them is not trusted here.
    closed = sum(map(writer.close, batches(gone)))
    disputed = writer.dispute(gone, source)
    closed += sum(map(writer.close, batches(gone)))
    writer.forget_reports({debt.id for debt in stored if debt.twin and not debt.twin.settled})
    writer.make_final([debt for debt in stored if debt.paused and debt.twin and _is_final(debt.twin)])
    done = unchanged = len(debts) - len(new) - len(changed)
    for write, entries in (writer.update, changed), (writer.add, new):
        for batch in batches(entries):
            write(batch)
            done += len(batch)
            if progress:
                progress(done)
    return Loaded(len(new), len(changed), unchanged, closed, disputed, presumed)


def foresee(records: Records, tenant_id: str, source: str, batch: Batch) -> Forecast:
    """What `load` would do to the debts on record now. Nothing is written."""
    writer = Writer(records.engine, tenant_id)
    rows, stored = _entries(writer.debtor_ids(), source, batch.debts, batch.settled), writer.stored()
    pair(rows, stored, source)
    gone, paid_here = _gone(stored, source, set(batch.unread)), writer.paid_up_agreements()
    repriced = [
        (row.twin.cents, row.cents, row.due)
        for row in rows
        if row.twin and row.twin.cents != row.cents and _changes_its_debt(row)
    ]
    return Forecast(
        closed=sum(not debt.agreement_id for debt in gone),
        agreed=sum(debt.agreement_id not in paid_here for debt in gone if debt.agreement_id),
        repriced=sorted(repriced, key=lambda change: -abs(change[0] - change[1])),
    )


def _entries(
    ids: dict[str, str], source: str, debts: Sequence[Debt], settled: Sequence[Settled]
) -> list[Entry]:
    """The rows of the debtors in `ids`, open ones first."""
    rows = [
        Entry(ids[d.document], d.amount_cents, d.due_date, source, d.reference, False, face=d.face_cents)
        for d in debts
        if d.document in ids
    ]
    return rows + [
        Entry(ids[d.document], d.amount_cents, d.due_date, source, d.reference, True, paused=d.paused)
        for d in settled
        if d.document in ids
    ]


def _gone(stored: Sequence[Entry], source: str, still_open: set[str]) -> list[Entry]:
    return [debt for debt in stored if _is_gone(debt, source) and debt.reference not in still_open]


def _changes_its_debt(row: Entry) -> bool:
    debt = row.twin
    if debt is None or row.settled or debt.agreement_id:
        return False
    if row.source == FILE:  # which may be an old one: it neither reopens a paid debt nor overrules an ERP
        if debt.paused:
            return True
        news = row.cents != debt.cents or row.reference not in (None, debt.reference)
        return news and debt.source == FILE and not debt.settled
    return not debt.paused and (debt.settled or values_of(row) != values_of(debt))  # a person's word stands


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
        digest = hashlib.sha256(repr(values_of(row)).encode()).hexdigest()[:24]
        while not row.id or row.id in taken:
            copies[digest] += 1
            row.id = f"{digest}-{copies[digest]}"
