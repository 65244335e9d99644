"""Tickets that are announced, answered and closed, and agreements that are undone.

Earlier tickets are open, and are not announced.
"""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    moment = sa.DateTime(timezone=True)
    op.add_column("debt_agreements", sa.Column("undone_at", moment))
    op.add_column("debt_tickets", sa.Column("status", sa.Text, nullable=False, server_default="open"))
    for name in ("announce_at", "answered_at", "closed_at"):
        op.add_column("debt_tickets", sa.Column(name, moment))
    op.create_index("debt_tickets_conversation", "debt_tickets", ["tenant_id", "conversation"])
    op.create_index("debt_tickets_announce", "debt_tickets", ["announce_at"])
    op.create_table(
        "debt_answers",
        *(sa.Column(key, sa.Text, primary_key=True) for key in ("tenant_id", "id")),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("conversation", "text")),
        sa.Column("at", moment, nullable=False),
    )
