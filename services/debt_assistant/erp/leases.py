"""What workers share about one ERP account: who is changing its tokens, and whether it is blocked."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from uuid import uuid4

import sqlalchemy as sa

from debt_assistant.erp.errors import ErpError
from debt_assistant.records.tables import erp_leases
from turnout.database import dialect_insert, reading

# Well over a token request's time-outs, so that only a dead worker's lease runs out.
_HOLD_SECONDS = 180
_PATIENCE_SECONDS = 40


@dataclass(frozen=True)
class Leases:
    _engine: sa.Engine
    _tenant_id: str
    _erp: str

    @contextmanager
    def credentials(self) -> Iterator[None]:
        """The sole right to change the account's credentials. No transaction stays open meanwhile."""
        holder, deadline = uuid4().hex, time.monotonic() + _PATIENCE_SECONDS
        while not self._take("credentials", holder, _HOLD_SECONDS):
            if time.monotonic() > deadline:
                raise ErpError(
                    "unavailable",
                    f"Another worker is renewing the {self._erp} credentials. Try again in a few minutes.",
                )
            time.sleep(0.1)
        try:
            yield
        finally:
            with self._engine.begin() as db:
                db.execute(erp_leases.delete().filter_by(**self._key("credentials"), holder=holder))

    def block(self, seconds: int) -> None:
        self._take("block", self._erp, seconds)

    def blocked_seconds(self) -> int:
        with reading(self._engine) as db:
            until = db.scalar(sa.select(erp_leases.c.until).filter_by(**self._key("block")))
        return max(0, int((until or 0) - time.time()))

    def _key(self, purpose: str) -> dict[str, str]:
        return {"tenant_id": self._tenant_id, "name": f"{self._erp}:{purpose}"}

    def _take(self, purpose: str, holder: str, seconds: int) -> bool:
        now = int(time.time())
        insert = dialect_insert(self._engine, erp_leases)
        lease = {"holder": holder, "until": now + seconds}
        take = insert.values(**self._key(purpose), **lease).on_conflict_do_update(
            index_elements=erp_leases.primary_key, set_=lease, where=erp_leases.c.until < now
        )
        with self._engine.begin() as db:
            return db.scalar(take.returning(erp_leases.c.holder)) is not None
