import asyncio
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import MessagesState
from typer.testing import CliRunner

from tests.library.support import FLAG, KEY, chain, dispatcher, says, turn
from tests.library.test_journal import recorder
from tests.waiting import eventually
from turnout import ConfigError, ConversationKey, Conversations, Dispatcher, Route
from turnout._cli.app import app as cli
from turnout._release.golden.rehearsal import rehearse
from turnout.checkpoints import open_checkpointer
from turnout.testing import Chat

pytestmark = pytest.mark.usefixtures("flag_on")
THREAD = {"configurable": {"thread_id": "acme:debt:s-1"}}


@pytest.fixture
def saver(store_url):
    with open_checkpointer(store_url) as saver:
        yield saver


class Talk(MessagesState, total=False):
    state_manager_ref: Any
    also_live: Any
    outcome: Any


def test_a_graph_sees_legacys_turns_and_nothing_left_over_from_its_own(saver):
    charge, done = recorder()

    def node(values):
        said = "|".join(message.content for message in values["messages"])
        if said.endswith("quiet"):
            return {}
        return {"outcome": {"message": said, "effects": [charge.defer(1)]}, "also_live": [threading.Lock()]}

    app = Dispatcher(lambda turn: "L", [Route("AUTH", chain(node, schema=Talk))], checkpointer=saver)
    chat = Chat(app, "AUTH", key=KEY, flags={}, deps=threading.Lock())
    for flag, text in (("true", "a\0"), ("false", "b"), ("true", "c"), ("true", "quiet")):
        chat.flags["AUTH"] = flag
        outcome = chat.send(text)
    assert (outcome.reason, done) == ("fallback", [1, 1])
    assert chat.history[5]["content"] == "a\0|a\0|b|L|c"
    latest, first = saver.list(THREAD)
    values = chain(node, schema=Talk, checkpointer=saver).get_state(THREAD).values
    assert (len(values["messages"]), len(first.checkpoint["channel_values"]["messages"])) == (5, 1)
    assert (values["also_live"], "state_manager_ref" in values) == (["<lock>"], False)
    assert latest.metadata["state"] == "AUTH"


def test_shadow_and_golden_runs_write_nothing(monkeypatch):
    monkeypatch.setenv(FLAG, "shadow")
    with dispatcher(checkpointer=InMemorySaver()) as app:
        app.dispatch(turn())
        assert rehearse(app, turn(), "graph").outcome.engine == "graph"
    assert list(app.checkpointer.list(None)) == []


def test_sync_and_async_savers_serve_an_async_caller(saver, tmp_path):
    async def scenario():
        await dispatcher(checkpointer=saver).adispatch(turn())
        async with AsyncSqliteSaver.from_conn_string(str(tmp_path / "async.db")) as other:
            await dispatcher(checkpointer=other).adispatch(turn())
            return await other.aget(THREAD)

    assert asyncio.run(scenario())["channel_values"] == saver.get(THREAD)["channel_values"] != {}


def test_a_broken_saver_costs_no_reply_and_a_wrong_one_stops_the_start(mocker):
    broken = InMemorySaver()
    mocker.patch.object(broken, "put", side_effect=OSError)
    assert dispatcher(checkpointer=broken).dispatch(turn()).engine == "graph"
    with pytest.raises(ConfigError, match="enter it"):
        dispatcher(checkpointer=open_checkpointer("sqlite:///x.db"))


def test_workers_can_open_it_together_on_an_empty_database(store_url):
    with ExitStack() as stack, ThreadPoolExecutor(4) as pool:
        savers = list(pool.map(lambda _: stack.enter_context(open_checkpointer(store_url)), range(4)))
        assert [each.get(THREAD) for each in savers] == [None] * 4


def test_the_postgres_saver_outlives_a_restart(postgres):
    with open_checkpointer(postgres.new_database()) as saver:
        app = dispatcher(checkpointer=saver)
        app.dispatch(turn())
        postgres.stop()
        postgres.start()
        app.dispatch(turn())
        assert len(list(saver.list(THREAD))) == 2


def test_prune_and_forget_cover_them(worker, saver, store_url, mocker):
    def run(*words):
        return json.loads(CliRunner().invoke(cli, [*words, "--store", store_url, "--json"]).stdout)

    chats, other = Conversations(worker(says(), checkpointer=saver), "AUTH"), ConversationKey("t", "a", "s")
    chats.send(KEY, "old")
    between = time.time()
    chats.send(KEY, "new")
    chats.send(other, "new")
    mocker.patch(
        "turnout._cli.retention.time", time=lambda: between + 30 * 86_400
    )  # thirty simulated days on
    assert [run("prune", *dry)["deleted"]["checkpoints"] for dry in (["--dry-run"], [], [])] == [1, 1, 0]
    assert [saved.checkpoint["channel_values"]["user_input"] for saved in saver.list(THREAD)] == ["new"]
    assert run("forget", str(KEY))["rows"]["checkpoints"] == 1
    chats.forget(other)
    assert list(saver.list(None)) == []


def test_forget_says_so_when_it_cannot_reach_the_checkpoints(worker, store_url, tmp_path):
    worker(checkpointer=InMemorySaver())
    result = CliRunner().invoke(
        cli, ["forget", str(KEY), "--store", store_url, "--config", tmp_path / "none"]
    )
    assert (result.exit_code, "Nothing was deleted" in result.stderr) == (2, True)


def test_a_sync_call_on_an_async_savers_own_loop_does_not_wait_for_itself(worker, tmp_path):
    async def scenario():
        async with AsyncSqliteSaver.from_conn_string(str(tmp_path / "async.db")) as saver:
            chats = Conversations(worker(checkpointer=saver), "AUTH")
            assert chats.send(KEY, "oi").engine == "graph"
            await asyncio.to_thread(eventually, lambda: saver.get(THREAD))
            with pytest.raises(ConfigError, match="to_thread"):
                chats.forget(KEY)
            assert chats.get(KEY)
            await asyncio.to_thread(chats.forget, KEY)
            assert (chats.get(KEY), await saver.aget(THREAD)) == (None, None)

    asyncio.run(scenario())
