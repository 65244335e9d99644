from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import pytest

from debt_assistant.assistant import Assistant
from debt_assistant.sandbox.samples import PHONE, TENANT, add_samples
from debt_assistant.settings import Settings
from turnout import ConversationKey


class Clock:
    def __init__(self):
        self.now = datetime(2026, 3, 10, 15, tzinfo=UTC)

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


@pytest.fixture
def clock():
    return Clock()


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


@pytest.fixture
def start(clock, tmp_path):
    """Starts assistants that share one database of sample debtors."""
    with ExitStack() as stack:

        def start(settings=(), **options):
            values = {"debt_database_url": f"sqlite:///{tmp_path / 'debts.db'}", **dict(settings)}
            assistant = stack.enter_context(Assistant(Settings(**values), clock=clock, **options))
            add_samples(assistant.records, clock().date())
            return assistant

        yield start
