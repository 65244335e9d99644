"""What a debtor owes, agreed to and paid, for the person who decides on a ticket."""

from collections.abc import Iterator

from debt_assistant.amounts import money
from debt_assistant.records.tickets import Dossier

_CHARGES = {"open": "not paid", "withdrawn": "withdrawn or refunded", "paid": "paid"}


def statement(dossier: Dossier) -> Iterator[str]:
    yield from _debts(dossier, agreement_id=None)
    for agreement in dossier.agreements:
        terms = f"{money(agreement.total_cents)} in {agreement.instalments}x"
        yield f"Agreement of {agreement.at:%Y-%m-%d}: {terms}"
        yield from (f"  {line}" for line in _debts(dossier, agreement.id))
        for charge in dossier.charges:
            if charge.bill_id == agreement.id:
                what = f"{money(charge.cents)}, {_CHARGES[charge.status]}"
                yield f"  Instalment {charge.number}: {what} (Asaas id {charge.asaas_id or 'unknown'})"


def _debts(dossier: Dossier, agreement_id: str | None) -> Iterator[str]:
    for debt in dossier.debts:
        if debt.agreement_id == agreement_id:
            yield f"Debt due {debt.due}: {money(debt.cents)}{_report(debt.reported)}"


def _report(reported: str | None) -> str:
    match (reported or "").split(": "):
        case ["closed"]:
            return ", which the creditor reports as paid or cancelled"
        case ["paused"]:
            return ", which the creditor reports with a status that is not collected"
        case ["lowered", excess]:
            return f", which the creditor has lowered: the agreement asks for {money(int(excess))} too much"
    return ""
