"""Shadow samples, writes that nobody marked, declined visits, a call's message id and the host's tables."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("turnout_calls", sa.Column("message_id", sa.Text))
    op.add_column(
        "turnout_visits", sa.Column("declined", sa.Boolean, nullable=False, server_default=sa.false())
    )
    op.create_table(
        "turnout_samples",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("dispatcher", sa.Text, nullable=False),
        sa.Column("conversation", sa.Text, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("side", sa.Text, nullable=False),
        sa.Column("lot", sa.Double, nullable=False),
        sa.Column("fields", sa.Text, nullable=False),
        sa.Column("pairs", sa.Text, nullable=False),
        sa.Column("request", sa.Text),
        sa.Column("at", sa.Double, nullable=False),
    )
    op.create_index("turnout_samples_lot", "turnout_samples", ["dispatcher", "state", "side", "lot", "at"])
    op.create_table(
        "turnout_host_tables",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("rule", sa.Text, nullable=False),
    )
    op.create_table(
        "turnout_unmarked",
        sa.Column("dispatcher", sa.Text, primary_key=True),
        sa.Column("state", sa.Text, primary_key=True),
        sa.Column("place", sa.Text, primary_key=True),
        sa.Column("source", sa.Text, primary_key=True),
        sa.Column("conversation", sa.Text, nullable=False),
        sa.Column("turns", sa.BigInteger, nullable=False),
        sa.Column("at", sa.Double, nullable=False),
    )
