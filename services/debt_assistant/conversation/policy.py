"""The only code that sets a discount or a number of instalments."""

from dataclasses import dataclass
from math import ceil

from debt_assistant.conversation.intent import Proposal
from debt_assistant.records.values import Account, Terms

PIX_MINIMUM_CENTS = 500
MAX_INSTALMENTS = 6
# From this many days overdue: the opening discount, and the largest one for a single payment, in percent.
_DISCOUNTS = ((180, 15, 30), (90, 10, 20), (30, 5, 10))
LARGEST_DISCOUNT = max(most for _, _, most in _DISCOUNTS)


@dataclass(frozen=True)
class Quote:
    terms: Terms
    limited: bool = False
    """Whether the debtor asked for more than the policy allows."""


def opening_price(account: Account) -> int:
    return _discounted(account, _discounts(account)[0])


def lowest_price(account: Account) -> int:
    return _discounted(account, _discounts(account)[1])


def quote(account: Account, asked: Proposal, cash_cents: int) -> Quote:
    """The allowed terms nearest to `asked`, never dearer than `cash_cents` for a single payment."""
    opening = opening_price(account)
    count, total = asked.instalments, asked.total_cents
    if asked.percent is not None and total is None:
        total = account.balance_cents - int(account.balance_cents * asked.percent / 100)
    if asked.payment_cents is not None:
        if count is None:
            count = ceil(opening / max(asked.payment_cents, 1))
        else:
            total = count * asked.payment_cents
    wanted = max(count or 1, 1)
    count = max(1, min(wanted, MAX_INSTALMENTS, opening // PIX_MINIMUM_CENTS))
    if count > 1:
        price = opening
    else:
        price = cash_cents if total is None else min(cash_cents, max(total, lowest_price(account)))
    return Quote(Terms(price, count), limited=count < wanted or (total is not None and total < price))


def discounts(max_discount: int | None) -> list[tuple[int, int, int]]:
    """The rows of the policy, oldest debts first, for a contractor who gives at most this percentage."""
    limit = LARGEST_DISCOUNT if max_discount is None else max_discount
    return [(days, min(first, limit), min(most, limit)) for days, first, most in _DISCOUNTS]


def _discounts(account: Account) -> tuple[int, int]:
    rows = discounts(account.max_discount)
    return next(((first, most) for days, first, most in rows if account.days_overdue >= days), (0, 0))


def _discounted(account: Account, percent: int) -> int:
    # The discount rounds down, so it never passes its limit.
    return max(PIX_MINIMUM_CENTS, account.balance_cents - account.balance_cents * percent // 100)
