"""An ERP's titles and customers in one shape, and the debts that they amount to."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import ROUND_HALF_UP, Decimal
from typing import Self

from debt_assistant.ingestion.batch import BadValue, Batch, Debt, Rejected
from debt_assistant.ingestion.values import clean, read_document, read_name, read_phone

_HEADERS = ("Título", "Nome", "CPF/CNPJ", "Telefone", "Saldo", "Vencimento")
_, _NAME, _DOCUMENT, _PHONE, _BALANCE, _DUE = _HEADERS
_MAX_CENTS = 10**13


@dataclass(frozen=True)
class Customer:
    id: str
    name: str
    document: str
    phones: tuple[str, ...]

    @classmethod
    def of(cls, code: object, name: object, document: object, phones: Iterable[object]) -> Self:
        return cls(clean(code or ""), clean(name), clean(document), tuple(filter(None, map(clean, phones))))


@dataclass(frozen=True)
class Title:
    """`customer` is as much as the title itself says. `balance` is in reais, as the ERP sent it."""

    id: str
    customer: Customer
    balance: object
    due: date | None


def day(text: object, pattern: str) -> date | None:
    try:
        return datetime.strptime(str(text), pattern).replace(tzinfo=UTC).date()
    except ValueError:
        return None


def as_batch(titles: Iterable[Title], customers: Mapping[str, Customer]) -> Batch:
    """A rejected title's row is its place among the titles read, and its first cell is the ERP's id."""
    batch = Batch(headers={"": _HEADERS})
    for row, title in enumerate(titles, 1):
        _add(batch, row, title, customers.get(title.customer.id, title.customer))
    return batch


def _add(batch: Batch, row: int, title: Title, customer: Customer) -> None:
    def note(column: str, error: BadValue) -> Rejected:
        who = customer.name, customer.document, " / ".join(customer.phones)
        cells = title.id, *who, clean(title.balance), clean(title.due)
        return Rejected(row, column, str(error), cells, error.for_customer)

    column = _BALANCE
    try:
        if not (cents := _cents(title.balance)):
            return
        column = _DOCUMENT
        document = read_document(customer.document or title.customer.document)
        column = _NAME
        name = read_name(customer.name or title.customer.name)
        column = _DUE
        if title.due is None:
            raise BadValue(
                "The title has no readable due date. Correct it in the ERP.",
                "O título não tem um vencimento legível. Corrija-o no ERP.",
            )
    except BadValue as error:
        batch.rejected.append(note(column, error))
        batch.unread.append(title.id)
        return
    phone = None
    try:
        phone = read_phone(" / ".join(customer.phones))
    except BadValue as error:
        batch.warnings.append(note(_PHONE, error))
    batch.debts.append(Debt(name, document, phone, cents, title.due, title.id))


def _cents(reais: object) -> int:
    with suppress(ArithmeticError):
        cents = (Decimal(str(reais)) * 100).quantize(Decimal(1), ROUND_HALF_UP)
        if 0 <= cents < _MAX_CENTS:
            return int(cents)
    raise BadValue(
        "The title has no usable open balance. Correct it in the ERP.",
        "O título não tem um saldo em aberto válido. Corrija-o no ERP.",
    )
