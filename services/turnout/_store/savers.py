"""LangGraph's official SQLite and Postgres savers, opened so that several workers can share them."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import sqlalchemy as sa

from turnout._runtime.extras import require_extra
from turnout._store.database import open_database, reading

_SET_UP_LOCK = int.from_bytes(b"savers")


@contextmanager
def open_checkpointer(url: str) -> Iterator[Any]:
    """A saver for `Dispatcher(checkpointer=...)`, with its tables in the database at `url`.

    Open it in each worker, after any fork. On Postgres it reconnects, and is safe behind PgBouncer.
    """
    engine = open_database(url)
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

    with engine.begin() as db:
        db.execute(sa.select(sa.func.pg_advisory_xact_lock(_SET_UP_LOCK)))
        installer = savers.PostgresSaver(db.connection.driver_connection)
        # Its own set-up takes no lock, and an index cannot be built concurrently inside one.
        installer.MIGRATIONS = [step.replace("CONCURRENTLY", "") for step in installer.MIGRATIONS]
        installer.setup()
    engine.dispose()
    address = engine.url.set(drivername="postgresql").render_as_string(hide_password=False)
    options = {"autocommit": True, "prepare_threshold": None, "connect_timeout": 3}
    # The saver uses one connection at a time.
    with ConnectionPool(
        address, kwargs=options, min_size=1, timeout=3, check=ConnectionPool.check_connection
    ) as pool:
        yield savers.PostgresSaver(pool)
