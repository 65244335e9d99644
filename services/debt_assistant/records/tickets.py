"""Every contractor's tickets, as those who run the service see them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any
from uuid import uuid4

import sqlalchemy as sa

from debt_assistant.records import tables as t
from debt_assistant.records.repository import in_utc
from debt_assistant.records.values import Status
from turnout import ConversationKey
from turnout.database import reading


@dataclass(frozen=True)
class Case:
    """A stored ticket. `conversation` is no conversation's key if an import opened it."""

    tenant_id: str
    id: str
    debtor_id: str | None
    conversation: str
    reason: str
    status: Status
    opened_at: datetime
    answered_at: datetime | None
    closed_at: datetime | None


@dataclass(frozen=True)
class Letter:
    """A person's answer, for a host to deliver. It is already in the conversation's history."""

    id: str
    key: ConversationKey
    message: str


@dataclass(frozen=True)
class Dossier:
    """A debtor's rows, oldest first. Undone agreements are left out."""

    debts: Sequence[sa.Row[Any]]
    agreements: Sequence[sa.Row[Any]]
    charges: Sequence[sa.Row[Any]]


@dataclass(frozen=True)
class TicketBook:
    _engine: sa.Engine

    def cases(
        self, tenant_id: str | None = None, *, status: Status | None = None, id_prefix: str = ""
    ) -> list[Case]:
        """Oldest first."""
        columns = t.tickets.c
        conditions = [columns.id.startswith(id_prefix, autoescape=True)]
        if tenant_id:
            conditions.append(columns.tenant_id == tenant_id)
        if status:
            conditions.append(columns.status == status)
        with reading(self._engine) as db:
            return [
                _case(row) for row in db.execute(t.tickets.select().where(*conditions).order_by("at", "id"))
            ]

    def dossier(self, case: Case) -> Dossier:
        def rows(table: sa.Table, owner: str) -> sa.Select[Any]:
            theirs = table.c[owner] == case.debtor_id
            return table.select().where(table.c.tenant_id == case.tenant_id, theirs)

        standing = rows(t.agreements, "debtor_id").where(t.agreements.c.undone_at.is_(None))
        with reading(self._engine) as db:
            return Dossier(
                debts=db.execute(rows(t.debts, "debtor_id").order_by("due", "id")).all(),
                agreements=db.execute(standing.order_by("at")).all(),
                charges=db.execute(rows(t.charges, "payer_id").order_by("number", "issue")).all(),
            )

    def close(self, case: Case, status: Status, at: datetime) -> None:
        with self._engine.begin() as db:
            db.execute(_change(case).values(status=status, closed_at=at.astimezone(UTC), announce_at=None))

    def add_letter(self, case: Case, text: str, at: datetime) -> None:
        at = at.astimezone(UTC)
        letter = {"tenant_id": case.tenant_id, "conversation": case.conversation, "text": text, "at": at}
        with self._engine.begin() as db:
            db.execute(t.answers.insert().values(id=uuid4().hex, **letter))
            db.execute(_change(case).values(answered_at=at))

    def letters(self) -> list[Letter]:
        """Those that no host has taken yet, oldest first."""
        with reading(self._engine) as db:
            rows = db.execute(t.answers.select().order_by("at")).all()
        return [Letter(row.id, ConversationKey.parse(row.conversation), row.text) for row in rows]

    def drop_letter(self, letter: Letter) -> None:
        columns = t.answers.c
        with self._engine.begin() as db:
            db.execute(
                t.answers.delete().where(columns.tenant_id == letter.key.tenant_id, columns.id == letter.id)
            )

    def claim_unannounced(self, now: datetime, retry_at: datetime) -> Case | None:
        """A ticket to announce, which no worker gets again before `retry_at`."""
        due = t.tickets.c.announce_at <= now.astimezone(UTC)
        with reading(self._engine) as db:
            row = db.execute(t.tickets.select().where(due).order_by("announce_at").limit(1)).first()
        if row is None:
            return None
        case = _case(row)
        with self._engine.begin() as db:
            claimed = db.execute(
                _change(case).where(due).values(announce_at=retry_at.astimezone(UTC))
            ).rowcount
        return case if claimed else None

    def mark_announced(self, case: Case) -> None:
        with self._engine.begin() as db:
            db.execute(_change(case).values(announce_at=None))


def _change(case: Case) -> sa.Update:
    return t.tickets.update().where(t.tickets.c.tenant_id == case.tenant_id, t.tickets.c.id == case.id)


def _case(row: sa.Row[Any]) -> Case:
    answered, closed = (moment and in_utc(moment) for moment in (row.answered_at, row.closed_at))
    return Case(
        row.tenant_id,
        row.id,
        row.debtor_id,
        row.conversation,
        row.reason,
        row.status,
        in_utc(row.at),
        answered,
        closed,
    )
