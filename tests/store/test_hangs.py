"""A real Postgres that is paused or locked, and a SQLite file that is locked."""

import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import psutil
import psycopg
import pytest
import sqlalchemy as sa

from tests.library.support import KEY, dispatcher, turn
from tests.library.test_journal import recorder
from tests.waiting import eventually
from turnout import Conversations, TurnFailed, effect
from turnout._app.dispatcher import store_link_of
from turnout._store import database, hangs
from turnout.checkpoints import open_checkpointer
from turnout.database import migrate, open_database

THREAD = {"configurable": {"thread_id": str(KEY)}}


@pytest.fixture
def store_url(postgres, monkeypatch):
    monkeypatch.setattr(hangs, "QUIET_SECONDS", 0.1)
    return f"{postgres.new_database()}?connect_timeout=2"


def ask(engine, statement="SELECT 1"):
    with engine.connect() as db:
        return db.scalar(sa.text(statement))


@pytest.mark.usefixtures("flag_on")
def test_every_wait_on_a_paused_server_ends_and_all_recovers(worker, postgres, store_url, mocker):
    done, (other, others_done) = [], recorder()

    @effect
    def charge() -> str:
        done.append(postgres.pause())
        return "paid"

    engine = open_database(store_url)
    with open_checkpointer(store_url) as saver, ThreadPoolExecutor(1) as beside:
        app = worker(
            legacy=lambda turn: charge() if turn.user_input == "pay" else other(1), checkpointer=saver
        )
        closed, chats = worker(), Conversations(app, "AUTH")
        assert (ask(engine), app.dispatch(turn()).engine) == (1, "graph")

        def while_paused():
            with pytest.raises(TurnFailed, match="result could not be recorded"):
                app.dispatch(turn("pay", "PAY", message_id="m"))
            connect = mocker.spy(psycopg.Connection, "connect")
            with pytest.raises(TurnFailed, match="intent could not be recorded"):
                app.dispatch(turn("other", "PAY", message_id="n"))
            with pytest.raises(TurnFailed, match="could not be loaded"):
                chats.send(KEY, "oi")
            with pytest.raises(sa.exc.OperationalError, match="does not answer"):
                ask(engine)
            assert app.dispatch(turn()).engine == closed.dispatch(turn()).engine == "graph"
            closed.close()
            assert worker().dispatch(turn()).engine == "legacy"
            # Only the background check, which alone asks for autocommit, waits for the server again.
            assert all(call.kwargs.get("autocommit") for call in connect.call_args_list)
            mocker.stop(connect)

        try:
            beside.submit(while_paused).result(60)
        finally:
            postgres.resume()

        def recovered():
            with suppress(sa.exc.OperationalError):
                return ask(engine)

        eventually(recovered)
        assert app.dispatch(turn("pay", "PAY", message_id="m")).message == "paid"
        app.dispatch(turn())
        assert (len(done), others_done, len(list(saver.list(THREAD)))) == (1, [], 2)
    engine.dispose()


def test_a_slow_statement_on_a_live_server_ends_only_at_a_limit_that_migrations_ignore(store_url, tmp_path):
    slow = "SELECT 1 FROM pg_sleep(0.6)"
    plain, limited = open_database(store_url), open_database(store_url, longest_wait=0.2)
    assert ask(plain, slow) == 1
    with pytest.raises(sa.exc.OperationalError, match=r"no answer within 0\.2 s"):
        ask(limited, slow)
    (tmp_path / "0001.py").write_text(
        f"from alembic import op\nrevision, down_revision = '1', None\ndef upgrade(): op.execute({slow!r})"
    )
    migrate(limited, tmp_path, "slow_version")
    assert ask(plain, "SELECT version_num FROM slow_version") == "1"


