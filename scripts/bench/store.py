"""Rollbacks, evidence and long conversations."""

import itertools
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from scripts.bench.dispatch import answer, three_nodes
from scripts.bench.measure import Row, interleaved, shown, timed
from tests.databases import running_postgres
from turnout import ConversationKey, Conversations, Decision, Dispatcher, Route, TurnEvent
from turnout._release.config import Thresholds
from turnout._release.rollout import set_flag
from turnout._release.stability import stability_checks
from turnout._release.status import read_status
from turnout._store.evidence import Evidence
from turnout._store.ledger import Ledger
from turnout._store.runtime_flags import Change
from turnout._store.store import Store
from turnout._store.traffic import read_traffic

WORKERS = 8
_WORKER = """
import sys
from debt_assistant.migration import build_dispatcher
with build_dispatcher(store=sys.argv[1]):
    print(flush=True)
    sys.stdin.read()
"""


class _Fleet:
    """The debt assistant's dispatcher in each of several processes."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._running: list[subprocess.Popen[bytes]] = []

    def restart(self) -> None:
        self.close()
        command, pipe = [sys.executable, "-c", _WORKER, self._url], subprocess.PIPE
        self._running = [subprocess.Popen(command, stdin=pipe, stdout=pipe) for _ in range(WORKERS)]
        assert all(worker.stdout and worker.stdout.readline() for worker in self._running)

    def close(self) -> None:
        for worker in self._running:
            worker.terminate()
        for worker in self._running:
            worker.communicate()


def rollback(folder: Path) -> Iterator[Row]:
    yield _rollback("SQLite", f"sqlite:///{folder}/flags.db")
    with running_postgres() as postgres:
        yield _rollback("Postgres", postgres.new_database())


def _rollback(database: str, url: str) -> Row:
    with closing(_Fleet(url)) as fleet, closing(Store(url)) as store:

        def roll_back() -> float:
            set_flag(store, "AUTH", "true", Change("set", "bench"))
            started = time.perf_counter()
            done = set_flag(store, "AUTH", "false", Change("rollback", "bench"))
            assert len(done.confirmation.confirmed) == WORKERS
            return time.perf_counter() - started

        command = [sys.executable, "-m", "turnout", "rollback", "AUTH", "--store", url]
        samples = {
            "restart": timed(fleet.restart),
            "ours": roll_back,
            "command": timed(lambda: subprocess.run(command, check=True, capture_output=True)),
        }
        times = interleaved(samples, rounds=3, warm=False)
    also = f"and at most 0.5 s; the whole command, with Python's start, takes {shown(times['command'])}"
    what = f"A rollback confirmed by {WORKERS} workers on {database}"
    return Row(what, times["ours"], "their restart", times["restart"], 1 / 20, also, times["ours"] <= 0.5)


def evidence(folder: Path) -> Iterator[Row]:
    """Both ledgers hold six simulated days, written by the real ledger."""
    stores = {turns: _ledger_of(turns, folder) for turns in (10_000, 1_000_000)}
    readers: dict[str, Callable[[Store], object]] = {
        "status": read_status,
        "gate evidence": lambda store: list(
            stability_checks("AUTH", Evidence(store, "default", "AUTH", time.time(), 5), Thresholds())
        ),
    }
    for what, read in readers.items():
        samples = {str(turns): timed(lambda s=store, r=read: r(s)) for turns, store in stores.items()}  # type: ignore[misc]
        times = interleaved(samples, rounds=30)
        yield Row(f"{what.capitalize()} on 1,000,000 turns", times["1000000"], "10,000", times["10000"], 2)


def _ledger_of(turns: int, folder: Path) -> Store:
    store, now = Store(f"sqlite:///{folder}/{turns}.db"), datetime.now(UTC)
    key, decision = ConversationKey("acme", "debt", "s"), Decision("graph", "flag_on")
    event = TurnEvent(key, "AUTH", decision, "graph", "flag_on", "AUTH", False, False, False, None, 0.0, now)
    with closing(Ledger(store, "default")) as ledger:
        for number in range(turns):
            at = now - timedelta(days=6 * (1 - number / turns))
            ledger(replace(event, at=at, handoff=number % 50 == 0, seconds=0.01 + number % 97 / 200))
            if number % 20_000 == 0:
                ledger.flush()
    assert read_traffic(store, 7 * 24)["default"]["AUTH"].graph.turns == turns
    return store


def long_conversation(folder: Path) -> Iterator[Row]:
    with Dispatcher(answer, [Route("AUTH", three_nodes())], store=f"sqlite:///{folder}/long.db") as app:
        chats, numbers, samples = Conversations(app, "AUTH"), itertools.count(), {}
        for turn in (50, 500):
            key = ConversationKey("acme", "debt", str(turn))
            samples[str(turn)] = say = timed(lambda key=key: chats.send(key, "oi", str(next(numbers))))  # type: ignore[misc]
            for _ in range(turn - 10):
                say()
        times = interleaved(samples, rounds=20, warm=False)
    yield Row("Turn 500 of a conversation", times["500"], "turn 50", times["50"], 1.5)
