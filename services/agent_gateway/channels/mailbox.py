"""The durable inbox and outbox, which every worker shares."""

import hashlib
import json
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal
from uuid import uuid4

import sqlalchemy as sa

from agent_gateway.channels.channel import Address, Inbound, Receipt
from agent_gateway.channels.tables import PERSONAL, addresses, mail
from turnout import ConversationKey
from turnout.database import dialect_insert, migrate, open_database, reading, register_tables

LEASE_SECONDS = 15
_KEPT_SECONDS = 8 * 24 * 3600  # Meta redelivers for seven days
_CLOSED = {"conversation": None, "body": None, "holder": None}

Box = Literal["in", "out"]
Ending = Literal["done", "failed", "in_doubt"]


@dataclass(frozen=True)
class Letter:
    """One leased row. `abandoned` says that an earlier holder went silent while it had it."""

    reference: str
    key: ConversationKey
    attempt: int
    holder: str
    abandoned: bool
    body: Mapping[str, Any] = field(repr=False)


class Mailbox:
    """Hands out each conversation's rows one at a time, in order. A closed row holds nothing personal."""

    def __init__(self, url: str, clock: Callable[[], float] = time.time) -> None:
        self._engine = open_database(url)
        self._clock = clock
        migrate(self._engine, Path(__file__).parent / "revisions", "gateway_version")
        register_tables(url, *PERSONAL)

    def accept(self, messages: Sequence[Inbound], receipts: Sequence[Receipt] = ()) -> list[Receipt]:
        """Store a whole webhook or none of it, skipping duplicates. Returns the failures that are news."""
        failures = []
        with self._engine.begin() as db:
            for message in messages:
                body = {
                    name: getattr(message, name) for name in ("message_id", "user_id", "address", "content")
                }
                key = _conversation_of(db, message)
                if self._add(db, "in", _digest("in", message.message_id), key, body):
                    address = {"address": json.dumps(message.address), "written_at": self._clock()}
                    if message.alias:
                        address["alias"] = str(message.alias)
                    insert = dialect_insert(self._engine, addresses)
                    new = insert.values(conversation=str(key), **address)
                    db.execute(new.on_conflict_do_update(index_elements=["conversation"], set_=address))
            for receipt in receipts:
                sent = mail.update().where(mail.c.reference == receipt.reference, mail.c.box == "out")
                if receipt.failure is None:
                    db.execute(sent.where(mail.c.status == "in_doubt").values(status="done"))
                elif self._add(db, "receipt", _digest("receipt", receipt.receipt_id)):
                    db.execute(sent.values(status="failed", **_CLOSED))
                    failures.append(receipt)
        return failures

    def post(self, key: ConversationKey, reference: str, texts: Sequence[str]) -> None:
        """Queue texts for a conversation, if it came by the channel. Posting again adds nothing."""
        with self._engine.begin() as db:
            if found := db.scalar(sa.select(addresses.c.address).where(addresses.c.conversation == str(key))):
                self._add_replies(db, key, reference, json.loads(found), texts)

    def claim(self, box: Box, limit: int) -> list[Letter]:
        """Lease up to `limit` rows, each the oldest open one of its conversation."""
        now = self._clock()
        waiting = sa.and_(mail.c.status == "open", mail.c.box == box)
        heads = sa.select(sa.func.min(mail.c.id)).where(waiting).group_by(mail.c.conversation).correlate(None)
        due = sa.and_(waiting, mail.c.due_at <= now)
        oldest_due = mail.select().where(mail.c.id.in_(heads), due).order_by("id").limit(limit)
        with reading(self._engine) as db:
            rows = db.execute(oldest_due).all()
        if not rows:
            return []
        letters = []
        with self._engine.begin() as db:
            for row in rows:
                holder, attempt = uuid4().hex, row.attempts + 1
                unchanged = mail.update().where(mail.c.id == row.id, mail.c.due_at == row.due_at, due)
                lease = unchanged.values(holder=holder, attempts=attempt, due_at=now + LEASE_SECONDS)
                if db.execute(lease).rowcount:
                    key, body = ConversationKey.parse(row.conversation), json.loads(row.body)
                    letters.append(Letter(row.reference, key, attempt, holder, bool(row.holder), body))
        return letters

    def renew(self, letters: Collection[Letter]) -> None:
        for letter in letters:
            with self._engine.begin() as db:
                db.execute(_held(letter).values(due_at=self._clock() + LEASE_SECONDS))

    def postpone(self, letter: Letter) -> None:
        """Give a row back for 1, 2, 4... seconds. The rows behind it wait too."""
        with self._engine.begin() as db:
            db.execute(_held(letter).values(holder=None, due_at=self._clock() + 2 ** (letter.attempt - 1)))

    def finish(self, letter: Letter, ending: Ending, replies: Sequence[str] = ()) -> None:
        """Close a row and queue its replies, in one step. One that was erased or taken over gets none."""
        with self._engine.begin() as db:
            if db.execute(_held(letter).values(status=ending, **_CLOSED)).rowcount:
                self._add_replies(db, letter.key, letter.reference, letter.body["address"], replies)

    def erase(self, key: ConversationKey) -> None:
        """Drop all that waits for a conversation, and its address. A redelivery is still a duplicate."""
        with self._engine.begin() as db:
            for table in PERSONAL:
                table.erase(db, key)

    def prune(self) -> None:
        old = mail.c.created_at < self._clock() - _KEPT_SECONDS
        with self._engine.begin() as db:
            db.execute(mail.delete().where(old, mail.c.status != "open"))

    def close(self) -> None:
        self._engine.dispose()

    def _add_replies(
        self, db: sa.Connection, key: ConversationKey, cause: str, address: Address, texts: Sequence[str]
    ) -> None:
        for number, text in enumerate(texts):
            self._add(db, "out", _digest("out", cause, number), key, {"address": address, "text": text})

    def _add(
        self,
        db: sa.Connection,
        box: str,
        reference: str,
        key: ConversationKey | None = None,
        body: object = None,
    ) -> bool:
        row = {"reference": reference, "box": box, "created_at": self._clock(), "status": "done"}
        if key:
            row.update(status="open", conversation=str(key), body=json.dumps(body))
        new = dialect_insert(self._engine, mail).values(row)
        return db.execute(new.on_conflict_do_nothing().returning(mail.c.id)).first() is not None


def _conversation_of(db: sa.Connection, message: Inbound) -> ConversationKey:
    """The one that has the sender's alias, or else the message's own."""
    if message.alias is None:
        return message.key
    alias, columns = str(message.alias), addresses.c
    known = db.scalar(sa.select(sa.func.min(columns.conversation)).where(columns.alias == alias))
    # Before aliases were kept, one may have begun under it. If they have both, they went on in their phone's.
    for name in str(message.key), alias:
        known = known or db.scalar(sa.select(columns.conversation).where(columns.conversation == name))
    return ConversationKey.parse(known) if known else message.key


def _held(letter: Letter) -> sa.Update:
    return mail.update().where(mail.c.reference == letter.reference, mail.c.holder == letter.holder)


def _digest(*parts: object) -> str:
    """A WhatsApp message id has the phone encoded in it, so none is kept as it is."""
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:40]