def test_a_locked_table_fails_a_turn_instead_of_holding_it(worker, store_url, monkeypatch):
    monkeypatch.setattr("turnout._app.store_link.LONGEST_WAIT", 0.5)
    chats = Conversations(worker(), "AUTH")
    with psycopg.connect(store_url) as rival:
        rival.execute("SET idle_in_transaction_session_timeout = '30s'; LOCK TABLE turnout_conversations")
        with pytest.raises(TurnFailed, match="no answer within"):
            chats.send(KEY, "oi")


@pytest.mark.usefixtures("flag_on")
def sessions(url, condition):
    with psycopg.connect(url) as db:
        others = "datname = current_database() AND pid <> pg_backend_pid()"
        return db.execute(f"SELECT pid FROM pg_stat_activity WHERE {others} AND {condition}").fetchall()


def test_a_save_that_was_given_up_on_does_not_land_later(worker, store_url, monkeypatch):
    monkeypatch.setattr("turnout._app.store_link.LONGEST_WAIT", 1)

    def legacy(turn):
        if turn.user_input == "lock":
            rival.execute("LOCK TABLE turnout_conversations")
        return "ok"

    chats = Conversations(worker(legacy=legacy), "AUTH")
    with psycopg.connect(store_url) as rival:
        chats.send(KEY, "oi")
        with pytest.raises(TurnFailed, match="could not be saved"):
            chats.send(KEY, "lock")
    eventually(lambda: not sessions(store_url, "state = 'active' AND query LIKE 'WITH saved%'"))
    assert [said["content"] for said in chats.get(KEY).history] == ["oi", "ok"]


def test_a_turn_that_waited_for_a_save_to_commit_sees_its_messages(worker, store_url):
    chats = Conversations(worker(legacy=lambda turn: str(len(turn.history))), "AUTH")
    chats.send(KEY, "oi")
    with ThreadPoolExecutor(1) as beside, psycopg.connect(store_url) as rival:
        rival.execute("UPDATE turnout_conversations SET turns = 2")
        rival.execute(
            "INSERT INTO turnout_messages (conversation, dispatcher, number, message, history, outcome, at) "
            "SELECT conversation, dispatcher, 2, 'second', history, outcome, at FROM turnout_messages"
        )
        sent = beside.submit(chats.send, KEY, "oi")
        eventually(lambda: sessions(store_url, "wait_event_type = 'Lock'"))
    assert sent.result().message == "4"


def test_a_connection_that_the_server_closed_just_after_its_use_is_replaced(store_url):
    engine = open_database(store_url)
    with psycopg.connect(store_url, autocommit=True) as operator:
        first = ask(engine, "SELECT pg_backend_pid()")
        operator.execute("SELECT pg_terminate_backend(%s)", [first])
        eventually(lambda: not psutil.pid_exists(first))
    assert ask(engine, "SELECT pg_backend_pid()") != first
    engine.dispose()


def test_closing_waits_only_once_for_a_locked_file(tmp_path, monkeypatch):
    monkeypatch.setattr(hangs, "QUIET_SECONDS", 0.1)
    monkeypatch.setattr(database, "_WAIT_SECONDS", 0.3)
    app, waits = dispatcher(store=f"sqlite:///{tmp_path}/store.db"), []
    app.dispatch(turn())
    with closing(sqlite3.connect(tmp_path / "store.db")) as rival:
        rival.execute("BEGIN IMMEDIATE")
        app.dispatch(turn())
        listener = lambda _: waits.append(threading.current_thread())  # noqa: E731
        sa.event.listen(store_link_of(app).store.engine, "handle_error", listener)
        app.close()
    assert waits
    assert waits.count(threading.current_thread()) <= 1


@pytest.mark.usefixtures("flag_on")
def test_the_checkpointer_takes_a_url_with_a_space_in_its_options(store_url):
    with open_checkpointer(f"{store_url}&options=-c%20statement_timeout%3D9000") as saver:
        dispatcher(checkpointer=saver).dispatch(turn())
        assert len(list(saver.list(THREAD))) == 1
