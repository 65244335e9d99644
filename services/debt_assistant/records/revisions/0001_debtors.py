"""Debtors, their debts, and what a negotiation leaves behind."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def _create(name: str, keys: list[str], /, **columns: Any) -> None:
    optional = {("debtors", "phone"), ("debts", "agreement_id"), ("tickets", "debtor_id")}
    op.create_table(
        f"debt_{name}",
        *(sa.Column(key, sa.Text, primary_key=True) for key in ["tenant_id", *keys]),
        *(sa.Column(column, kind, nullable=(name, column) in optional) for column, kind in columns.items()),
    )


def upgrade() -> None:
    text, cents, moment = sa.Text, sa.BigInteger, sa.DateTime(timezone=True)
    _create("contractors", [], name=text)
    _create("debtors", ["id"], name=text, document=text, phone=text)
    _create("debts", ["id"], debtor_id=text, cents=cents, due=sa.Date, agreement_id=text)
    _create("code_events", ["id"], debtor_id=text, kind=text, at=moment)
    _create("facts", ["debtor_id", "topic"], fact=text)
    _create("agreements", ["id"], debtor_id=text, total_cents=cents, instalments=sa.Integer, at=moment)
    _create("tickets", ["id"], debtor_id=text, conversation=text, reason=text, at=moment)
    op.create_index("debt_debtors_document", "debt_debtors", ["tenant_id", "document"], unique=True)
    op.create_index("debt_debtors_phone", "debt_debtors", ["tenant_id", "phone"])
    for table in ("debt_debts", "debt_code_events", "debt_agreements"):
        op.create_index(f"{table}_debtor", table, ["tenant_id", "debtor_id"])
