"""What INGESTION may read and change outside the conversation: `manager.imports`."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import date, datetime

from debt_assistant.clock import day_of
from debt_assistant.erp.errors import ErpError
from debt_assistant.ingestion.batch import Batch, FileRefused
from debt_assistant.ingestion.load import Loaded, foresee
from debt_assistant.ingestion.matching import FILE
from debt_assistant.ingestion.staging import Staging
from debt_assistant.payment.billing import withdraw_unwanted
from debt_assistant.records.values import Approval
from debt_assistant.services import Services
from turnout import effect, idempotency_key, query

_EXAMPLES = 3


@dataclass(frozen=True)
class Preview:
    """What an import would do. `examples` are the first rejections, in Portuguese."""

    id: str
    debts: int
    debtors: int
    cents: int
    without_phone: int = 0
    settled: int = 0
    rejected: int = 0
    warnings: int = 0
    examples: list[str] = field(default_factory=list)
    sample: bool = False
    upcoming: int = 0
    notes: list[str] = field(default_factory=list)
    approval: Approval | None = None
    max_discount: int | None = None
    closing: int = 0
    closing_agreed: int = 0
    repriced: int = 0
    added_to: int = 0
    largest_changes: list[tuple[int, int, date]] = field(default_factory=list)


@dataclass(frozen=True)
class Unreadable:
    """Why nothing was read: a sentence about a file, or the kind of an ERP's error."""

    cause: str


@dataclass(frozen=True)
class Imports:
    services: Services
    clock: Callable[[], datetime]

    def read_file(self, contractor_id: str, content: bytes) -> Preview | Unreadable:
        return self._stage_file(contractor_id, hashlib.sha256(content).hexdigest(), content)

    @effect(name="stage_file", ignore=["self", "content"], idempotent=True)
    def _stage_file(self, contractor_id: str, digest: str, content: bytes) -> Preview | Unreadable:
        from debt_assistant.ingestion.spreadsheet import read_spreadsheet

        try:
            return self._stage(contractor_id, FILE, read_spreadsheet(content))
        except FileRefused as refusal:
            return Unreadable(refusal.for_customer)

    @effect(name="stage_erp", ignore=["self"], idempotent=True)
    def read_erp(self, contractor_id: str, erp: str) -> Preview | Unreadable:
        from debt_assistant.erp.sources import receivables, uses_sample

        try:
            preview = self._stage(contractor_id, erp, receivables(self.services, contractor_id, erp))
        except ErpError as error:
            return Unreadable(error.kind)
        return replace(preview, sample=uses_sample(self.services, contractor_id, erp))

    @effect(name="load_import", ignore=["self"], key=lambda import_id, **_: import_id, idempotent=True)
    def load(self, contractor_id: str, import_id: str) -> Loaded | None:
        loaded = Staging(self.services.records, contractor_id).load(import_id, self.clock())
        withdraw_unwanted(self.services, contractor_id)
        return loaded

    @effect(name="discard_import", ignore=["self"], idempotent=True)
    def discard(self, contractor_id: str, import_id: str) -> None:
        Staging(self.services.records, contractor_id).discard(import_id)

    @query(name="max_discount", ignore=["self"])
    def max_discount(self, contractor_id: str) -> int | None:
        return self.services.records.of(contractor_id).max_discount()

    @effect(name="limit_discounts", ignore=["self"], idempotent=True)
    def limit_discounts(self, contractor_id: str, percent: int) -> None:
        self.services.records.of(contractor_id).set_max_discount(percent)

    def _stage(self, contractor_id: str, source: str, batch: Batch) -> Preview:
        Staging(self.services.records, contractor_id).put(idempotency_key(), source, batch, self.clock())
        debtors, today = {debt.document for debt in batch.debts}, day_of(self.clock())
        ledger = self.services.records.of(contractor_id)
        contractor = ledger.contractor()
        forecast = foresee(self.services.records, contractor_id, source, batch)
        return Preview(
            id=idempotency_key(),
            debts=len(batch.debts),
            debtors=len(debtors),
            cents=sum(debt.amount_cents for debt in batch.debts),
            without_phone=len(debtors - {debt.document for debt in batch.debts if debt.phone}),
            settled=len(batch.settled),
            rejected=len(batch.rejected),
            warnings=len(batch.warnings),
            examples=[f"Linha {row.row}: {row.for_customer}" for row in batch.rejected[:_EXAMPLES]],
            upcoming=sum(debt.due_date > today for debt in batch.debts),
            notes=[note.for_customer for note in batch.notes],
            approval=contractor.approval if contractor else None,
            max_discount=ledger.max_discount(),
            closing=forecast.closed,
            closing_agreed=forecast.agreed,
            repriced=len(forecast.repriced),
            added_to=forecast.added_to,
            largest_changes=forecast.repriced[:_EXAMPLES],
        )
