"""LangGraph's official SQLite and Postgres savers, opened so that several workers can share them."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import sqlalchemy as sa

from turnout._runtime.extras import require_extra
from turnout._store.database import LONGEST_WAIT, open_database, reading
from turnout._store.hangs import patiently

_SET_UP_LOCK = int.from_bytes(b"savers")


@contextmanager
def open_checkpointer(url: str) -> Iterator[Any]:
    """A saver for `Dispatcher(checkpointer=...)`, with its tables in the database at `url`.

    Open it in each worker, after any fork. On Postgres it reconnects, and is safe behind PgBouncer.
    """
    engine = open_database(url, longest_wait=LONGEST_WAIT, prepare=True)
    try:
        with (_sqlite if engine.name == "sqlite" else _postgres)(engine) as saver:
            yield saver
    finally:
        engine.dispose()


@contextmanager
def _sqlite(engine: sa.Engine) -> Iterator[Any]:
    savers = require_extra("gateway", "langgraph.checkpoint.sqlite")
    reading(engine).close()  # puts the file in WAL mode, which workers must not race to do
    with closing(
        sqlite3.connect(str(engine.url.database), timeout=10, check_same_thread=False)
    ) as connection:
        saver = savers.SqliteSaver(connection)
        saver.setup()
        yield saver


@contextmanager
def _postgres(engine: sa.Engine) -> Iterator[Any]:
    savers = require_extra("gateway", "langgraph.checkpoint.postgres")
    from psycopg_pool import ConnectionPool

    with engine.connect() as db, patiently(), db.begin():
        db.execute(sa.select(sa.func.pg_advisory_xact_lock(_SET_UP_LOCK)))
        installer = savers.PostgresSaver(db.connection.driver_connection)
        # Its own set-up takes no lock, and an index cannot be built concurrently inside one.
        installer.MIGRATIONS = [step.replace("CONCURRENTLY", "") for step in installer.MIGRATIONS]
        installer.setup()

    class Borrowed(ConnectionPool):
        """The saver takes only psycopg's kind of pool. This one lends it the engine's connections."""

        @contextmanager
        def connection(self, timeout: float | None = None) -> Iterator[Any]:
            with reading(engine) as db:
                lent: Any = db.connection.driver_connection
                try:
                    yield lent
                finally:
                    if lent.closed:
                        db.invalidate()

    yield savers.PostgresSaver(Borrowed(open=False))
