"""What every adapter for mail, SQL and Redis must do, with the real client and a real server."""

import asyncio
import os
import shutil
import smtplib
import subprocess
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import psycopg
import pytest
import redis
import sqlalchemy as sa

from tests.intercept.services import MailServer
from tests.intercept.support import falling_back, intercepting, shadowed
from tests.library.support import turn
from tests.waiting import eventually
from turnout import Intercept, TurnFailed, effect


class Client(NamedTuple):
    write: Callable[[], object]
    count: Callable[[], int]
    place: str
    allowance: str


INSERT, COUNT = "INSERT INTO leads VALUES (1)", "SELECT count(*) FROM leads"


@pytest.fixture
def mail():
    def write():
        with smtplib.SMTP(*server.server_address, local_hostname="localhost") as smtp:
            smtp.sendmail("a@example.com", "b@example.com", "Hello")

    with MailServer() as server:
        yield Client(write, lambda: server.messages, "mail", "mail")


def sql_client(run):
    run("CREATE TABLE leads (id integer)")
    return Client(lambda: run(INSERT), lambda: run(COUNT), "sql:leads", "sql:leads")


@pytest.fixture
def sqlalchemy_sync(tmp_path):
    engine = sa.create_engine(f"sqlite:///{tmp_path}/app.db", poolclass=sa.NullPool)

    def run(sql):
        with engine.begin() as db:
            result = db.execute(sa.text(sql))
            return result.scalar() if result.returns_rows else None

    return sql_client(run)


@pytest.fixture
def sqlalchemy_async(postgres):
    from sqlalchemy.ext.asyncio import create_async_engine

    url = postgres.new_database().replace("postgresql:", "postgresql+psycopg:")
    engine = create_async_engine(url, poolclass=sa.NullPool)

    async def run(sql):
        async with engine.begin() as db:
            result = await db.execute(sa.text(sql))
            return result.scalar() if result.returns_rows else None

    return sql_client(lambda sql: asyncio.run(run(sql)))


@pytest.fixture
def psycopg_sync(postgres):
    with psycopg.connect(postgres.new_database(), autocommit=True) as db:
        yield sql_client(
            lambda sql: db.execute(sql).fetchone()[0] if sql == COUNT else db.execute(psycopg.sql.SQL(sql))
        )


@pytest.fixture
def psycopg_async(postgres):
    url = postgres.new_database()

    async def run(sql):
        async with await psycopg.AsyncConnection.connect(url) as db:
            cursor = await db.execute(sql)
            return (await cursor.fetchone())[0] if sql == COUNT else None

    return sql_client(lambda sql: asyncio.run(run(sql)))


@pytest.fixture(scope="module")
def lead_model(tmp_path_factory):
    import django
    from django.conf import settings
    from django.db import connection, models

    database = {"ENGINE": "django.db.backends.sqlite3", "NAME": tmp_path_factory.mktemp("django") / "app.db"}
    settings.configure(DATABASES={"default": database}, LOGGING_CONFIG=None, TIME_ZONE=None)
    django.setup()

    class Lead(models.Model):
        class Meta:
            app_label, db_table = "shop", "leads"

    with connection.schema_editor() as editor:
        editor.create_model(Lead)
    return Lead


@pytest.fixture
def django_orm(lead_model):
    lead_model.objects.all().delete()
    return Client(lead_model.objects.create, lead_model.objects.count, "sql:leads", "sql:leads")


@pytest.fixture(scope="module")
def redis_socket(tmp_path_factory):
    if not shutil.which("redis-server") and not os.environ.get("CI"):
        pytest.skip("redis-server is not installed")
    path = tmp_path_factory.mktemp("redis") / "s"
    command = ["redis-server", "--port", "0", "--unixsocket", str(path), "--save", ""]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as server:
        eventually(path.exists)
        yield str(path)
        server.kill()


def redis_client(path, write):
    client = redis.Redis(unix_socket_path=path)
    client.flushall()
    return Client(lambda: write(client), lambda: client.llen("leads:42"), "redis:leads:*", "redis:leads:")


