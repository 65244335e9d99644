import shutil
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import pytest
import sqlalchemy as sa

from debt_assistant.assistant import Assistant
from debt_assistant.sandbox.asaas import AsaasSandbox
from debt_assistant.sandbox.samples import PHONE, TENANT, add_samples
from debt_assistant.settings import Settings
from turnout import ConversationKey

NOW = datetime(2026, 3, 10, 15, tzinfo=UTC)
# What a worker sets up once, as opposed to what its conversations leave.
LASTING = ("debt_schema_version", "turnout_version", "turnout_secrets", "turnout_workers")


class Clock:
    def __init__(self):
        self.now = NOW

    def __call__(self):
        return self.now

    def advance(self, **span):
        self.now += timedelta(**span)


class Debtor:
    """One session of the sample debtor."""

    def __init__(self, assistant, tenant=TENANT):
        self.assistant = assistant
        self.key = ConversationKey(tenant, "debt", uuid4().hex)
        self.ledger = assistant.records.of(tenant)

    def say(self, text, **fields):
        return self.assistant.send(self.key, text, metadata={"user_id": PHONE}, **fields)

    def verify(self):
        self.say("oi")
        return self.say(self.assistant.sender.sent[-1].code)

    def guess_wrong(self):
        return self.say(f"{(int(self.assistant.sender.sent[-1].code) + 1) % 1_000_000:06d}")


@pytest.fixture(scope="module")
def module_clock():
    return Clock()


@pytest.fixture
def clock(module_clock):
    module_clock.now = NOW
    return module_clock


@pytest.fixture
def use_engine(monkeypatch):
    def use(engine):
        for state in ("AUTH", "NEGOTIATION"):
            monkeypatch.setenv(f"MIGRATE_{state}_TO_LANGGRAPH", str(engine == "graph"))
        return engine

    return use


@pytest.fixture(params=["legacy", "graph"])
def engine(request, use_engine):
    return use_engine(request.param)


@pytest.fixture(scope="session")
def migrated(tmp_path_factory):
    """A database file with every table, to copy."""
    path = tmp_path_factory.mktemp("migrated") / "debts.db"
    with Assistant(Settings(debt_database_url=f"sqlite:///{path}")) as assistant:
        assistant.conversations.get(ConversationKey(TENANT, "debt", "nobody"))
    return path


@pytest.fixture(scope="module")
def reusable(module_clock, migrated, tmp_path_factory):
    """An assistant and its tables. Starting one and compiling its SQL costs more than most tests do."""
    path = shutil.copy(migrated, tmp_path_factory.mktemp("reusable"))

    @sa.event.listens_for(sa.Engine, "engine_connect")
    def skip_fsync(connection):
        if connection.engine.url.database == path:
            connection.connection.driver_connection.execute("PRAGMA synchronous = OFF")

    with Assistant(Settings(debt_database_url=f"sqlite:///{path}"), clock=module_clock) as assistant:
        tables = sa.MetaData()
        tables.reflect(assistant.records.engine)
        yield assistant, [table for table in tables.sorted_tables if table.name not in LASTING]
    sa.event.remove(sa.Engine, "engine_connect", skip_fsync)


@pytest.fixture
def assistant(reusable, clock):
    """As `start()` gives it: only the samples on record, and nothing at Asaas, whose 429 asks for no wait."""
    assistant, tables = reusable
    assistant.dispatcher.flush()
    with assistant.records.engine.begin() as db:
        for table in reversed(tables):
            db.execute(table.delete())
    add_samples(assistant.records, clock().date())
    assistant.sender.sent.clear()
    asaas = assistant.services.sandboxes.sandboxes["asaas"] = AsaasSandbox(clock)
    asaas.url, asaas.rate_limit_reset = assistant.services.sandbox_url("asaas"), 0
    return assistant


@pytest.fixture
def start(clock, migrated, tmp_path):
    """Starts assistants that share one database of sample debtors."""
    shutil.copy(migrated, tmp_path / "debts.db")
    with ExitStack() as stack:

        def start(settings=(), **options):
            values = {"debt_database_url": f"sqlite:///{tmp_path / 'debts.db'}", **dict(settings)}
            assistant = stack.enter_context(Assistant(Settings(**values), clock=clock, **options))
            add_samples(assistant.records, clock().date())
            return assistant

        yield start
