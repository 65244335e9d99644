"""Real workers, killed and frozen at each step of a charge."""

import multiprocessing
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest

from tests.store.checkout_worker import work
from tests.store.support import dump

PAID = {"reply": "pay-1", "turns": 1}
FORKS = multiprocessing.get_context("forkserver")
IMPORTED_ONCE = ["alembic.command", "psycopg", "turnout._app.store_link", "turnout._store.transcripts"]


class Worker:
    def __init__(self, *arguments):
        self._line, theirs = FORKS.Pipe()
        self._process = FORKS.Process(target=work, args=(theirs, *arguments))
        with theirs:
            self._process.start()

    def ask(self, **order):
        self._line.send(order)
        return self.hear()

    def hear(self):
        return self._line.recv()

    def send_signal(self, number):
        os.kill(self._process.pid, number)

    def close(self):
        self._process.kill()
        self._process.join()
        self._line.close()


@pytest.fixture
def side_by_side(store_url, tmp_path, request):
    """Plays each case on a database of its own, all at once, since each waits out a dead worker's lease."""
    FORKS.set_forkserver_preload(IMPORTED_ONCE)

    def play(scenario, cases):
        def one(number, url, case):
            provider = tmp_path / f"charges-{number}"
            provider.touch()
            with ExitStack() as stack:

                def start(idempotent):
                    return stack.enter_context(closing(Worker(url, provider, idempotent)))

                return case, scenario(start, *case), len(provider.read_text().splitlines())

        if store_url.startswith("sqlite"):
            urls = [f"{store_url}{number}" for number in range(len(cases))]
        else:
            urls = [request.getfixturevalue("postgres").new_database() for _ in cases]
        with ThreadPoolExecutor(len(cases)) as pool:
            return list(pool.map(one, range(len(cases)), urls, cases))

    return play


def test_a_killed_worker_and_a_second_message_make_one_charge(side_by_side):
    def scenario(start, point, second_id, idempotent):
        first, second = start(idempotent), start(idempotent)
        assert first.ask(id="m-1", at=point, signal="SIGKILL") == {"reached": point}
        return second.ask(id=second_id)

    expected = {
        ("before the charge", "m-1", True): PAID,
        ("after the charge", "m-1", True): PAID,
        ("after the charge", "retyped", True): PAID,
        ("after the charge", "retyped", False): {"error": "EffectInDoubt"},
        ("before the save", "m-1", False): PAID,
        ("before the save", "retyped", False): PAID,
    }
    assert side_by_side(scenario, list(expected)) == [(case, reply, 1) for case, reply in expected.items()]


def test_a_worker_that_is_paused_past_its_turn_and_wakes_makes_one_charge(side_by_side):
    def scenario(start, point):
        first, second = start(True), start(True)
        assert first.ask(id="m-1", at=point, signal="SIGSTOP") == {"reached": point}
        meanwhile = second.ask(id="m-1")
        first.send_signal(signal.SIGCONT)
        return [meanwhile, first.hear(), second.ask(id="m-1")]

    lost, in_doubt = {"error": "TurnFailed"}, {"error": "EffectInDoubt"}
    expected = {
        ("before the intent",): [PAID, lost, PAID],
        ("before the charge",): [in_doubt, lost, PAID],
        ("after the charge",): [in_doubt, lost, PAID],
        ("before the save",): [PAID, lost, PAID],
    }
    assert side_by_side(scenario, list(expected)) == [(case, told, 1) for case, told in expected.items()]


def test_workers_that_start_together_on_an_empty_database_all_come_up(store_url):
    code = f"""
import os, alembic.script, turnout._app.store_link
from turnout import ConversationKey, Conversations, Dispatcher
for _ in range(3):
    os.fork()
with Dispatcher(lambda turn: "up", store={store_url!r}) as app:
    reply = Conversations(app, "AUTH").send(ConversationKey("t", "a", str(os.getpid())), "oi").message
os.write(1, reply.encode())
"""
    ran = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (ran.stdout, ran.stderr) == ("up" * 8, "")
    assert dump(store_url, "turnout_turns").count("'AUTH'") == 8
