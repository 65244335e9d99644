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

from turnout._store import hangs
from turnout._store.hangs import Pulse

T = TypeVar("T")

_HANGS = "The server does not answer."
# Shared by the engines of one address, so that the store, the checkpointer and a service wait only once.
_pulses: WeakValueDictionary[str, Pulse] = WeakValueDictionary()


class Connector:
    """Opens one engine's connections. It is a listener for SQLAlchemy's `do_connect`."""

    def __init__(self, address: str, longest_wait: float | None) -> None:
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
        return connection


class _Connection(psycopg.Connection[Any]):
    pulse: Pulse | None = None
    longest_wait = math.inf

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
                    heard_at = time.monotonic()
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
