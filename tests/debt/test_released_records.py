"""A database that was filled at the released revision, 0007, opens whole."""

import shutil
from datetime import date
from pathlib import Path

import pytest
import sqlalchemy as sa

from debt_assistant.ingestion.batch import Debt
from debt_assistant.ingestion.load import Loaded, load
from debt_assistant.records import repository
from debt_assistant.records.charges import Charges, Instalment, Issue
from debt_assistant.records.tickets import TicketBook
from debt_assistant.records.values import Terms, Ticket
from debt_assistant.sandbox.asaas_keys import key_of
from debt_assistant.sandbox.samples import DOCUMENT, PHONE, TENANT
from tests.debt.conftest import NOW
from turnout import ConversationKey
from turnout.database import migrate, open_database

KEY = ConversationKey(TENANT, "debt", PHONE)
ROWS = {
    "contractors": {"tenant_id": "sol", "name": "Sol", "email": "a@sol.example", "conversation": "p:debt:1"},
    "charges": {
        "reference": "a-1-1",
        "bill_id": "a",
        "payer_id": "maria",
        "number": 1,
        "issue": 1,
        "cents": 800,
        "status": "open",
        "asaas_id": "pay_1",
        "held_until": 0,
        "conversation": [TENANT, "debt", PHONE],
    },
    "debtors": {"id": "maria", "name": "Maria Exemplo", "document": DOCUMENT, "phone": PHONE},
    "debts": {"id": "old", "debtor_id": "maria", "cents": 900, "due": date(2025, 1, 5), "agreement_id": "a"},
    "settled_debts": {
        "id": "paid",
        "debtor_id": "maria",
        "cents": 700,
        "due": date(2025, 2, 5),
        "source": "file",
    },
    "agreements": {"id": "a", "debtor_id": "maria", "total_cents": 800, "instalments": 1, "at": NOW},
    "tickets": {"id": "t", "debtor_id": "maria", "conversation": str(KEY), "reason": "legal", "at": NOW},
}


@pytest.fixture
def released(store_url, tmp_path):
    (revisions := tmp_path / "revisions").mkdir()
    for file in Path(repository.__file__).with_name("revisions").glob("000[1-7]_*.py"):
        shutil.copy(file, revisions)
    engine, tables = open_database(store_url), sa.MetaData()
    migrate(engine, revisions, "debt_schema_version")
    tables.reflect(engine, only=[f"debt_{name}" for name in ROWS])
    with engine.begin() as db:
        assert db.scalar(sa.text("SELECT version_num FROM debt_schema_version")) == "0007"
        for name, row in ROWS.items():
            db.execute(tables.tables[f"debt_{name}"].insert().values({"tenant_id": TENANT, **row}))
    engine.dispose()
    return {"debt_database_url": store_url}


def test_its_agreements_and_tickets_are_kept(start, released):
    ledger = start(released).records.of(TENANT)
    assert ledger.account("maria", NOW.date()).agreement == Terms(800)
    assert ledger.tickets() == [Ticket("maria", str(KEY), "legal")]


def test_its_handoff_holds_unannounced_until_the_ticket_is_closed(start, released):
    assistant = start(released)
    context = {"debtor_id": "maria", "expected_otp": None, "offer_stated_at": None, "handoff_reason": "legal"}
    assistant.conversations.amend(KEY, state="DONE", context=context)
    assert TicketBook(assistant.records.engine).claim_unannounced(NOW, NOW) is None
    assert assistant.send(KEY, "quero pagar").handoff
    assistant.tickets.close(assistant.tickets.find("t"))
    assistant.send(KEY, DOCUMENT)
    assert "R$ 8,00" in assistant.send(KEY, assistant.sender.sent[-1].code).message


def test_its_paid_debt_stays_closed(start, released):
    debt = Debt("Maria Exemplo", DOCUMENT, PHONE, 700, date(2025, 2, 5))
    assert load(start(released).records, TENANT, "file", [debt]) == Loaded(0, 0, 1)


def test_its_contractor_keeps_the_policy_and_gets_a_pix_key_unasked(start, released):
    assistant, told = start(released), []
    assistant.services.vault.put("sol", "asaas", {"api_key": key_of("sol")})
    assistant.asaas_events.catch_up(told.append)
    keys = assistant.services.sandboxes.sandboxes["asaas"].pix_keys
    assert ([key["account"] for key in keys], told) == (["sol"], [])
    assert assistant.records.of("sol").max_discount() is None


def test_its_charge_is_kept(start, released):
    issue = Charges(start(released).records.engine, TENANT).find("a-1-1")
    assert issue == Issue(Instalment("a", "maria", 1, 800), 1, "open", "pay_1", KEY)
