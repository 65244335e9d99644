"""The conversation's state when a call was made."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("turnout_calls", sa.Column("state", sa.Text()))
