"""Gets a short-lived worker's turns to the ledger and the guard."""

from __future__ import annotations

from collections.abc import Callable

from turnout._dispatch.pipeline import Pipeline
from turnout._runtime.callers import Caller
from turnout._runtime.process import on_fork, was_forked
from turnout._runtime.threads import in_background
from turnout._store.ledger import Ledger

_TURNS_OF_A_FORK = 100
_WAIT_SECONDS = 2.0


class EarlyTurns:
    """Records a process's first turns before their replies return, and leaves later ones to the batches.

    Celery, RQ and multiprocessing end a forked worker with `os._exit`, which runs no hook and may come right
    after the reply. A worker that outlives its early turns can lose only a small share.
    """

    def __init__(self, pipeline: Pipeline, ledger: Ledger, record: Callable[[], None]) -> None:
        self._pipeline = pipeline
        self._ledger = ledger
        self._record = record
        self._begin()
        on_fork(child=self._begin)

    def _begin(self) -> None:
        self._left = _TURNS_OF_A_FORK if was_forked() else 1
        self._pipeline.before_reply = self._before_reply
        self._ledger.at_risk = self._pipeline.shadows.pool.unfinished

    async def _before_reply(self, caller: Caller) -> None:
        self._left -= 1
        try:
            if self._left >= 0 and await caller.wait(
                in_background(self._record, may_hang=True), _WAIT_SECONDS
            ):
                return
        except RuntimeError:  # Python 3.12 starts no thread at exit, where the hooks are running anyway
            pass
        self._pipeline.before_reply = None
        self._ledger.at_risk = list
