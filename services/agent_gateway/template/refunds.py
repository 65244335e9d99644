"""Refund requests, recorded for a person to decide. No money moves."""

from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import sqlalchemy as sa

from turnout import ConversationKey, effect, idempotency_key
from turnout.database import HostTable, migrate, open_database, register_tables
from turnout.masking import mask_text

_COLUMNS = ("id", "protocol", "tenant_id", "order_id", "conversation", "reason", "requested_at")
_REFUNDS = sa.table("gateway_refunds", *map(sa.column, _COLUMNS))
# Who asked and why are erased. The row stays: it is owed an answer, and its id prevents a second request.
_ERASED = HostTable(_REFUNDS.name, overwrite={"reason": None})
_REASON_CHARACTERS = 500


class Refunds:
    def __init__(self, url: str) -> None:
        self._engine = open_database(url)
        migrate(self._engine, Path(__file__).with_name("revisions"), "gateway_refunds_version")
        register_tables(url, _ERASED)

    @effect(
        name="request_refund",
        ignore=["self", "conversation", "reason"],
        key=lambda order_id, **_: order_id,
        idempotent=True,
    )
    def request(self, conversation: ConversationKey, order_id: str, reason: str) -> str:
        """Record one request for each order and conversation, and return its protocol."""
        protocol = f"REE-{int(idempotency_key(), 16) % 10**10:010}"
        row = _REFUNDS.insert().values(
            id=idempotency_key(),
            protocol=protocol,
            tenant_id=conversation.tenant_id,
            order_id=order_id,
            conversation=str(conversation),
            reason=mask_text(reason)[:_REASON_CHARACTERS],
            requested_at=datetime.now(UTC).isoformat(),
        )
        with suppress(sa.exc.IntegrityError), self._engine.begin() as db:  # an earlier try recorded it
            db.execute(row)
        return protocol

    def forget(self, conversation: ConversationKey) -> None:
        with self._engine.begin() as db:
            _ERASED.erase(db, conversation)

    def close(self) -> None:
        self._engine.dispose()
