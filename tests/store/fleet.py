"""Worker processes on one store, and the commands that an operator runs against them."""

import json
import os
import signal
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path

import pytest
from typer.testing import CliRunner

from tests.waiting import eventually
from turnout._cli.app import app
from turnout._store.fleet import members
from turnout._store.store import Store

ROOT = Path(__file__).parents[2]
TURNOUT = Path(sys.executable).with_name("turnout")


class Fleet:
    def __init__(self, url, store):
        self.url, self.store, self.processes = url, store, []

    def spawn(self, *arguments, **environment):
        process = subprocess.Popen(
            [sys.executable, *arguments],
            env={**os.environ, "TURNOUT_STORE_URL": self.url, **environment},
            cwd=ROOT,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        self.processes.append(process)
        return process

    def start(self, forks=0, **environment):
        expected = len(members(self.store)) + 1 + forks
        process = self.spawn("-m", "tests.store.fleet_worker", "--forks", str(forks), **environment)
        eventually(lambda: len(members(self.store)) == expected)
        return process

    def pause(self, process):
        # Under the write lock, so that a worker is never paused while it holds SQLite's.
        with self.store.transaction():
            process.send_signal(signal.SIGSTOP)
            os.waitpid(process.pid, os.WUNTRACED)

    def run(self, *arguments):
        return CliRunner().invoke(app, [*arguments, "--store", self.url], catch_exceptions=False)

    def json(self, *arguments):
        return json.loads(self.run(*arguments, "--json").stdout)

    def rows(self, table):
        with self.store.connection() as db:
            return db.execute(table.select()).all()

    def end(self):
        for process in self.processes:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.__exit__(None, None, None)


def engine_of(process, state="AUTH"):
    print(state, file=process.stdin, flush=True)
    return process.stdout.readline().strip()


@pytest.fixture
def fleet(store_url, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with closing(Store(store_url)) as store:
        started = Fleet(store_url, store)
        yield started
        started.end()
