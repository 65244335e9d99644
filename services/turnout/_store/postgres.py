"""Postgres connections that never wait on a server that hangs. Importing this loads psycopg.

A paused server's kernel goes on acknowledging packets, so no TCP or server-side timeout ever fires.
"""

from __future__ import annotations

import math
import time
from collections.abc import Generator
from functools import partial
from typing import Any, TypeVar
from weakref import WeakValueDictionary

import psycopg
from sqlalchemy.exc import InvalidatePoolError

from turnout._store import hangs
from turnout._store.hangs import Pulse

T = TypeVar("T")

_HANGS = "The server does not answer."
_TRUSTED_SECONDS = 0.5
_RUNS_BEFORE_PREPARING = 5
# Shared by the engines of one address, so that the store, the checkpointer and a service wait only once.
_pulses: WeakValueDictionary[str, Pulse] = WeakValueDictionary()


class Connector:
    """Opens one engine's connections. It is a listener for SQLAlchemy's `do_connect`."""

    def __init__(self, address: str, longest_wait: float | None, prepare: bool) -> None:
        self._prepare = prepare
        self._address = address
        self._longest_wait = longest_wait or math.inf
        self._pulse: Pulse | None = None

    def __call__(self, _dialect: object, _record: object, args: Any, options: dict[str, Any]) -> _Connection:
        pulse = self._pulse = _pulses.setdefault(self._address, Pulse(partial(_answers, args, options)))
        if pulse.hangs:
            pulse.check()
            raise psycopg.OperationalError(_HANGS)
        try:
            connection = _Connection.connect(*args, **options)
        except psycopg.errors.ConnectionTimeout:
            pulse.check(hangs=True)
            raise
        connection.pulse, connection.longest_wait = pulse, self._longest_wait
        try:
            if self._prepare and _is_direct(connection):
                connection.prepare_threshold = _RUNS_BEFORE_PREPARING
        except BaseException:
            connection.close()
            raise
        connection.answered_at = time.monotonic()
        return connection


def _is_direct(connection: _Connection) -> bool:
    """Whether it has a server process to itself, which can keep prepared statements.

    A pooler such as PgBouncer has no one process for a client, so it greets it with a made-up process id.
    """
    return bool(_ask(connection, "SELECT pg_backend_pid()") == (connection.info.backend_pid,))


def _ask(connection: _Connection, query: str) -> Any:
    connection.autocommit = True
    row = connection.execute(query).fetchone()
    connection.autocommit = False
    return row


def check_alive(connection: _Connection, *_: object) -> None:
    """Has the pool replace its connections if this one is dead. It is a listener for `checkout`.

    `pool_pre_ping` would double a busy worker's round trips. One that has just answered gets no ping:
    reading what has arrived on it is enough to find that the server has closed it since.
    """
    try:
        if time.monotonic() - connection.answered_at > _TRUSTED_SECONDS:
            _ask(connection, "SELECT 1")
        else:
            connection.pgconn.consume_input()  # the server's last words
            connection.pgconn.consume_input()  # the end of the stream
    except psycopg.OperationalError as error:
        raise InvalidatePoolError(str(error)) from error


class _Connection(psycopg.Connection[Any]):
    pulse: Pulse | None = None
    longest_wait = math.inf
    answered_at = -math.inf

    def wait(self, gen: Generator[Any, Any, T], *args: Any, **options: Any) -> T:
        """Every exchange with the server passes through here: statements, commits and pings."""
        return super().wait(self._watched(gen), *args, **options)

    def _watched(self, exchange: Generator[Any, Any, T]) -> Generator[Any, Any, T]:
        """psycopg resumes an exchange when the socket is ready, and ten times a second when it is not."""
        heard_at = time.monotonic()
        try:
            awaited = next(exchange)
            while True:
                if ready := (yield awaited):
                    heard_at = self.answered_at = time.monotonic()
                elif why := self._reason_to_give_up(time.monotonic() - heard_at):
                    self.pgconn.finish()
                    raise psycopg.errors.ConnectionTimeout(why)
                awaited = exchange.send(ready)
        except StopIteration as end:
            result: T = end.value
            return result

    def _reason_to_give_up(self, silence: float) -> str | None:
        if silence > self.longest_wait and not hangs.patient.get():
            return f"A statement got no answer within {self.longest_wait:g} s."
        if self.pulse is None:
            return None
        if silence > hangs.QUIET_SECONDS:
            self.pulse.check()
        return _HANGS if self.pulse.hangs else None


def _answers(args: Any, options: dict[str, Any]) -> bool:
    """A refusal is an answer too: nobody waits long for one, and callers should see its cause."""
    try:
        with _Connection.connect(*args, **{**options, "autocommit": True}) as connection:
            connection.longest_wait = float(options["connect_timeout"]) or math.inf
            connection.execute("SELECT 1")  # PgBouncer lets clients in with no server behind it
    except psycopg.Error as error:
        return not isinstance(error, psycopg.errors.ConnectionTimeout)
    return True
