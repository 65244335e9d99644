"""Pairs the rows of an import with the debts on record, so that no debt is recorded twice."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from operator import attrgetter

FILE = "file"


@dataclass(slots=True, eq=False)
class Entry:
    """A debt on record or a row of an import. `pair` sets `twin` on both."""

    debtor_id: str
    cents: int
    due: date
    source: str | None
    reference: str | None
    settled: bool
    id: str = ""
    agreement_id: str | None = None
    paused: bool = False
    face: int = 0
    twin: "Entry | None" = None


_Key = Callable[[Entry], Hashable | None]
_cents = attrgetter("cents")


def pair(rows: Sequence[Entry], stored: Sequence[Entry], source: str) -> int:
    """Give each row at most one stored debt, surest evidence first, and count the pairs that are presumed.

    Open rows and open debts come first in their lists, so they find each other before settled ones do.
    """

    def exact(entry: Entry) -> Hashable:
        return entry.source, entry.reference, entry.debtor_id, entry.due, entry.cents

    def named(entry: Entry) -> Hashable | None:
        # An ERP's id names one debt. A file's may be a contract, whose instalments differ by date.
        due = entry.due if source == FILE else None
        return (entry.source, entry.reference, entry.debtor_id, due) if entry.reference else None

    def unnamed(entry: Entry) -> Hashable | None:
        # Another source's reference says nothing about this one's.
        return None if entry.reference and entry.source == source else _likeness(entry)

    def unnamed_day(entry: Entry) -> Hashable | None:
        return _day(entry) if unnamed(entry) else None

    for row_key, stored_key in (exact, exact), (named, named), (_likeness, unnamed), (unnamed, _likeness):
        for row, candidates in _candidates(rows, stored, row_key, stored_key):
            _join(row, candidates.pop())
    # A part-paid row is a debt of that day which was worth more than its balance, and at most its face value.
    for row, candidates in _candidates([row for row in rows if row.face > row.cents], stored, _day, _day):
        fitting = [d for d in candidates if row.cents < d.cents <= row.face and not _named_apart(row, d)]
        if fitting:
            _join(row, debt := max(fitting, key=lambda debt: debt.cents))
            candidates.remove(debt)
    # Interest and part payments change an amount. Only references can show that it is another debt.
    presumed = sum(
        _pair_by_nearest_amount(some, [debt for debt in stored if debt.settled is settled], _fits, *keys)
        for settled in (False, True)
        for some in (rows, [row for row in rows if not row.settled])  # a paid row may have been nearer
        for keys in ((_day, unnamed_day), (unnamed_day, _day))
    )
    # A paid row no longer shows the balance that was imported. The day's only debt, if no larger, is the one.
    paid = [row for row in rows if row.settled]
    for row, candidates in _candidates(paid, stored, _day, _day):
        debt = candidates[-1]
        if len(candidates) == 1 and not _named_apart(row, debt) and not 0 < row.cents < debt.cents:
            _join(row, candidates.pop())
    # What is left may be a debt that was paid at a discount, or without its interest. It is only paused.
    unpaired = [row for row in paid if row.twin is None]
    for keys in (_day, unnamed_day), (unnamed_day, _day):
        presumed += _pair_by_nearest_amount(unpaired, stored, _may_fit, *keys)
    for row in unpaired:
        row.paused = True
    return presumed


def _fits(row: Entry, debt: Entry) -> bool:
    """Closing is final, so a paid row must look like this debt with interest added."""
    return not row.settled or debt.cents < row.cents <= 2 * debt.cents


def _may_fit(row: Entry, debt: Entry) -> bool:
    return row.paused or row.cents < debt.cents <= 2 * row.cents


def _pair_by_nearest_amount(
    rows: Sequence[Entry],
    stored: Sequence[Entry],
    fits: Callable[[Entry, Entry], bool],
    row_key: _Key,
    stored_key: _Key,
) -> int:
    days: dict[Hashable, tuple[list[Entry], list[Entry]]] = {}
    for row, debts in _candidates(rows, stored, row_key, stored_key):
        days.setdefault(_day(row), ([], debts))[0].append(row)
    joined = 0
    for day in days.values():
        rows_are_fewer = len(day[0]) <= len(day[1])
        fewer, more = sorted((sorted(side, key=_cents) for side in day), key=len)
        for entry in reversed(fewer):
            place = bisect_left(more, entry.cents, key=_cents)
            around = range(max(place - 1, 0), min(place + 1, len(more)))
            _, nearest = min((abs(more[index].cents - entry.cents), index) for index in around)
            row, debt = (entry, more[nearest]) if rows_are_fewer else (more[nearest], entry)
            if fits(row, debt):
                _join(row, debt)
                del more[nearest]
                joined += 1
    return joined


def _candidates(
    rows: Sequence[Entry], stored: Sequence[Entry], row_key: _Key, stored_key: _Key
) -> Iterator[tuple[Entry, list[Entry]]]:
    waiting = [row for row in rows if row.twin is None]
    index: dict[Hashable, list[Entry]] = defaultdict(list)
    for debt in reversed(stored) if waiting else ():
        if debt.twin is None and (key := stored_key(debt)) is not None:
            index[key].append(debt)
    for row in waiting if index else ():
        if candidates := index.get(row_key(row)):
            yield row, candidates


def _named_apart(row: Entry, debt: Entry) -> bool:
    return bool(row.reference and debt.reference and debt.source == row.source)


def _join(row: Entry, debt: Entry) -> None:
    row.twin, debt.twin = debt, row
    if row.source == debt.source:
        row.reference = row.reference or debt.reference


def _likeness(entry: Entry) -> Hashable:
    return entry.debtor_id, entry.due, entry.cents


def _day(entry: Entry) -> Hashable:
    return entry.debtor_id, entry.due
