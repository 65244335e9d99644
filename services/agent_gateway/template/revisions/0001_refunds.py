"""Refund requests."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "gateway_refunds",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("protocol", sa.Text, nullable=False),
        sa.Column("tenant_id", sa.Text, nullable=False),
        sa.Column("order_id", sa.Text, nullable=False),
        sa.Column("conversation", sa.Text, index=True),
        sa.Column("reason", sa.Text),
        sa.Column("requested_at", sa.Text, nullable=False),
    )
