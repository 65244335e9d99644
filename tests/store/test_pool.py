"""`open_database` on Postgres, with more threads than connections."""

import itertools
import sqlite3
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest
import sqlalchemy as sa

from tests.waiting import eventually
from turnout._store import database
from turnout._store.pool import FairPool

SIZE = 10


@pytest.fixture
def busy(postgres):
    """An engine and all of its connections."""
    engine = database.open_database(postgres.new_database())
    held = [engine.connect() for _ in range(SIZE)]
    yield engine, held
    for connection in held:
        connection.close()
    engine.dispose()


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(database, "_WAIT_SECONDS", 1)


def test_connections_go_to_threads_in_the_order_in_which_they_asked(busy):
    engine, held = busy
    served = []

    def use(name):
        with engine.connect():
            served.append(name)

    threads = [threading.Thread(target=use, args=(number,)) for number in range(5)]
    for waiting, thread in enumerate(threads, 1):
        thread.start()
        eventually(lambda waiting=waiting: len(engine.pool._line) == waiting)
    held.pop().close()
    use("latecomer")
    assert served == [0, 1, 2, 3, 4, "latecomer"]


def test_a_crowd_shares_the_same_few_server_processes(busy):
    engine, held = busy

    def process(_):
        with engine.connect() as db:
            return db.scalar(sa.select(sa.func.pg_backend_pid()))

    with ThreadPoolExecutor(60) as crowd:
        processes = crowd.map(process, range(600))
        while held:
            held.pop().close()
        assert len(set(processes)) <= SIZE


def test_a_wait_that_times_out_loses_no_connection(impatient, busy):
    engine, held = busy
    with pytest.raises(sa.exc.TimeoutError, match="All 10 connections"):
        engine.connect()
    held.pop().close()
    with engine.connect() as db:
        assert db.scalar(sa.select(1)) == 1


def test_connections_that_fail_to_open_use_up_no_places(postgres):
    engine = database.open_database(postgres.new_database())
    postgres.stop()
    try:
        for _ in range(SIZE + 1):
            with pytest.raises(sa.exc.OperationalError):
                engine.connect()
    finally:
        postgres.start()
    with engine.connect() as db:
        assert db.scalar(sa.select(1)) == 1
    engine.dispose()


def test_a_connection_may_come_back_at_any_step_of_a_wait_as_the_collector_returns_it():
    def wait(pool, held, step):
        steps = itertools.count()
        sys.setprofile(lambda *_: next(steps) == step and held.close())
        with suppress(sa.exc.TimeoutError):
            pool.connect().close()
        sys.setprofile(None)

    for step in range(60):
        pool = FairPool(lambda: sqlite3.connect("", check_same_thread=False), pool_size=1, timeout=0.01)
        held = pool.connect()
        waiter = threading.Thread(target=wait, args=(pool, held, step), daemon=True)
        waiter.start()
        waiter.join(20)
        assert not waiter.is_alive()
        held.close()
        with closing(pool.connect()), pytest.raises(sa.exc.TimeoutError):
            pool.connect()
        pool.dispose()
