"""Daemon threads that are used again. On a busy worker, starting one costs a twentieth of a turn."""

from __future__ import annotations

import threading
from collections.abc import Callable
from queue import Empty, SimpleQueue

_IDLE_SECONDS = 10.0

_Inbox = SimpleQueue[Callable[[], None]]


class SpareThreads:
    """Not a `ThreadPoolExecutor`, where a job that hangs would hold up the process's exit."""

    def __init__(self) -> None:
        self._idle: list[_Inbox] = []

    def run(self, job: Callable[[], None]) -> None:
        """Start `job` now, on the thread that was busy last or else on a new one. It must not raise."""
        try:
            inbox = self._idle.pop()
        except IndexError:
            inbox = _Inbox()
            inbox.put(job)
            threading.Thread(target=self._serve, args=(inbox,), name="turnout-spare", daemon=True).start()
        else:
            inbox.put(job)

    def _serve(self, inbox: _Inbox) -> None:
        while job := self._next_job(inbox):
            job()
            del job  # or an idle thread would keep a customer's turn in memory
            self._idle.append(inbox)

    def _next_job(self, inbox: _Inbox) -> Callable[[], None] | None:
        try:
            return inbox.get(timeout=_IDLE_SECONDS)
        except Empty:
            try:
                self._idle.remove(inbox)
            except ValueError:  # `run` has just chosen this thread
                return inbox.get()
            return None
