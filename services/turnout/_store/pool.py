"""A connection pool that serves threads in the order in which they asked."""

from __future__ import annotations

import threading
from collections import deque
from typing import Any

from sqlalchemy import event, exc
from sqlalchemy.pool import ConnectionPoolEntry, PoolProxiedConnection, QueuePool


class FairPool(QueuePool):
    """Puts a line in front of `QueuePool`, using only its public method and events.

    `QueuePool` lets a thread that has just returned a connection take it again, so under load a few
    waiters starve until they time out, and one of them may be renewing a lease. psycopg_pool is fair, but
    connects in the background: a server that is down, or a wrong password, would cost every caller the
    whole timeout, with an error that names no cause.
    """

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **{**options, "max_overflow": 0})
        self._free = self.size()
        self._line: deque[threading.Lock] = deque()
        self._line_lock = threading.RLock()  # the garbage collector may return a connection at any point

    def connect(self) -> PoolProxiedConnection:
        self._wait_in_line()
        try:
            connection = super().connect()
        except BaseException:
            self._serve_next()
            raise
        connection.record_info["leave"] = self._serve_next  # type: ignore[index]
        return connection

    def _wait_in_line(self) -> None:
        # Not an Event, whose `set` would deadlock if the collector ran it inside this thread's `wait`.
        ticket = threading.Lock()
        ticket.acquire()
        with self._line_lock:
            if self._free:
                self._free -= 1
                return
            self._line.append(ticket)
        try:
            if not ticket.acquire(timeout=self.timeout()):
                raise exc.TimeoutError(f"All {self.size()} connections were busy for {self.timeout():g} s.")
        except BaseException:
            with self._line_lock:
                try:
                    self._line.remove(ticket)
                except ValueError:  # it was served as it gave up
                    self._serve_next()
            raise

    def _serve_next(self) -> None:
        with self._line_lock:
            try:
                self._line.popleft().release()
            except IndexError:
                self._free += 1


@event.listens_for(FairPool, "checkin")
@event.listens_for(FairPool, "detach")
def _give_the_place_back(_: object, record: ConnectionPoolEntry) -> None:
    if record.record_info and (leave := record.record_info.pop("leave", None)):
        leave()
