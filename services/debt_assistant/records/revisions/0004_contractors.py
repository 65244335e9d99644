"""Who a contractor is, its plan, and its acceptance of the terms."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    for name in ("document", "phone", "email", "plan", "conversation", "accepted_by", "terms_version"):
        op.add_column("debt_contractors", sa.Column(name, sa.Text))
    op.add_column("debt_contractors", sa.Column("plan_cents", sa.BigInteger))
    op.add_column("debt_contractors", sa.Column("accepted_at", sa.DateTime(timezone=True)))
    for name in ("document", "conversation"):
        op.create_index(f"debt_contractors_{name}", "debt_contractors", [name], unique=True)
