"""SQLite and PostgreSQL, opened and migrated the way that several workers sharing one need."""

from __future__ import annotations

import sqlite3
import threading
import time
from functools import cache
from pathlib import Path
from typing import Any
from weakref import WeakSet

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from turnout._core.errors import ConfigError
from turnout._runtime.extras import require_extra
from turnout._runtime.process import on_fork
from turnout._store.hangs import patiently
from turnout._store.pool import FairPool

_WAIT_SECONDS = 10
# For statements on a turn's path. It is above the store's lock timeout, whose error says more.
LONGEST_WAIT = 12.0
_MIGRATION_LOCK = int.from_bytes(b"turnout")
_migrating = threading.Lock()  # Alembic's `op` is a global


def open_database(url: str, *, longest_wait: float | None = None, prepare: bool = False) -> sa.Engine:
    """An engine for `sqlite:///path` or `postgresql://...` that survives forks and server restarts.

    On SQLite, `engine.begin()` takes the write lock at once; use `reading` for what only reads. On Postgres
    nothing outlives a transaction, so it is safe behind PgBouncer in transaction mode. A wait on a
    Postgres that hangs ends in an `OperationalError`, as does one of over `longest_wait` seconds on any.
    With `prepare`, a connection that goes through no pooler keeps its frequent statements prepared.
    """
    try:
        address = sa.make_url(url.strip())
    except (sa.exc.ArgumentError, ValueError):
        raise ConfigError(
            "The database URL must read sqlite:///path or postgresql://host/database."
        ) from None
    backend = address.get_backend_name()
    if backend == "sqlite":
        engine = _open_sqlite(address)
    elif backend in ("postgresql", "postgres"):
        engine = _open_postgres(address, longest_wait, prepare)
    else:
        raise ConfigError(f'"{backend}" is not a supported database. Use sqlite:///path or postgresql://...')
    _open_engines().add(engine)
    return engine


def reading(engine: sa.Engine) -> sa.Connection:
    """A connection that opens no transaction, and so never waits for a writer."""
    return engine.connect().execution_options(isolation_level="AUTOCOMMIT")


def dialect_insert(engine: sa.Engine, table: sa.Table) -> postgresql.Insert | sqlite.Insert:
    """An insert that has the `on_conflict_...` methods, on either database."""
    return sqlite.insert(table) if engine.name == "sqlite" else postgresql.insert(table)


def migrate(engine: sa.Engine, versions: Path, version_table: str) -> None:
    """Bring a schema up to the last Alembic revision in `versions`. Workers may race to do so."""
    from alembic.config import Config
    from alembic.runtime.environment import EnvironmentContext
    from alembic.runtime.migration import RevisionStep
    from alembic.script import ScriptDirectory

    scripts = ScriptDirectory(str(versions), version_locations=[str(versions)])

    def upgrade(current: tuple[str, ...], _: object) -> Any:
        if unknown := set(current) - {script.revision for script in scripts.walk_revisions()}:
            raise ConfigError(
                f"{version_table} is at revision {min(unknown)}, from a newer release. Upgrade turnout."
            )
        newest_first = list(scripts.iterate_revisions("heads", current, implicit_base=True))
        return [RevisionStep(scripts.revision_map, script, is_upgrade=True) for script in newest_first[::-1]]

    with engine.connect() as connection, _migrating, patiently(), connection.begin():
        if engine.dialect.name == "postgresql":
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
        with EnvironmentContext(Config(), scripts, fn=upgrade) as context:
            context.configure(connection=connection, version_table=version_table)
            context.run_migrations()


class _Engines:
    """Keeps a forked child off its parent's connections."""

    def __init__(self) -> None:
        self._engines: WeakSet[sa.Engine] = WeakSet()
        on_fork(before=self._close_sqlite, child=self._forget_connections)

    def add(self, engine: sa.Engine) -> None:
        self._engines.add(engine)

    def _close_sqlite(self) -> None:
        # SQLite keeps its locks in process memory, and a child that inherited them would corrupt the file.
        for engine in list(self._engines):
            if engine.name == "sqlite":
                engine.dispose()

    def _forget_connections(self) -> None:
        for engine in self._engines:
            engine.dispose(close=False)


_open_engines = cache(_Engines)


def _open_postgres(address: sa.URL, longest_wait: float | None, prepare: bool) -> sa.Engine:
    require_extra("postgres", "psycopg")
    from turnout._store.postgres import Connector, check_alive

    patience = {"connect_timeout": 3, "tcp_user_timeout": _WAIT_SECONDS * 1000, "keepalives_idle": 5}
    engine = sa.create_engine(
        address.set(drivername="postgresql+psycopg"),
        connect_args={
            "prepare_threshold": None,
            **{k: v for k, v in patience.items() if k not in address.query},
        },
        # No overflow: under load each extra connection is opened and closed again, at a server process each.
        poolclass=FairPool,
        pool_size=10,
        pool_timeout=_WAIT_SECONDS,
        hide_parameters=True,
    )
    sa.event.listen(
        engine, "do_connect", Connector(engine.url.render_as_string(False), longest_wait, prepare)
    )
    sa.event.listen(engine, "checkout", check_alive)
    return engine


def _open_sqlite(address: sa.URL) -> sa.Engine:
    if address.database in (None, "", ":memory:"):
        raise ConfigError("An in-memory SQLite database cannot be shared. Name a file: sqlite:///turnout.db.")
    engine = sa.create_engine(
        address.set(drivername="sqlite", database=str(Path(str(address.database)).expanduser().absolute())),
        connect_args={"timeout": _WAIT_SECONDS},
        pool_timeout=_WAIT_SECONDS,
        hide_parameters=True,
    )
    sa.event.listen(engine, "connect", _prepare_sqlite)
    sa.event.listen(engine, "begin", _begin_sqlite)
    return engine


def _prepare_sqlite(connection: sqlite3.Connection, _: object) -> None:
    connection.execute("PRAGMA foreign_keys = ON")
    deadline = time.monotonic() + _WAIT_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            # Changing the mode ignores the busy timeout, and workers that start together all try it.
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.02)


def _begin_sqlite(connection: sa.Connection) -> None:
    # A transaction that reads and then writes fails at once, without waiting, if another wrote in between.
    if connection.get_execution_options().get("isolation_level") != "AUTOCOMMIT":
        connection.exec_driver_sql("BEGIN IMMEDIATE")
