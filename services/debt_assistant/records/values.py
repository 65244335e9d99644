"""What the records answer with. Each round-trips as JSON, so a turn's journal can replay it."""

from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal

Approval = Literal["pending", "approved", "rejected"]
"""Of a contractor's subaccount, by Asaas."""


@dataclass(frozen=True)
class Terms:
    total_cents: int
    instalments: int = 1

    @property
    def payments(self) -> list[int]:
        """Whole cents that add up to the total; the first payment takes what does not divide."""
        each, rest = divmod(self.total_cents, self.instalments)
        return [each + rest] + [each] * (self.instalments - 1)


@dataclass(frozen=True)
class Account:
    """A debtor's due debts that no agreement covers yet, and the agreement that they are still paying."""

    name: str
    creditor: str
    debt_ids: list[str]
    balance_cents: int
    days_overdue: int
    agreement: Terms | None = None
    undone: int = 0
    """How many agreements this debtor has undone."""
    upcoming_cents: int = 0
    """What falls due after today. It is no part of the balance."""
    suspended: bool = False
    """Whether the creditor has since taken back a debt that `agreement` covers."""
    max_discount: int | None = None
    """The creditor's own limit, in percent."""


@dataclass(frozen=True)
class Owed:
    """One debt, as its debtor is told of it."""

    cents: int
    due: date
    reference: str | None = None


@dataclass(frozen=True)
class CodeUse:
    """Codes sent to a debtor and codes typed since the last right one, over all sessions."""

    sent: int
    wrong: int


@dataclass(frozen=True)
class Ticket:
    debtor_id: str | None
    conversation: str
    reason: str


Status = Literal["open", "closed", "stopped"]
"""A stopped ticket needs nothing more from a person, and still keeps the assistant from collecting."""


@dataclass(frozen=True)
class Hold:
    """A ticket, as its conversation sees it."""

    reason: str
    opened_at: datetime
    status: Status = "open"
