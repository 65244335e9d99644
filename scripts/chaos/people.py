"""The made-up debtors. Every tenant has the same CPFs, debtor ids and session ids."""

import random
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from debt_assistant.records.repository import Records

PLATFORM = "plataforma"
# Each tenant's trading name, and the first name of all its debtors: neither may show under another tenant.
TENANTS = {
    "norte": ("Armarinho Boreal", "Noemia"),
    "sul": ("Serralheria Austral", "Suzete"),
    "leste": ("Livraria Nascente", "Leonor"),
}


def cpf(seed: int, number: int) -> str:
    digits = [int(digit) for digit in f"{random.Random(seed).randrange(10**8, 8 * 10**8) + number * 7919}"]
    for _ in range(2):
        digits.append(sum(digit * weight for weight, digit in enumerate(reversed(digits), 2)) * 10 % 11 % 10)
    return "".join(map(str, digits))


SHOPPER = cpf(0, 0)  # every bare charge is theirs


@dataclass(frozen=True)
class Person:
    tenant: str
    number: int
    document: str

    @property
    def session(self) -> str:
        return f"s-{self.number}"

    @property
    def phone(self) -> str:
        return f"558199{[*TENANTS, PLATFORM].index(self.tenant)}{self.number:06d}"

    def owe(self, records: Records, dice: random.Random) -> None:
        """Put this person on the tenant's records, with one debt."""
        ledger, debtor_id = records.of(self.tenant), f"d-{self.number}"
        creditor, name = TENANTS[self.tenant]
        due = datetime.now(UTC).date() - timedelta(dice.randrange(10, 400))
        ledger.add_contractor(creditor)
        ledger.add_debtor(debtor_id, name=f"{name} Exemplo", document=self.document, phone=self.phone)
        # Under six digits, so that no amount can be taken for a code.
        ledger.add_debt(f"{debtor_id}-1", debtor_id, cents=dice.randrange(10_000, 99_999), due=due)
