"""The connection to the store, and the few things that its two databases say differently."""

from __future__ import annotations

import hmac
import secrets
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from turnout._core.errors import KeyTooLong, StoreUnavailable
from turnout._core.turn import ConversationKey
from turnout._privacy.checksums import sha256
from turnout._store import hangs, schema
from turnout._store.database import dialect_insert, migrate, open_database, reading

# A worker that is paused inside a transaction must not hold the others up. Both end with the transaction.
_POSTGRES_LIMITS = sa.text(
    "SELECT set_config('idle_in_transaction_session_timeout', '5s', true), "
    "set_config('lock_timeout', '10s', true)"
)


class Store:
    """Connects and migrates at first use, so that a worker can start while the database is down."""

    def __init__(self, url: str, *, longest_wait: float | None = None) -> None:
        self.engine = open_database(url, longest_wait=longest_wait, prepare=True)
        self._postgres = self.engine.dialect.name == "postgresql"
        self._secret = b""
        self._waits_once = False
        self._waited_in_vain = False

    def prepare(self) -> None:
        """Migrate the tables and read the store's secret, unless that has been done."""
        if self._secret:
            return
        with self._available():
            migrate(self.engine, Path(__file__).parent / "versions", "turnout_version")
            with self.engine.begin() as db:
                fresh = self.insert(schema.secrets).values(name="digest", value=secrets.token_hex(32))
                db.execute(fresh.on_conflict_do_nothing())
                self._secret = bytes.fromhex(db.execute(sa.select(schema.secrets.c.value)).scalar_one())

    @property
    def secret(self) -> bytes:
        """Random, made once for each store."""
        self.prepare()
        return self._secret

    def digest(self, text: str) -> str:
        return hmac.digest(self.secret, text.encode("utf-8", "surrogatepass"), "sha256")[:16].hex()

    @contextmanager
    def connection(self) -> Iterator[sa.Connection]:
        """For reads and for writes of one statement, which commit by themselves."""
        self.prepare()
        with self._available(), reading(self.engine) as db:
            yield db

    @contextmanager
    def transaction(self, *, lock: str | None = None) -> Iterator[sa.Connection]:
        """Transactions that name the same `lock` run one at a time."""
        self.prepare()
        with self._available(), self.engine.begin() as db:
            if self._postgres:
                db.execute(_POSTGRES_LIMITS)
                if lock is not None:
                    db.execute(sa.select(sa.func.pg_advisory_xact_lock(int(self.digest(lock)[:15], 16))))
            yield db

    def insert(self, table: sa.Table) -> postgresql.Insert | sqlite.Insert:
        """An insert that has the `on_conflict_...` methods."""
        return dialect_insert(self.engine, table)

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def waiting_once(self) -> Iterator[None]:
        """Inside, after one wait in vain, such as for a lock, every use by any thread fails at once."""
        self._waits_once, self._waited_in_vain = True, False
        try:
            yield
        finally:
            self._waits_once = False

    @contextmanager
    def _available(self) -> Iterator[None]:
        if self._waits_once and self._waited_in_vain:
            raise StoreUnavailable("The store does not answer.")
        started = time.monotonic()
        try:
            yield
        except (sa.exc.DBAPIError, sa.exc.TimeoutError) as error:
            self._waited_in_vain |= time.monotonic() - started > hangs.QUIET_SECONDS
            cause = str(getattr(error, "orig", error)).partition("\n")[0]
            raise StoreUnavailable(f"The store cannot be used: {cause}") from error


def stored_key(key: ConversationKey) -> str:
    """The key as the store holds it, or a `KeyTooLong` that is the same on both databases."""
    text = str(key)
    if len(text) > schema.MAX_KEY_LENGTH:
        raise KeyTooLong(
            f"The conversation key has {len(text)} characters, and the store takes {schema.MAX_KEY_LENGTH}."
        )
    return text


def message_digest(message_id: object) -> str:
    """A message id as the store holds it, since some hold a phone. A message with none gets a random one."""
    return sha256(str(message_id or uuid.uuid4()))[:32]
