"""Paused debts, Asaas's events, subaccounts' approval, a PIX code's last day, and limits on discounts."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column(
        "debt_settled_debts", sa.Column("paused", sa.Boolean, nullable=False, server_default=sa.false())
    )
    op.add_column("debt_debts", sa.Column("reported", sa.Text))
    op.create_table(
        "debt_asaas_events",
        *(sa.Column(key, sa.Text, primary_key=True) for key in ("tenant_id", "id")),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("name", "payment_id", "reference")),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("due_at", sa.DateTime(timezone=True), nullable=False),
    )
    op.add_column("debt_contractors", sa.Column("approval", sa.Text))
    op.add_column("debt_charges", sa.Column("code_expires", sa.Date))
    op.create_table(
        "debt_policies",
        sa.Column("tenant_id", sa.Text, primary_key=True),
        sa.Column("max_discount", sa.Integer, nullable=False),
    )
