"""A rollback on Postgres, while every worker answers turns."""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from scripts.bench.measure import Tally, shown, timed
from scripts.bench.store import end_all
from tests.databases import running_postgres
from turnout._release.rollout import set_flag
from turnout._store.runtime_flags import Change
from turnout._store.store import Store

PROCESSES, WORKERS = 8, 64
ROUNDS = 9
TARGET_SECONDS = 0.5


class _BusyFleet:
    def __init__(self, url: str) -> None:
        command = [sys.executable, "-m", "scripts.bench.busy_worker", url, str(WORKERS // PROCESSES)]
        pipe = subprocess.PIPE
        self._running = [
            subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) for _ in range(PROCESSES)
        ]

    def start(self) -> None:
        assert all(process.stdout and process.stdout.readline() for process in self._running)
        self._signal()

    def _signal(self) -> None:
        for process in self._running:
            print(file=process.stdin, flush=True)

    def expect(self, engine: str) -> int:
        """Check that `engine` answers the next turn of every worker. Returns the turns answered so far."""
        self._signal()
        said = [json.loads(process.stdout.readline()) for process in self._running if process.stdout]
        engines = [each for one in said for each in one["engines"]]
        assert engines == [engine] * WORKERS, engines
        return sum(one["turns"] for one in said)

    def close(self) -> None:
        end_all(self._running)


def busy_rollback(_: Path) -> Iterator[Tally]:
    with running_postgres("-c max_connections=700") as postgres:
        url = postgres.new_database()
        with closing(_BusyFleet(url)) as fleet, closing(Store(url)) as store:

            def roll_back() -> None:
                done = set_flag(store, "AUTH", "false", Change("rollback", "bench"))
                assert done.succeeded, done.problems
                assert len(done.confirmation.confirmed) == WORKERS

            fleet.start()
            before, started, times = fleet.expect("legacy"), time.perf_counter(), []
            for _round in range(ROUNDS):
                set_flag(store, "AUTH", "true", Change("set", "bench"))
                fleet.expect("graph")
                times.append(timed(roll_back)())
                turns = fleet.expect("legacy") - before
            rate = turns / (time.perf_counter() - started)
    median = statistics.median(times)
    yield Tally(
        f"A rollback confirmed by {WORKERS} busy workers in {PROCESSES} processes, on Postgres",
        f"{shown(median)}, and {shown(max(times))} for the slowest of {ROUNDS}, at {rate:.0f} turns a second",
        f"{TARGET_SECONDS:g} s",
        median <= TARGET_SECONDS,
    )
