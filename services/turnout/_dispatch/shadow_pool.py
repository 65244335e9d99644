"""Bounded background room for shadow runs."""

from __future__ import annotations

import contextvars
import logging
import threading
from collections import Counter, deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, NamedTuple

from turnout._runtime import log
from turnout._runtime.process import on_fork


class _Job(NamedTuple):
    state: str
    context: contextvars.Context
    run: Callable[[], None]
    drop: Callable[[str], None]


class ShadowPool:
    """Daemon threads that exist only while there is work.

    A thread cannot be killed, so a graph that hangs past its deadline keeps one. Once a state has as many
    of those as the pool has workers, its runs are dropped until they end, and other states carry on.
    """

    _jobs: deque[_Job]
    _unfinished: int

    def __init__(self, workers: int, queue: int) -> None:
        self._workers = workers
        self._room = queue
        self._closed = False
        self._empty()
        on_fork(child=self._empty)

    def submit(self, state: str, run: Callable[[], None], drop: Callable[[str], None]) -> None:
        """Never waits. `drop` is told why, if the job will not be run."""
        with self._changed:
            if not self._closed and self._unfinished < self._workers + self._room:
                self._jobs.append(_Job(state, contextvars.copy_context(), run, drop))
                self._unfinished += 1
                if self._threads < self._workers:
                    threading.Thread(target=self._work, name="turnout-shadow", daemon=True).start()
                    self._threads += 1
                return
        drop("The dispatcher is closed." if self._closed else "The shadow pool is full.")

    def note_hung(self, state: str, work: Future[Any]) -> None:
        self._count_hung(state, 1)
        work.add_done_callback(lambda _: self._count_hung(state, -1))

    def flush(self, seconds: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._unfinished, seconds)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            left, self._jobs = self._jobs, deque()
            self._unfinished -= len(left)
        for job in left:
            job.drop("The dispatcher is closed.")

    def _empty(self) -> None:
        self._changed = threading.Condition()
        self._jobs = deque()
        self._hung: Counter[str] = Counter()
        self._threads = self._unfinished = 0

    def _count_hung(self, state: str, change: int) -> None:
        with self._changed:
            self._hung[state] += change

    def _work(self) -> None:
        while True:
            with self._changed:
                if not self._jobs:
                    self._threads -= 1
                    return
                job = self._jobs.popleft()
                hung = self._hung[job.state] >= self._workers
            try:
                if hung:
                    job.drop("Earlier shadow runs of this state are still hanging.")
                else:
                    job.context.run(job.run)
            except Exception as error:  # noqa: BLE001 - the next job may be fine
                log.emit(logging.ERROR, "background.failed", task="turnout-shadow", error=log.describe(error))
            finally:
                with self._changed:
                    self._unfinished -= 1
                    self._changed.notify_all()
