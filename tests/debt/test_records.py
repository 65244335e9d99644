"""The same promises on SQLite and on Postgres."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from debt_assistant.conversation import auth
from debt_assistant.records import tables
from debt_assistant.records.repository import DebtsAlreadyAgreed, Ledger
from debt_assistant.records.values import CodeUse, Terms
from debt_assistant.sandbox.samples import TENANT
from tests.debt.conftest import Debtor


@pytest.fixture
def assistant(start, store_url):
    return start({"debt_database_url": store_url})


def test_the_revisions_create_the_declared_tables(assistant):
    with assistant.records.engine.connect() as db:
        ours = {"include_name": lambda name, kind, _: kind != "table" or name.startswith("debt_")}
        context = MigrationContext.configure(db, opts={"version_table": "debt_schema_version", **ours})
        assert compare_metadata(context, tables.metadata) == []


def test_a_conversation_leaves_its_records(assistant, use_engine, clock):
    use_engine("graph")
    debtor = Debtor(assistant)
    debtor.say("oi")
    debtor.guess_wrong()
    assert Debtor(assistant).say("oi").context["attempts"] == 1
    for text in (assistant.sender.sent[0].code, "recebo dia 5, em 2x", "recebo dia 20, em 3x", "sim"):
        assert debtor.say(text).engine == "graph"
    assert debtor.ledger.facts("maria") == {"payday": "recebe no dia 20"}
    assert debtor.ledger.agreements("maria") == [Terms(135_000, 3)]
    assert assistant.records.of("oficina-exemplo").account("maria", clock().date()).balance_cents == 32_000


def test_of_racing_agreements_exactly_one_is_recorded(assistant, clock):
    ledger = assistant.records.of(TENANT)

    def agree(number):
        try:
            ledger.add_agreement(f"a{number}", "maria", ["maria-1", "maria-2"], Terms(number), clock())
        except DebtsAlreadyAgreed:
            return None
        return number

    with ThreadPoolExecutor(6) as pool:
        [winner] = filter(None, pool.map(agree, range(1, 7)))
    assert agree(winner) == winner
    assert ledger.agreements("maria") == [Terms(winner)]


def test_simultaneous_sessions_share_three_codes_and_three_guesses(assistant, engine, mocker):
    sessions = [Debtor(assistant) for _ in range(6)]

    def all_at_once(debtors, act):
        """Every session reads the counts before any adds to them."""
        barrier, read = threading.Barrier(len(debtors), timeout=30), Ledger.code_use
        with pytest.MonkeyPatch.context() as patch, ThreadPoolExecutor(len(debtors)) as pool:
            patch.setattr(Ledger, "code_use", lambda *given: (read(*given), barrier.wait())[0])
            return list(pool.map(act, debtors))

    greeted = all_at_once(sessions, lambda debtor: debtor.say("oi"))
    assert len(assistant.sender.sent) == 3
    waiting = [debtor for debtor, outcome in zip(sessions, greeted, strict=True) if not outcome.handoff]
    assert len(waiting) == 3

    wrong = min({"000000", "000001", "000002", "000003"} - {sent.code for sent in assistant.sender.sent})
    assert [waiting[0].say(wrong).context["attempts"] for _ in range(2)] == [1, 2]
    compared = mocker.patch.object(auth, "hmac", wraps=auth.hmac).compare_digest
    guessed = all_at_once(waiting, lambda debtor: debtor.say(wrong))
    assert [outcome.context["handoff_reason"] for outcome in guessed] == ["otp"] * 3
    assert compared.call_count == 1
    assert assistant.manager(waiting[0].key).code_use("maria") == CodeUse(sent=3, wrong=3)


def test_reading_does_not_wait_for_a_writer(assistant, clock):
    with assistant.records.engine.begin() as writer:
        writer.execute(tables.debts.update().values(cents=1))
        assert assistant.records.of(TENANT).account("maria", clock().date()).balance_cents == 150_000


def test_workers_may_store_the_same_new_credential_at_once(assistant):
    vault, together = assistant.services.vault, threading.Barrier(4)

    def put(number):
        for name in range(10):
            together.wait(20)
            vault.put(TENANT, f"erp-{name}", {"token": str(number)})

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(put, range(4)))
    assert len(vault.names(TENANT)) == 10
