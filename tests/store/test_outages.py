"""A real Postgres that stops and starts, and a real PgBouncer in front of it."""

import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from tests.databases import USER, free_port, program
from tests.library.support import KEY, dispatcher, does, says, turn
from tests.library.test_journal import recorder
from tests.store.support import dump
from tests.store.test_conversations import count
from tests.waiting import eventually
from turnout import ConversationKey, Conversations, TurnFailed, effect, query
from turnout._store.runtime_flags import Change, change_flags
from turnout._store.store import Store


@pytest.fixture
def store_url(postgres):
    return postgres.new_database()


@contextmanager
def down(postgres):
    postgres.stop()
    try:
        yield
    finally:
        postgres.start()


def set_flag(url, value):
    change_flags(Store(url), {"MIGRATE_AUTH_TO_LANGGRAPH": value}, Change("set", "test"))


def test_a_restart_between_turns_needs_no_restart_of_the_service(worker, postgres):
    chats = Conversations(worker(legacy=count), "AUTH")
    chats.send(KEY, "a")
    with down(postgres):
        pass
    assert chats.send(KEY, "b").message == "2:b"


def test_a_plain_dispatcher_answers_on_its_last_flags_and_recovers(worker, postgres, store_url):
    set_flag(store_url, "true")
    app = worker(does(query(name="clock")(lambda: 1)), says())
    with down(postgres):
        assert [app.dispatch(turn(message_id=f"m{n}")).engine for n in range(3)] == ["graph"] * 3
        app.flush()
    set_flag(store_url, "false")
    eventually(lambda: app.explain(KEY, "AUTH").mode == "legacy")
    app.flush()
    assert dump(store_url, "turnout_turns").count("flag_on") == 3


@pytest.mark.usefixtures("flag_on")
def test_a_worker_that_starts_with_the_store_down_stays_on_legacy_until_it_answers(worker, postgres):
    with down(postgres):
        app = worker()
        assert (app.dispatch(turn()).engine, app.explain(KEY, "AUTH").source) == ("legacy", "store")
    eventually(lambda: app.dispatch(turn()).engine == "graph")


@pytest.mark.usefixtures("flag_on")
@pytest.mark.parametrize(("options", "message_id"), [({}, "m"), ({"key": lambda **_: "deal"}, None)])
def test_an_effect_whose_intent_cannot_commit_is_not_performed(worker, postgres, options, message_id):
    charge, done = recorder(**options)
    plain, done_after = recorder()

    def graph():
        for call in (charge, plain):
            with suppress(Exception):
                call(1)

    app = worker(does(graph), says())
    with down(postgres), pytest.raises(TurnFailed, match="intent could not be recorded"):
        app.dispatch(turn(message_id=message_id))
    assert done + done_after == []


def test_a_result_that_could_not_commit_is_recorded_when_the_store_is_back(worker, postgres, store_url):
    done = []

    @effect
    def charge() -> str:
        done.append(postgres.stop())
        return "paid"

    app = worker(legacy=lambda turn: charge())
    try:
        with pytest.raises(TurnFailed, match="result could not be recorded") as failure:
            app.dispatch(turn(message_id="m"))
    finally:
        postgres.start()
    assert failure.value.effects[0].status == "performed"
    assert (app.dispatch(turn(message_id="m")).message, len(done)) == ("paid", 1)


def test_a_conversation_that_cannot_be_loaded_or_saved_fails_clearly(worker, postgres, mocker):
    legacy = mocker.Mock(side_effect=lambda turn: postgres.stop() or "ok")
    chats = Conversations(worker(legacy=legacy), "AUTH")
    try:
        with pytest.raises(TurnFailed, match="could not be saved"):
            chats.send(KEY, "a")
        with pytest.raises(TurnFailed, match="could not be loaded"):
            chats.send(KEY, "b")
    finally:
        postgres.start()
    assert legacy.call_count == 1


@pytest.fixture
def pgbouncer(postgres, store_url):
    port, settings = free_port(), Path(postgres.folder, "pgbouncer.ini")
    settings.write_text(
        f"[databases]\n* = host=127.0.0.1 port={postgres.port} user=postgres\n[pgbouncer]\n"
        f"listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
        "auth_type = any\npool_mode = transaction\ndefault_pool_size = 2\n"
    )

    def listening():
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([program("pgbouncer"), "-q", settings], user=USER) as process:
        try:
            eventually(listening)
            yield store_url.replace(f":{postgres.port}/", f":{port}/")
        finally:
            process.kill()


def test_it_works_behind_pgbouncer_in_transaction_mode(pgbouncer):
    charge, done = recorder(key=lambda **_: "deal")
    with dispatcher(legacy=lambda turn: charge(1) and count(turn), store=pgbouncer) as app:
        chats = Conversations(app, "AUTH")
        keys = [ConversationKey("acme", "debt", str(number % 6)) for number in range(60)]
        with ThreadPoolExecutor(6) as pool:
            list(pool.map(lambda key: chats.send(key, "x"), keys))
        assert ({chats.get(key).context["count"] for key in keys}, len(done)) == ({10}, 6)
