"""Debts that are paused."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column(
        "debt_settled_debts", sa.Column("paused", sa.Boolean, nullable=False, server_default=sa.false())
    )
