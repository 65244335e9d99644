# ruff: noqa: F401, F811 - imported fixtures
import signal
import subprocess
import sys
import threading

import pytest

from agent_gateway.channels.mailbox import LEASE_SECONDS
from agent_gateway.channels.whatsapp.numbers import SAMPLE_NUMBER
from agent_gateway.channels.whatsapp.sandbox import event
from tests.gateway.whatsapp_rig import KEY, message, rig, rigs
from tests.store.support import dump
from tests.waiting import eventually
from turnout import Outcome

DAY = 24 * 3600
CLAIM_AND_DIE = """
import os, sys
from agent_gateway.channels.mailbox import Mailbox
assert Mailbox(sys.argv[1]).claim("in", 1)
os.kill(os.getpid(), 9)
"""


def test_workers_share_a_batch_and_keep_each_conversation_in_order(rigs, store_url):
    workers, people = [rigs(store_url).start() for _ in range(3)], [f"551198765000{n}" for n in range(4)]
    batch = [message(str(n), who, timestamp=str(100 + n)) for n in reversed(range(5)) for who in people]
    halves = [event(SAMPLE_NUMBER, messages=half)["entry"][0] for half in (batch[:7], batch[7:])]
    for worker in workers:
        assert worker.post({"object": "whatsapp_business_account", "entry": halves}).status_code == 200
    workers[0].replies()
    assert sum(len(worker.heard) for worker in workers) == 20
    for who in people:
        texts = [sent["text"] for sent in workers[0].sandbox.sent if sent["to"] == f"+{who}"]
        assert texts == [f"eco: {n}" for n in range(5)]


def test_a_slow_turn_keeps_its_lease_and_delays_neither_the_acknowledgement_nor_other_people(rig):
    go = threading.Event()
    rig.respond = lambda heard: Outcome(heard.text if heard.text != "lento" or go.wait(60) else "")
    rig.deliver(message("lento"), message("depois"), message("outro", "5511987650001"))
    eventually(lambda: rig.sandbox.sent)
    first = rig.rows("box = 'in'")[0].due_at
    eventually(lambda: rig.rows("box = 'in'")[0].due_at > first, 30)
    go.set()
    assert rig.replies() == ["outro", "lento", "depois"]


def test_what_a_killed_worker_held_is_answered_by_the_next(rigs, store_url):
    rigs(store_url).deliver(message("1"), message("2"))
    killed = subprocess.run([sys.executable, "-c", CLAIM_AND_DIE, store_url], timeout=60)
    assert killed.returncode == -signal.SIGKILL
    successor = rigs(store_url)
    assert successor.mailbox.claim("in", 9) == []
    successor.skipped = LEASE_SECONDS
    assert successor.start().replies() == ["eco: 1", "eco: 2"]


def test_a_worker_that_lost_its_lease_adds_no_reply_and_an_abandoned_reply_is_not_resent(rigs, store_url):
    rig = rigs(store_url)
    rig.deliver(message())
    [frozen] = rig.mailbox.claim("in", 1)
    rig.skipped += LEASE_SECONDS
    [taken] = rig.mailbox.claim("in", 1)
    rig.mailbox.finish(frozen, "done", ["velha", "velha", "velha"])
    rig.mailbox.finish(taken, "done", ["talvez enviada", "seguinte"])
    rig.mailbox.claim("out", 1)
    rig.skipped += LEASE_SECONDS
    assert rig.start().replies() == ["seguinte"]


def test_a_message_that_keeps_failing_gets_an_apology_and_frees_its_conversation(rig, caplog):
    rig.respond = lambda heard: Outcome(str(int(heard.text)))
    rig.deliver(message("segredo"), message("2"))
    apology, second = rig.replies()
    assert (apology[:8], second, len(rig.heard), "segredo" in caplog.text) == ("Desculpe", "2", 6, False)


def test_a_duplicate_is_known_for_seven_days_though_its_body_is_gone(rigs, store_url):
    rig, sent = rigs(store_url).start(), message("segredo")
    rig.deliver(sent)
    rig.replies()
    assert not [
        text for text in ("segredo", "8765000", sent["id"]) if text in dump(store_url, "gateway_mail")
    ]
    rig.skipped += 7 * DAY + 60
    rig.mailbox.prune()
    rig.deliver(sent)
    assert rig.replies() == ["eco: segredo"]
    rig.skipped += DAY
    rig.mailbox.prune()
    assert dump(store_url, "gateway_mail") == "[]"


def test_erasing_a_conversation_drops_what_waits_and_what_is_in_flight(rigs, store_url):
    rig, go, waiting = rigs(store_url).start(), threading.Event(), message("segredo")
    rig.respond = lambda heard: Outcome(f"{go.wait(60)} {heard.text}")
    rig.deliver(message("segredo"), waiting)
    eventually(lambda: rig.heard)
    [erase] = rig.on_erase
    erase(KEY)
    go.set()
    rig.deliver(waiting)
    rig.channels.close()
    assert (len(rig.heard), rig.replies()) == (1, [])
    assert not [text for text in ("segredo", "8765000") if text in dump(store_url)]


def test_closing_finishes_the_turn_in_flight_and_sends_its_reply(rig):
    rig.respond = lambda _: Outcome(str(threading.Event().wait(0.3)))
    rig.deliver(message())
    eventually(lambda: rig.heard)
    rig.channels.close()
    assert len(rig.sandbox.sent) == 1


def test_a_webhook_gets_503_while_the_store_is_down_and_its_retry_is_answered(rigs, postgres):
    rig, body = rigs(postgres.new_database()).start(), event(SAMPLE_NUMBER, messages=[message()])
    postgres.stop()
    try:
        assert rig.post(body).status_code == 503
    finally:
        postgres.start()
    assert rig.post(body).status_code == 200
    assert rig.replies() == ["eco: oi"]
