"""Pauses in real savers. Each `worker()` stands for another process: it shares nothing but the database."""

import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import interrupt

from tests.library.support import KEY, dispatcher, does, turn
from turnout import Conversations, TurnFailed, effect
from turnout._app.dispatcher import wiring_of
from turnout._runtime.callers import BLOCKING
from turnout.checkpoints import open_checkpointer

pytestmark = pytest.mark.extras


@pytest.fixture
def done():
    return []


@pytest.fixture
def approve(done):
    hold = effect(lambda: done.append("hold"), name="hold")
    refund = effect(lambda: done.append("refund"), name="refund")

    def approve(values):
        hold()
        if interrupt("Refund?") == "yes":
            refund()
        return {"outcome": "Settled."}

    return approve


@pytest.fixture
def worker(store_url, approve, monkeypatch):
    monkeypatch.setenv("MIGRATE_AUTH_TO_LANGGRAPH", "true")
    with ExitStack() as stack:

        def start():
            saver = stack.enter_context(open_checkpointer(store_url))
            app = dispatcher(approve, route={"resumable": True}, store=store_url, checkpointer=saver)
            return stack.enter_context(app)

        yield start


def test_another_worker_resumes_the_pause(worker, done):
    assert Conversations(worker(), "AUTH").send(KEY, "refund", "m1").paused
    other = Conversations(worker(), "AUTH")
    assert other.send(KEY, "refund", "m1").paused
    assert asyncio.run(other.asend(KEY, "yes", "m2")).message == "Settled."
    assert (done, other.get(KEY).context) == (["hold", "refund"], {})


def test_answers_that_race_resume_it_once(worker, done):
    workers = [worker() for _ in range(4)]
    context, together = workers[0].dispatch(turn("refund")).context, threading.Barrier(4)

    def answer(number):
        together.wait()
        try:
            return workers[number].dispatch(turn("yes", context=context, message_id=f"m{number}")).message
        except TurnFailed:
            return "failed"

    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(answer, range(4))) == ["Settled.", "failed", "failed", "failed"]
    assert done == ["hold", "refund"]


def test_a_message_that_was_sent_before_the_question_does_not_answer_it(
    store_url, approve, done, monkeypatch
):
    monkeypatch.setenv("MIGRATE_AUTH_TO_LANGGRAPH", "true")
    started, queued, sleep = threading.Event(), threading.Event(), type(BLOCKING).sleep
    monkeypatch.setattr(type(BLOCKING), "sleep", lambda *args: queued.set() or sleep(*args))
    slow = does(lambda: started.set() or queued.wait(20))
    app = dispatcher(slow, approve, route={"resumable": True}, store=store_url, checkpointer=InMemorySaver())
    with app, ThreadPoolExecutor(1) as pool:
        conversations = Conversations(app, "AUTH")
        first = pool.submit(conversations.send, KEY, "yes", "m1")
        started.wait(20)
        second = conversations.send(KEY, "yes", "m2")
        assert (first.result().message, second.message, done) == ("Refund?", "Refund?", ["hold"])
        assert (conversations.send(KEY, "yes", "m3").message, done) == ("Settled.", ["hold", "refund"])


def test_a_message_that_waited_in_the_hosts_own_line_does_not_answer_it_either(worker, done):
    conversations = Conversations(worker(), "AUTH")
    conversations.send(KEY, "refund")
    with conversations.hold(KEY, waited=True):
        assert (conversations.send(KEY, "yes").message, done) == ("Refund?", ["hold"])
    with conversations.hold(KEY):
        assert (conversations.send(KEY, "yes").message, done) == ("Settled.", ["hold", "refund"])


def test_an_answer_that_the_host_lost_can_be_delivered_again(worker, done):
    context = worker().dispatch(turn("refund")).context
    replies = [worker().dispatch(turn("yes", context=context, message_id="m2")).message for _ in range(2)]
    assert (replies, done) == (["Settled."] * 2, ["hold", "refund"])


def test_amending_the_state_voids_the_pause(worker, done):
    conversations = Conversations(worker(), "AUTH")
    conversations.send(KEY, "refund")
    conversations.amend(KEY, state="HUMAN")
    conversations.amend(KEY, state="AUTH")
    assert (conversations.send(KEY, "yes").message, "refund" in done) == ("Refund?", False)


@pytest.mark.parametrize("erase", ["forget", "prune"])
def test_an_erased_pause_is_asked_again(worker, done, erase):
    app = worker()
    context = app.dispatch(turn("refund")).context
    if erase == "forget":
        Conversations(app).forget(KEY)
    else:
        wiring_of(app).pipeline.checkpoints.prune(time.time() + 1, None, dry_run=False)
    assert not list(app.checkpointer.list(None))
    assert (app.dispatch(turn("yes", context=context)).message, "refund" in done) == ("Refund?", False)


def test_pruning_older_turns_keeps_the_claim_on_a_pause(worker, done):
    app = worker()
    app.dispatch(turn("refund"))
    cutoff = time.time()
    context = app.dispatch(turn("refund")).context
    app.dispatch(turn("yes", context=context, message_id="m2"))
    assert wiring_of(app).pipeline.checkpoints.prune(cutoff, None, dry_run=False) == 1
    with pytest.raises(TurnFailed, match="Another message"):
        app.dispatch(turn("yes", context=context, message_id="m3"))
    assert done.count("refund") == 1


def test_an_async_saver_holds_pauses(approve, done, tmp_path, monkeypatch):
    from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

    monkeypatch.setenv("MIGRATE_AUTH_TO_LANGGRAPH", "true")

    async def say(text, context):
        async with AsyncSqliteSaver.from_conn_string(str(tmp_path / "saver.db")) as saver:
            app = dispatcher(approve, route={"resumable": True}, checkpointer=saver)
            return await app.adispatch(turn(text, context=context))

    asked = asyncio.run(say("refund", {}))
    assert (asyncio.run(say("yes", asked.context)).message, done) == ("Settled.", ["hold", "refund"])


def test_a_saver_that_is_down_keeps_the_pause_and_lets_a_rollback_answer(worker, done, mocker, monkeypatch):
    app = worker()
    context = app.dispatch(turn("refund")).context
    mocker.patch.object(app.checkpointer, "put_writes", side_effect=ConnectionError)
    with pytest.raises(TurnFailed, match="could not be loaded"):
        app.dispatch(turn("yes", context=context))
    monkeypatch.setenv("MIGRATE_AUTH_TO_LANGGRAPH", "false")
    outcome = app.dispatch(turn("yes", context=context))
    assert (outcome.message, outcome.paused, done) == ("legacy", False, ["hold"])