@pytest.fixture
def redis_sync(redis_socket):
    return redis_client(redis_socket, lambda client: client.rpush("leads:42", 1))


@pytest.fixture
def redis_pipeline(redis_socket):
    return redis_client(redis_socket, lambda client: client.pipeline().rpush("leads:42", 1).execute())


@pytest.fixture
def redis_async(redis_socket):
    async def write():
        async with redis.asyncio.Redis(unix_socket_path=redis_socket) as client:
            await client.rpush("leads:42", 1)

    return redis_client(redis_socket, lambda _: asyncio.run(write()))


@pytest.fixture(
    params=[
        "mail",
        "sqlalchemy_sync",
        "sqlalchemy_async",
        "psycopg_sync",
        "psycopg_async",
        "django_orm",
        "redis_sync",
        "redis_pipeline",
        "redis_async",
    ]
)
def client(request):
    return request.getfixturevalue(request.param)


def writing(client):
    def write():
        with suppress(Exception):
            client.write()
        return "ok"

    return write


def test_the_first_engine_writes_and_the_place_and_line_are_reported(client):
    events, write = [], writing(client)
    intercepting(write, lambda: write() and write(), observers=[events.append]).dispatch(turn())
    (seen,) = events[0].unmarked
    assert (client.count(), seen.place) == (2, client.place)
    assert seen.source.startswith("tests/intercept/test_write_contract.py:")


def test_a_shadow_run_reads_but_never_writes(in_shadow, client):
    assert shadowed(intercepting(lambda: str(client.count()), lambda: "0")).match
    (difference,) = shadowed(intercepting(writing(client), writing(client))).differences
    assert (client.count(), difference.path) == (1, "unmarked")
    assert client.place in difference.graph


def test_a_write_that_only_legacy_makes_is_a_difference(in_shadow, client):
    (difference,) = shadowed(intercepting(lambda: "ok", writing(client))).differences
    assert (difference.path, difference.legacy) == ("unmarked", f"A write to {client.place}")


def test_a_fallback_writes_only_where_the_graph_did_not(flag_on, client):
    assert falling_back(lambda: "nothing", writing(client)).dispatch(turn()).message == "ok"
    with pytest.raises(TurnFailed, match="the graph had written there"):
        falling_back(writing(client), writing(client)).dispatch(turn())
    assert client.count() == 2


def test_a_marked_write_happens_once_and_an_allowed_one_in_every_run(in_shadow, client):
    marked = effect(name="save")(writing(client))
    assert (shadowed(intercepting(marked, marked)).match, client.count()) == (True, 1)
    app = intercepting(writing(client), writing(client), Intercept(allow=[client.allowance]))
    assert (shadowed(app).match, client.count()) == (True, 3)


@pytest.mark.parametrize(
    ("sql", "tables"),
    [
        ("/* insert into x */ SELECT 'delete from y' FROM leads FOR UPDATE OF leads", []),
        ("WITH a AS (SELECT 1) SELECT * FROM a; SET search_path = public", []),
        (
            'WITH gone AS (DELETE FROM public."leads" RETURNING *) INSERT INTO audit SELECT * FROM gone',
            ["leads", "audit"],
        ),
        ("INSERT INTO audit VALUES (1) ON CONFLICT (id) DO UPDATE SET id = 2", ["audit"]),
        ("select 1;\n  update ONLY leads set id = 1", ["leads"]),
        ("SELECT * INTO copied FROM leads", ["copied"]),
        ("TRUNCATE TABLE leads", ["leads"]),
        ("NOTIFY shipped", ["notify"]),
    ],
)
def test_the_tables_that_a_statement_writes_to(postgres, sql, tables):
    events = []
    with psycopg.connect(postgres.new_database()) as db:
        db.execute("CREATE TABLE leads (id integer); CREATE TABLE audit (id integer PRIMARY KEY)")
        intercepting(str, lambda: db.execute(sql) and "ok", observers=[events.append]).dispatch(turn())
    assert [write.place for write in events[0].unmarked] == [f"sql:{table}" for table in tables]
