"""Real processes that end right after their turn."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import sqlalchemy as sa

from tests.library.support import FLAG
from turnout.database import open_database

APP = """
import os, threading, time
from tests.library.support import *
from turnout import Guard

def in_a_fork(work):
    if not (child := os.fork()):
        work()
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0

def ask(app, session):
    print(app.dispatch(turn(key=ConversationKey("acme", "debt", str(session)))).reason, flush=True)
"""
SHADOW_RUNS = "SELECT reason, total FROM turnout_hours WHERE engine = 'shadow' ORDER BY 1"


@pytest.fixture
def run(store_url):
    def run(flag, program, question):
        settings = {**os.environ, FLAG: flag, "TURNOUT_STORE_URL": store_url}
        command, root = [sys.executable, "-c", APP + program], Path(__file__).parents[2]
        said = subprocess.check_output(command, env=settings, cwd=root, text=True, timeout=120)
        engine = open_database(store_url)
        with engine.connect() as db:
            rows = db.execute(sa.text(question)).all()
        engine.dispose()
        return said.split(), rows

    return run


def test_workers_that_live_for_two_turns_reach_the_ledger_and_trip_the_guard(run):
    program = """
dispatcher().close()  # so that no fork has the imports to do
def work():
    app = dispatcher(crash, guard=Guard(consecutive_failures=4))
    ask(app, os.getpid()), ask(app, -os.getpid())
for _ in range(3):
    in_a_fork(work)
"""
    said, ledger = run("true", program, "SELECT reason FROM turnout_turns ORDER BY id")
    assert said == [row.reason for row in ledger] == ["fallback"] * 4 + ["flag_off"] * 2


@pytest.mark.parametrize("store_url", ["sqlite"], indirect=True)
def test_every_shadow_run_is_compared_or_counted_as_dropped_however_its_process_ends(run):
    program = """
from turnout._app import store_link
store_link._EXIT_SECONDS = 1
stuck = dispatcher(does(threading.Event().wait), says())
in_a_fork(lambda: ask(stuck, 1))
ask(stuck, 2), ask(stuck, 3)

def after_the_main_thread():
    while threading.main_thread().is_alive():
        time.sleep(0.01)

late = dispatcher(does(after_the_main_thread), says("legacy"))
ask(late, 4)
from concurrent.futures import ThreadPoolExecutor
uses_an_executor = does(lambda: ThreadPoolExecutor().submit(int))
pooled = dispatcher(does(after_the_main_thread), uses_an_executor, says("legacy"))
ask(pooled, 5)
"""
    counted = dict(run("shadow", program, SHADOW_RUNS)[1])
    # Python 3.12 starts no thread at exit, so there the fourth may be dropped too.
    assert counted == {"dropped": 4, "match": 1} or (sys.version_info[:2], counted) == (
        (3, 12),
        {"dropped": 5},
    )
