"""Made-up debtors for the demo, the chat and the golden suite."""

import tempfile
import weakref
from datetime import date, timedelta
from pathlib import Path
from shutil import rmtree

from debt_assistant.records.repository import Records

TENANT = "loja-exemplo"
PHONE = "5581987650001"
DOCUMENT = "12345678909"

CONTRACTORS = {TENANT: "Loja Exemplo", "oficina-exemplo": "Oficina Exemplo"}
# tenant, debtor id, name, document, phone, and each debt's cents and days overdue
_DEBTORS = [
    (TENANT, "maria", "Maria Exemplo", DOCUMENT, PHONE, [(100_000, 120), (50_000, 95)]),
    (TENANT, "joao", "João Exemplo", "01234567890", "5581987650002", [(1_800, 10)]),
    (TENANT, "padaria", "Padaria Exemplo", "12ABC34501DE35", "5581987650003", [(1_000_001, 400)]),
    (TENANT, "ana", "Ana Exemplo", "11144477735", "5581987650004", []),
    ("oficina-exemplo", "maria", "Maria Exemplo", DOCUMENT, PHONE, [(32_000, 45)]),
]


def add_samples(records: Records, today: date) -> None:
    """Add the sample contractors and debtors. Adding them again changes nothing."""
    for tenant, name in CONTRACTORS.items():
        records.of(tenant).add_contractor(name)
    for tenant, debtor_id, name, document, phone, debts in _DEBTORS:
        ledger = records.of(tenant)
        ledger.add_debtor(debtor_id, name=name, document=document, phone=phone)
        for number, (cents, days) in enumerate(debts, 1):
            ledger.add_debt(f"{debtor_id}-{number}", debtor_id, cents=cents, due=today - timedelta(days))


def sample_records(today: date) -> Records:
    """The samples in a temporary SQLite file, which is deleted with the object or at exit."""
    folder = Path(tempfile.mkdtemp(prefix="debt-samples-"))
    records = Records(f"sqlite:///{folder / 'samples.db'}")
    weakref.finalize(records, rmtree, folder, ignore_errors=True)
    add_samples(records, today)
    return records
