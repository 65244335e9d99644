"""The name that leads a sender back to their conversation, and when they last wrote."""

import time

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("gateway_addresses", sa.Column("alias", sa.Text))
    op.create_index("ix_gateway_addresses_alias", "gateway_addresses", ["alias"])
    # Rows from before, and those of workers that are not upgraded yet, count from now.
    upgraded = str(int(time.time()))
    op.add_column(
        "gateway_addresses", sa.Column("written_at", sa.Double, nullable=False, server_default=upgraded)
    )
