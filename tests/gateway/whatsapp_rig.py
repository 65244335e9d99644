"""The channels in this process, between the WhatsApp sandbox and a stand-in for the gateway that echoes."""

import json
import time
from types import SimpleNamespace
from uuid import uuid4

import pytest
import sqlalchemy as sa
from fastapi import FastAPI
from fastapi.testclient import TestClient

from agent_gateway.channels.mailbox import Mailbox
from agent_gateway.channels.settings import SANDBOX_APP_SECRET, WhatsAppSettings
from agent_gateway.channels.whatsapp.events import signature
from agent_gateway.channels.whatsapp.numbers import SAMPLE_NUMBER
from agent_gateway.channels.whatsapp.sandbox import WhatsAppSandbox, event
from agent_gateway.debt.hosting import DebtSettings, open_channels
from agent_gateway.debt.webhooks import asaas_routes
from debt_assistant.sandbox.server import SandboxServer
from tests.waiting import eventually
from turnout import ConversationKey, Outcome
from turnout.database import open_database, reading

WA_ID = "558187650001"
KEY = ConversationKey("loja-exemplo", "debt", "5581987650001")


def message(text="oi", sender=WA_ID, **fields):
    whole = {"id": f"wamid.{uuid4().hex}", "from": sender, "timestamp": "1773144000", "type": "text"}
    return {**whole, "text": {"body": text}, **fields}


class Rig:
    """One worker. `skipped` seconds are added to its mailbox's clock."""

    def __init__(self, url, sandbox, exposed=False, assistant=None, **settings):
        self.sandbox, self.heard, self.on_erase, self.skipped = sandbox, [], [], 0
        self.agents = {"debt": SimpleNamespace(agent=SimpleNamespace(assistant=assistant))}
        self.respond = lambda heard: Outcome(f"eco: {heard.text}")
        self.url, self._engine = url, open_database(url)
        self.mailbox = Mailbox(url, lambda: time.time() + self.skipped)
        where = {"api_url" if "access_token" in settings else "sandbox_url": sandbox.url}
        whatsapp = WhatsAppSettings(**where | settings)
        self.channels = open_channels(DebtSettings(), whatsapp, self.mailbox, exposed=exposed)
        app = FastAPI()
        app.include_router(self.channels.router)
        app.include_router(asaas_routes(self, exposed=exposed))
        self.client = TestClient(app)

    def answer(self, agent_id, heard, channel):
        self.heard.append(heard)
        outcome = self.respond(heard)
        return SimpleNamespace(text=outcome.message, outcome=outcome)

    def start(self):
        self.channels.start(self)
        return self

    def post(self, body, secret=SANDBOX_APP_SECRET):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        headers = {"X-Hub-Signature-256": signature(secret, body)}
        return self.client.post("/webhooks/whatsapp", content=body, headers=headers)

    def deliver(self, *messages, number=SAMPLE_NUMBER, **value):
        assert self.post(event(number, messages=messages, **value)).status_code == 200

    def rows(self, where):
        with reading(self._engine) as db:
            return db.execute(sa.text(f"SELECT * FROM gateway_mail WHERE {where} ORDER BY id")).all()

    def replies(self):
        """All that was sent, once nothing is open. Pauses between attempts are skipped."""

        def settled():
            waiting = self.rows("status = 'open'")
            if waiting and not any(row.holder for row in waiting):
                self.skipped = max(self.skipped, waiting[0].due_at - time.time())
            return not waiting

        eventually(settled, 60)
        return [sent["text"] for sent in self.sandbox.sent]

    def close(self):
        self.channels.close()
        self._engine.dispose()


@pytest.fixture
def rigs(tmp_path):
    """Makes workers that share one sandbox and, unless given a `url`, one SQLite file."""
    made, sandbox = [], WhatsAppSandbox()

    def make(url=f"sqlite:///{tmp_path}/mail.db", **options):
        made.append(Rig(url, sandbox, **options))
        return made[-1]

    with SandboxServer({"whatsapp": sandbox}):
        yield make
        for worker in made:
            worker.close()


@pytest.fixture
def rig(rigs):
    return rigs().start()
