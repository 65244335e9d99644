"""The name that leads a sender back to their conversation."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("gateway_addresses", sa.Column("alias", sa.Text))
    op.create_index("ix_gateway_addresses_alias", "gateway_addresses", ["alias"])
