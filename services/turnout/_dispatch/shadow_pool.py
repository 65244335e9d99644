"""Bounded background room for shadow runs."""

from __future__ import annotations

import contextvars
import logging
import threading
from collections import Counter, deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from turnout._core.turn import ConversationKey
from turnout._dispatch.events import ShadowEvent
from turnout._runtime import log
from turnout._runtime.process import on_fork
from turnout._runtime.threads import as_host

_PUBLISH_SECONDS = 5.0


@dataclass(eq=False)
class Job:
    """One shadow run. Whoever sets `settled` publishes its one event: its result, or that it was dropped."""

    key: ConversationKey
    state: str
    at: datetime
    run: Callable[[], ShadowEvent]
    context: contextvars.Context = field(default_factory=contextvars.copy_context)
    settled: bool = False

    def dropped(self, why: str) -> ShadowEvent:
        return ShadowEvent(self.key, self.state, self.at, skipped=why, dropped=True)


class ShadowPool:
    """Daemon threads that exist only while there is work.

    A thread cannot be killed, so a graph that hangs past its deadline keeps one. Once a state has as many
    of those as the pool has workers, its runs are dropped until they end, and other states carry on.
    """

    _waiting: deque[Job]
    _unfinished: set[Job]

    def __init__(self, workers: int, queue: int, publish: Callable[[ShadowEvent], None]) -> None:
        self._workers = workers
        self._room = queue
        self._publish = publish
        self._closed = False
        self._empty()
        on_fork(child=self._empty)

    def submit(self, job: Job) -> None:
        """Never waits."""
        with self._changed:
            if not self._closed and len(self._unfinished) < self._workers + self._room:
                if self._threads < self._workers:
                    threading.Thread(target=self._work, name="turnout-shadow", daemon=True).start()
                    self._threads += 1
                self._waiting.append(job)
                self._unfinished.add(job)
                return
        self._publish(
            job.dropped("The dispatcher is closed." if self._closed else "The shadow pool is full.")
        )

    def note_hung(self, state: str, work: Future[Any]) -> None:
        self._count_hung(state, 1)
        work.add_done_callback(lambda _: self._count_hung(state, -1))

    def unfinished(self) -> list[Job]:
        with self._changed:
            return list(self._unfinished)

    def flush(self, seconds: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._unfinished, seconds)

    def forget(self, key: ConversationKey) -> None:
        """Drop a conversation's runs. Nothing of them is published after this."""
        self._drop([job for job in self.unfinished() if job.key == key], "The conversation was erased.")

    def close(self) -> None:
        with self._changed:
            self._closed = True
        self._drop(self.unfinished(), "The dispatcher is closed.")

    def _empty(self) -> None:
        self._changed = threading.Condition()
        self._waiting = deque()
        self._unfinished = set()
        self._hung: Counter[str] = Counter()
        self._threads = 0

    def _count_hung(self, state: str, change: int) -> None:
        with self._changed:
            self._hung[state] += change

    def _drop(self, jobs: list[Job], why: str) -> None:
        for job in jobs:
            self._settle(job, job.dropped(why))
        with self._changed:  # for those whose result is being published just now
            self._changed.wait_for(lambda: self._unfinished.isdisjoint(jobs), _PUBLISH_SECONDS)

    def _settle(self, job: Job, event: ShadowEvent) -> None:
        with self._changed:
            if job.settled:
                return
            job.settled = True
        try:
            self._publish(event)
        finally:
            with self._changed:
                self._unfinished.discard(job)
                self._changed.notify_all()

    def _work(self) -> None:
        while True:
            with self._changed:
                if not self._waiting:
                    self._threads -= 1
                    return
                job = self._waiting.popleft()
                hung = self._hung[job.state] >= self._workers
            if hung:
                self._settle(job, job.dropped("Earlier shadow runs of this state are still hanging."))
            elif not job.settled:
                job.context.run(self._play, job)

    def _play(self, job: Job) -> None:
        try:
            # The route's adapters and rules, and the observers, are the host's code too.
            as_host(lambda: self._settle(job, job.run()))()
        except Exception as error:  # noqa: BLE001 - the next job may be fine
            log.emit(logging.ERROR, "background.failed", task="turnout-shadow", error=log.describe(error))
            self._settle(job, job.dropped(f"It could not be judged: {type(error).__name__}."))
