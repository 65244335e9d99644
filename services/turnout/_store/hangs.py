"""Tells a server that hangs from a statement that is only slow."""

from __future__ import annotations

import threading
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from turnout._runtime.process import on_fork

QUIET_SECONDS = 2.0

patient: ContextVar[bool] = ContextVar("turnout_patient", default=False)


@contextmanager
def patiently() -> Iterator[None]:
    """Inside, a statement may take any time, for as long as its server answers others."""
    token = patient.set(True)
    try:
        yield
    finally:
        patient.reset(token)


class Pulse:
    """Whether a server `hangs`. Once it does, a thread asks it again and again, so that nobody else waits.

    `answers` tries a new connection, and ends by itself.
    """

    hangs: bool
    _asking: bool
    _answered_at: float
    _lock: threading.Lock

    def __init__(self, answers: Callable[[], bool]) -> None:
        self._answers = answers
        self._start_afresh()
        on_fork(child=self._start_afresh)

    def check(self, *, hangs: bool = False) -> None:
        """Ask in the background, unless it has just answered. With `hangs`, assume the worst meanwhile."""
        with self._lock:
            if not self._asking and (hangs or time.monotonic() - self._answered_at > QUIET_SECONDS):
                asker = threading.Thread(target=_ask, args=(weakref.ref(self),), name="turnout-pulse")
                asker.daemon = True
                try:
                    asker.start()
                except RuntimeError:  # Python 3.12 starts no thread at exit
                    hangs = True
                else:
                    self._asking = True
            self.hangs |= hangs

    def ask(self) -> bool:
        answered = self._answers()
        with self._lock:
            self.hangs = self._asking = not answered
            if answered:
                self._answered_at = time.monotonic()
        return answered

    def _start_afresh(self) -> None:
        self.hangs = self._asking = False
        self._answered_at = 0.0
        self._lock = threading.Lock()


def _ask(reference: weakref.ref[Pulse]) -> None:
    """Until the server answers, or no engine is left that cares."""
    while (pulse := reference()) and not pulse.ask():
        del pulse
