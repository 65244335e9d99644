"""Where a debt came from, and the debts that their source has settled."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("debt_debts", sa.Column("source", sa.Text))
    op.add_column("debt_debts", sa.Column("reference", sa.Text))
    op.create_table(
        "debt_settled_debts",
        sa.Column("tenant_id", sa.Text, primary_key=True),
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("debtor_id", sa.Text, nullable=False),
        sa.Column("cents", sa.BigInteger, nullable=False),
        sa.Column("due", sa.Date, nullable=False),
        sa.Column("source", sa.Text),
        sa.Column("reference", sa.Text),
    )
