"""The worker processes, forked from one that has already imported both engines."""

import multiprocessing
import os
import random
import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from multiprocessing.process import BaseProcess
from unittest.mock import patch

from debt_assistant.conversation.legacy.crew import _OFFLINE
from scripts.chaos.worker import Plan, work

_WORKERS = 3
# What a worker would otherwise import at its start or first use.
_IMPORTED_LATE = (
    "alembic.command", "crewai", "crewai.llms.providers.openai.completion", "httpcore", "langchain_openai",
    "openai.resources", "psycopg", "turnout._app.store_link", "turnout._store.transcripts",
    "langgraph.checkpoint.postgres",
)  # fmt: skip
_FORKS = multiprocessing.get_context("forkserver")


class Fleet:
    def __init__(self, plan: Plan, listener: socket.socket) -> None:
        self._plan, self._listener, self._numbers = plan, listener, count()
        self.workers: list[BaseProcess] = []
        self._outdated: list[BaseProcess] = []

    def replenish(self) -> None:
        self.workers = [worker for worker in self.workers if worker.is_alive()]
        while len(self.workers) < _WORKERS:
            worker = _FORKS.Process(target=work, args=(self._plan, self._listener, next(self._numbers)))
            worker.start()
            self.workers.append(worker)

    def roll_out(self, release: int) -> bool:
        """Replace one more worker, so that for a while two releases serve. True once all run this one."""
        if release != self._plan.release:
            self._plan, self._outdated = replace(self._plan, release=release), list(self.workers)
        if self._outdated:
            _stop([self._outdated.pop()])
            self.replenish()
        return not self._outdated

    def kill_one(self, dice: random.Random) -> None:
        victim = dice.choice(self.workers)
        victim.kill()
        victim.join()


@contextmanager
def running_fleet(plan: Plan, listener: socket.socket) -> Iterator[Fleet]:
    _FORKS.set_forkserver_preload([work.__module__, *_IMPORTED_LATE])
    fleet = Fleet(plan, listener)
    with tempfile.TemporaryDirectory() as storage:
        try:
            # The parent imports CrewAI ahead of legacy, so it must be kept offline as legacy keeps it.
            with patch.dict(os.environ, _OFFLINE, CREWAI_STORAGE_DIR=storage, PYTHON_DOTENV_DISABLED="1"):
                fleet.replenish()
            yield fleet
        finally:
            _stop(fleet.workers)


def _stop(workers: list[BaseProcess]) -> None:
    for worker in workers:
        worker.terminate()
    for worker in workers:
        worker.join(10)
        worker.kill()
        worker.join()
