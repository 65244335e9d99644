"""The PIX charges issued for each instalment."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "debt_charges",
        *(sa.Column(key, sa.Text, primary_key=True) for key in ("tenant_id", "reference")),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("bill_id", "payer_id", "status")),
        *(sa.Column(name, sa.Integer, nullable=False) for name in ("number", "issue")),
        sa.Column("cents", sa.BigInteger, nullable=False),
        sa.Column("conversation", sa.JSON, nullable=False),
        sa.Column("asaas_id", sa.Text),
        sa.Column("held_until", sa.BigInteger, nullable=False),
    )
    op.create_index("debt_charges_bill", "debt_charges", ["tenant_id", "bill_id"])
