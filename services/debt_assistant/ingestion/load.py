"""Writes an import to one contractor's records. Running it again, even after a crash, adds nothing twice."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date

from debt_assistant.ingestion.batch import Batch, Debt, Progress, Settled
from debt_assistant.ingestion.matching import FILE, Entry, pair
from debt_assistant.ingestion.writer import Writer, batches, values_of
from debt_assistant.records.repository import Records


@dataclass(frozen=True)
class Loaded:
    """`closed` debts are no longer collected. `disputed` ones were settled or lowered at the source
    while under an unpaid agreement: it is suspended, and a ticket asks a person to look."""

    added: int
    updated: int
    unchanged: int
    closed: int = 0
    disputed: int = 0
    presumed: int = field(default=0, compare=False)
    """Of all those, the rows that were taken for a debt of another amount, by its debtor and due date."""


@dataclass(frozen=True)
class Forecast:
    """`agreed` debts would be disputed. `added_to` debtors get a new debt beside one that is left out."""

    closed: int
    agreed: int
    added_to: int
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
    gone = _gone(stored, source, set(unread))
    _assign_ids(new, {debt.id for debt in stored})
    new.sort(key=lambda row: row.id)  # so that Postgres cannot deadlock, and a batch rewrites few pages

    # Conversations make and undo agreements meanwhile, so what `stored` says of them is not trusted here.
    closed = sum(map(writer.close, batches(gone)))
    disputed = writer.dispute(_reports(writer, stored, gone), source)
    closed += sum(map(writer.close, batches(gone)))  # those whose agreement has been undone since
    agreed = writer.agreed_debts()
    for debt in stored:
        debt.agreement_id = agreed[debt.id].agreement_id if debt.id in agreed else None
    changed = [row for row in rows if _changes_its_debt(row)]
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
    gone = _gone(stored, source, set(batch.unread))
    with_new_debts = {row.debtor_id for row in rows if not (row.twin or row.settled)}
    unlisted = [debt for debt in stored if not (debt.twin or debt.settled or _is_gone(debt, source))]
    repriced = [
        (row.twin.cents, row.cents, row.due)
        for row in rows
        if row.twin and row.twin.cents != row.cents and _changes_its_debt(row)
    ]
    return Forecast(
        closed=sum(not debt.agreement_id for debt in gone),
        agreed=sum(map(bool, _reports(writer, stored, gone).values())),
        added_to=len(with_new_debts & {debt.debtor_id for debt in unlisted if not debt.agreement_id}),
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


def _reports(writer: Writer, stored: Sequence[Entry], gone: Sequence[Entry]) -> dict[str, str | None]:
    """By a debt's id, what the import says against its unpaid agreement: None if it says nothing."""
    agreed, paid_here, closing = writer.agreed_debts(), writer.paid_up_agreements(), set(gone)
    covered: dict[str, list[Entry]] = defaultdict(list)
    for debt in stored:
        if debt.id in agreed and agreed[debt.id].agreement_id not in paid_here:
            covered[agreed[debt.id].agreement_id].append(debt)
    reports: dict[str, str | None] = {}
    for agreement_id, debts in covered.items():
        listed = {debt: debt.twin.cents for debt in debts if debt.twin and not debt.twin.settled}
        lowered = [debt for debt, cents in listed.items() if cents < debt.cents]
        # An instalment that was paid here lowers both sides, and so is no news.
        balance = sum(listed.get(debt, debt.cents) for debt in debts)
        excess = writer.left_to_pay(agreement_id) - balance if lowered else 0
        for debt in debts:
            if debt in closing:
                reports[debt.id] = "paused" if debt.twin and debt.twin.paused else "closed"
            elif debt in listed:
                reports[debt.id] = f"lowered: {excess}" if debt in lowered and excess > 0 else None
    return reports


def _changes_its_debt(row: Entry) -> bool:
    debt = row.twin
    if debt is None or row.settled or debt.agreement_id:
        return False
    if row.source == FILE:  # which may be an old one: it neither reopens a paid debt nor overrules an ERP
        if debt.paused:
            return True
        news = row.cents != debt.cents or row.reference not in (None, debt.reference)
        return news and debt.source in (FILE, None) and not debt.settled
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
