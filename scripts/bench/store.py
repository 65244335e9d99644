"""Rollbacks, evidence and long conversations."""

import itertools
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any

from scripts.bench.dispatch import three_nodes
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
_EVENT = TurnEvent(
    key=ConversationKey("acme", "debt", "s"),
    state="AUTH",
    decision=Decision("graph", "flag_on"),
    engine="graph",
    reason="flag_on",
    next_state="AUTH",
    handoff=False,
    failed=False,
    refused=False,
    error=None,
    seconds=0.0,
    at=datetime.now(UTC),
)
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
        end_all(self._running)


def end_all(processes: Sequence[subprocess.Popen[Any]]) -> None:
    """Signal them all first, so that they shut down side by side."""
    for process in processes:
        process.terminate()
    for process in processes:
        process.communicate()


def rollback(folder: Path) -> Iterator[Row]:
    yield _rollback("SQLite", f"sqlite:///{folder}/flags.db")
    with running_postgres() as postgres:
        yield _rollback("Postgres", postgres.new_database())


def _rollback(database: str, url: str) -> Row:
    with closing(_Fleet(url)) as fleet, closing(Store(url)) as store:

        def from_the_graph(work: Callable[[], object]) -> float:
            set_flag(store, "AUTH", "true", Change("set", "bench"))
            return timed(work)()

        def roll_back() -> None:
            done = set_flag(store, "AUTH", "false", Change("rollback", "bench"))
            assert len(done.confirmation.confirmed) == WORKERS

        command = [sys.executable, "-m", "turnout", "rollback", "AUTH", "--store", url]
        samples: dict[str, Callable[[], float]] = {
            "restart": timed(fleet.restart),
            "ours": partial(from_the_graph, roll_back),
            "command": partial(from_the_graph, partial(subprocess.check_output, command)),
        }
        fleet.restart()
        times = interleaved(samples, rounds=3, warm=False)
    also = f"and at most 0.5 s; the whole command, with Python's start, takes {shown(times['command'])}"
    what = f"A rollback confirmed by {WORKERS} workers on {database}"
    return Row(what, times["ours"], "their restart", times["restart"], 1 / 20, also, times["ours"] <= 0.5)


def evidence(folder: Path) -> Iterator[Row]:
    """Both ledgers hold six simulated days, written by the real ledger."""
    stores = {turns: _ledger_of(turns, folder) for turns in (10_000, 1_000_000)}
    hour = (time.time() // 3600 - 1) * 3600

    def row(what: str, reads: Mapping[str, Callable[[Store], object]], rounds: int) -> Row:
        """For the one of `reads` that has the highest ratio."""
        samples = {
            f"{name} {turns}": timed(partial(read, store))
            for name, read in reads.items()
            for turns, store in stores.items()
        }
        times = interleaved(samples, rounds)
        worst = max(reads, key=lambda name: times[f"{name} 1000000"] / times[f"{name} 10000"])
        large, small = times[f"{worst} 1000000"], times[f"{worst} 10000"]
        return Row(f"{what} on 1,000,000 turns{worst}", large, "10,000", small, 2)

    def gate(now: float, store: Store) -> object:
        return list(stability_checks("AUTH", Evidence(store, "default", "AUTH", now, 5), Thresholds()))

    # How many single turns a gate reads depends on where in the hour its days begin.
    at_each_minute = {
        f", at the worst minute of the hour (:{minute:02})": partial(gate, hour + minute * 60 + 1)
        for minute in range(60)
    }
    yield row("Status", {"": read_status}, 30)
    yield row("Gate evidence", at_each_minute, 15)
    oldest = datetime.fromtimestamp(hour + 3599, UTC) - timedelta(days=5)
    for store in stores.values():
        with closing(Ledger(store, "default")) as ledger:
            ledger(replace(_EVENT, engine="legacy", reason="flag_off", at=oldest))
    yield row("The same with a legacy turn in the oldest hour,", at_each_minute, 15)


def _ledger_of(turns: int, folder: Path) -> Store:
    store, now = Store(f"sqlite:///{folder}/{turns}.db"), datetime.now(UTC)
    with closing(Ledger(store, "default")) as ledger:
        for number in range(turns):
            at = now - timedelta(days=6 * (1 - number / turns))
            ledger(replace(_EVENT, at=at, handoff=number % 50 == 0, seconds=0.01 + number % 97 / 200))
            if number % 20_000 == 0:
                ledger.flush()
    assert read_traffic(store, 7 * 24)["default"]["AUTH"].graph.turns == turns
    return store


def long_conversation(folder: Path) -> Iterator[Row]:
    with Dispatcher(None, [Route("AUTH", three_nodes())], store=f"sqlite:///{folder}/long.db") as app:
        chats, numbers, samples = Conversations(app, "AUTH"), itertools.count(), {}

        def say(session: str) -> None:
            assert (
                chats.send(ConversationKey("acme", "debt", session), "oi", str(next(numbers))).engine
                == "graph"
            )

        for turn in (50, 500):
            samples[str(turn)] = timed(partial(say, str(turn)))
            for _ in range(turn - 10):
                say(str(turn))
        times = interleaved(samples, rounds=20, warm=False)
    yield Row("Turn 500 of a conversation", times["500"], "turn 50", times["50"], 1.5)
