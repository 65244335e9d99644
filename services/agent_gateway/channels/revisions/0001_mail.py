"""The inbox and outbox, and where each conversation's replies go."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "gateway_mail",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("reference", sa.Text, nullable=False, unique=True),
        sa.Column("box", sa.Text, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("conversation", sa.Text, index=True),
        sa.Column("body", sa.Text),
        sa.Column("attempts", sa.Integer, nullable=False, server_default="0"),
        sa.Column("holder", sa.Text),
        sa.Column("due_at", sa.Double, nullable=False, server_default="0"),
        sa.Column("created_at", sa.Double, nullable=False, index=True),
    )
    op.create_index("ix_gateway_mail_status", "gateway_mail", ["status", "box"])
    op.create_table(
        "gateway_addresses",
        sa.Column("conversation", sa.Text, primary_key=True),
        sa.Column("address", sa.Text, nullable=False),
    )
