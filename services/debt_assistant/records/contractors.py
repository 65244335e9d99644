"""Sign-ups. A document belongs to one contractor, so these are read across tenants."""

from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Literal

import sqlalchemy as sa

from debt_assistant.records.tables import contractors
from debt_assistant.records.values import Approval
from turnout.database import dialect_insert, reading


@dataclass(frozen=True)
class Contract:
    """Who accepted which terms and plan, and when."""

    name: str
    document: str
    phone: str
    email: str
    plan: str
    plan_cents: int
    conversation: str
    accepted_by: str
    accepted_at: datetime
    terms_version: str


def contractor_of(engine: sa.Engine, conversation: str) -> str | None:
    with reading(engine) as db:
        found: str | None = db.scalar(sa.select(contractors.c.tenant_id).filter_by(conversation=conversation))
    return found


def claim(
    engine: sa.Engine, tenant_id: str, contract: Contract
) -> Literal["document_taken", "document_changed"] | None:
    """Record the contract, unless its document is another's or this contractor already has another."""
    values = asdict(contract)
    insert = dialect_insert(engine, contractors)
    mine = {"tenant_id": tenant_id, "conversation": contract.conversation}
    with engine.begin() as db:
        # The unique indexes decide a race: whoever loses inserts nothing, and so has no row to read.
        db.execute(insert.values(tenant_id=tenant_id, approval="pending", **values).on_conflict_do_nothing())
        held = db.scalar(sa.select(contractors.c.document).filter_by(**mine))
        if held != contract.document:
            return "document_changed" if held else "document_taken"
        db.execute(contractors.update().filter_by(**mine).values(values))
    return None


def release(engine: sa.Engine, tenant_id: str) -> None:
    """Undo a claim for which no subaccount was opened."""
    with engine.begin() as db:
        db.execute(contractors.delete().filter_by(tenant_id=tenant_id))


def unapproved(engine: sa.Engine) -> list[str]:
    """Those who signed up, and whose subaccount is not known to be approved."""
    waiting = contractors.c.conversation.is_not(None), contractors.c.approval.is_distinct_from("approved")
    with reading(engine) as db:
        return list(db.scalars(sa.select(contractors.c.tenant_id).where(*waiting)))


def change_approval(engine: sa.Engine, tenant_id: str, approval: Approval) -> None:
    with engine.begin() as db:
        db.execute(contractors.update().filter_by(tenant_id=tenant_id).values(approval=approval))
