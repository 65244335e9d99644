"""Keeps what was read between its preview and the contractor's answer, and its report afterwards."""

import zlib
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa
from pydantic import TypeAdapter

from debt_assistant.ingestion.batch import Batch, Debt, Settled
from debt_assistant.ingestion.load import Loaded, load
from debt_assistant.records.repository import Records
from debt_assistant.records.tables import staged_imports as staged
from turnout.database import reading

PREVIEW_LASTS = timedelta(hours=1)
REPORT_LASTS = timedelta(days=7)

_Rows = TypeAdapter(tuple[list[Debt], list[Settled], list[str]])


@dataclass(frozen=True)
class Staging:
    """One contractor's imports."""

    _records: Records
    _tenant_id: str

    def put(self, import_id: str, source: str, batch: Batch, now: datetime) -> None:
        from debt_assistant.ingestion.report import rejected_report

        row = {
            "source": source,
            "rows": zlib.compress(_Rows.dump_json((batch.debts, batch.settled, batch.unread)), 1),
            "report": rejected_report(batch) if batch.rejected or batch.warnings else None,
            "at": now.astimezone(UTC),
        }
        with self._records.engine.begin() as db:
            db.execute(staged.delete().where(staged.c.at < now.astimezone(UTC) - REPORT_LASTS))
            db.execute(staged.delete().where(self._has_id(import_id)))
            db.execute(staged.insert().values(tenant_id=self._tenant_id, id=import_id, **row))

    def load(self, import_id: str, now: datetime) -> Loaded | None:
        """None when the preview is too old to trust: debts may have been paid since."""
        fresh = staged.c.at >= now.astimezone(UTC) - PREVIEW_LASTS
        query = sa.select(staged.c.source, staged.c.rows).where(self._has_id(import_id), fresh)
        with reading(self._records.engine) as db:
            row = db.execute(query).first()
        if row is None:
            return None
        debts, settled, unread = _Rows.validate_json(zlib.decompress(row.rows))
        return load(self._records, self._tenant_id, row.source, debts, settled=settled, unread=unread)

    def discard(self, import_id: str) -> None:
        with self._records.engine.begin() as db:
            db.execute(staged.delete().where(self._has_id(import_id)))

    def report(self, import_id: str) -> bytes | None:
        with reading(self._records.engine) as db:
            report: bytes | None = db.scalar(sa.select(staged.c.report).where(self._has_id(import_id)))
        return report

    def _has_id(self, import_id: str) -> sa.ColumnElement[bool]:
        return sa.and_(staged.c.tenant_id == self._tenant_id, staged.c.id == import_id)
