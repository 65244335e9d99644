"""What a spreadsheet or an ERP yields: debts to collect, and an account of every row that is not one."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date

Progress = Callable[[int], None]
"""Called now and then with the number of rows done so far."""


class _Explained(Exception):
    def __init__(self, message: str, for_customer: str) -> None:
        super().__init__(message, for_customer)
        self.for_customer = for_customer

    def __str__(self) -> str:
        return str(self.args[0])


class FileRefused(_Explained):
    """Nothing in the file can be trusted. The message is in English, `for_customer` in Portuguese."""


class BadValue(_Explained):
    """One value cannot be used. The message is in English, `for_customer` in Portuguese."""


@dataclass(frozen=True, slots=True)
class Debt:
    """`face_cents` is what it was worth before any part was paid, or 0 if unknown."""

    name: str
    document: str
    phone: str | None
    amount_cents: int
    due_date: date
    reference: str | None = None
    face_cents: int = field(default=0, compare=False)


@dataclass(frozen=True, slots=True)
class Settled:
    """A debt that its source shows as paid or cancelled. The amount is what it was worth, or 0 if unknown.

    A `paused` one has a status that is not known: it is not collected until an import shows it as open.
    """

    document: str
    amount_cents: int
    due_date: date
    reference: str | None = None
    paused: bool = False


@dataclass(frozen=True)
class Note:
    """Something to know of a whole import. `text` is in English, `for_customer` in Portuguese."""

    text: str
    for_customer: str


@dataclass(frozen=True, slots=True)
class Rejected:
    """A row, numbered as the spreadsheet shows it. `for_customer` is the reason in Portuguese."""

    row: int
    column: str
    reason: str
    cells: tuple[str, ...] = ()
    for_customer: str = ""
    sheet: str = ""


@dataclass(frozen=True)
class Batch:
    """`settled` and `unread` go to `load` along with `debts`. `warnings` are about rows that did go in.

    `unread` has the ids of an ERP's rejected titles, which are still open there.
    """

    debts: list[Debt] = field(default_factory=list)
    rejected: list[Rejected] = field(default_factory=list)
    settled: list[Settled] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)
    warnings: list[Rejected] = field(default_factory=list)
    headers: dict[str, tuple[str, ...]] = field(default_factory=dict)
    skipped_sheets: list[str] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
