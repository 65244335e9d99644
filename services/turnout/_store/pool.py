"""A connection pool that serves threads in the order in which they asked."""

from __future__ import annotations

import threading
from collections import deque
from typing import Any

from sqlalchemy import exc
from sqlalchemy.pool import ConnectionPoolEntry, QueuePool


class FairPool(QueuePool):
    """Never holds more than `pool_size` connections.

    `QueuePool` lets a thread that has just returned a connection take it again, so under load a few
    waiters starve until they time out, and one of them may be renewing a lease.
    """

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **{**options, "max_overflow": -1})  # the line does all the waiting
        self._free = self.size()
        self._line: deque[threading.Lock] = deque()
        self._line_lock = threading.RLock()  # the garbage collector may return a connection at any point

    def _do_get(self) -> ConnectionPoolEntry:
        self._wait_in_line()
        try:
            return super()._do_get()
        except BaseException:
            self._serve_next()
            raise

    def _do_return_conn(self, record: ConnectionPoolEntry) -> None:
        try:
            super()._do_return_conn(record)
        finally:
            self._serve_next()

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
