"""Whatever goes wrong while a contract is accepted, there is never a second subaccount or a key in clear."""

import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import wraps
from uuid import uuid4

import pytest
import sqlalchemy as sa

from debt_assistant import migration
from debt_assistant.conversation.langgraph.contractor import contract as nodes
from debt_assistant.conversation.langgraph.contractor import shared
from debt_assistant.payment import accounts
from debt_assistant.records.tables import contractors
from debt_assistant.sandbox.server import Fault
from tests.debt.signup import SIGN_UP
from turnout import ConversationKey

OTHER_DOCUMENT = "11.222.333/0001-81"


class Company:
    """A conversation that has been shown the terms."""

    shown = None  # the context at that point, so that only the first has to type it all

    def __init__(self, assistant, *corrections):
        self.assistant = assistant
        self.key = ConversationKey("plataforma", "debt", uuid4().hex)
        self.asaas = assistant.services.sandboxes.sandboxes["asaas"]
        Company.shown = Company.shown or self.say(*SIGN_UP[:-1]).context
        assistant.conversations.amend(self.key, state="CONTRACT", context=Company.shown)
        if corrections:
            assert self.say(*corrections).next_state == "CONTRACT"

    def say(self, *texts, **fields):
        for text in texts:
            outcome = self.assistant.send(self.key, text, metadata={"user_id": "5581998765432"}, **fields)
        return outcome

    def contracts(self):
        with self.assistant.records.engine.connect() as db:
            return db.execute(contractors.select().where(contractors.c.document.is_not(None))).all()

    def tickets(self):
        return [ticket.reason for ticket in self.assistant.records.of("plataforma").tickets()]

    def stored(self):
        self.assistant.dispatcher.flush()
        with self.assistant.records.engine.connect() as db:
            names = sa.inspect(db).get_table_names()
            return repr([db.exec_driver_sql(f"SELECT * FROM {name}").all() for name in names])


@pytest.fixture(params=["legacy", "graph"])
def engine(request, monkeypatch):
    monkeypatch.setenv("MIGRATE_CONTRACTOR_TO_LANGGRAPH", str(request.param == "graph"))
    return request.param


@pytest.fixture
def check(caplog):
    caplog.set_level(logging.DEBUG)

    def one_subaccount_and_no_key(company):
        assert len(company.asaas.accounts) == len(company.contracts()) == 1
        stored = company.stored()
        assert "open_subaccount" in stored  # the journal is among the tables that were read
        assert "aact_" not in stored + caplog.text

    return one_subaccount_and_no_key


def test_acceptance_is_recorded_with_who_when_and_which_terms(assistant, engine, clock, check):
    company = Company(assistant)
    assert company.contracts() == company.asaas.accounts == []
    outcome = company.say("aceito")
    tenant = outcome.context["contractor_id"]
    row = company.assistant.records.of(tenant).contractor()
    assert (outcome.engine, outcome.next_state) == (engine, "CHECKOUT")
    assert (row.document, row.plan, row.plan_cents) == ("12ABC34501DE35", "profissional", 24900)
    assert (row.accepted_by, row.terms_version) == ("5581998765432", "exemplo-2")
    assert row.accepted_at.replace(tzinfo=None) == clock().replace(tzinfo=None)
    assert company.assistant.services.vault.get(tenant, "asaas")["api_key"].startswith("$aact_")
    check(company)


@pytest.fixture
def with_webhook(assistant, monkeypatch):
    """So that a step follows the opening of the account. No event is sent in these tests."""
    services = assistant.services
    services.asaas()  # first, or the platform's own webhook would meet the faults
    url = {"asaas_webhook_url": services.sandbox_url("asaas")}
    monkeypatch.setattr(services, "settings", services.settings.model_copy(update=url))


@pytest.mark.usefixtures("with_webhook")
@pytest.mark.parametrize("kind", ["500", "429", "lost_reply", "500_after", "slow"])
@pytest.mark.parametrize("step", ["GET /accounts", "POST /accounts", "GET /webhooks", "POST /webhooks"])
def test_a_fault_at_asaas_never_opens_a_second_subaccount(assistant, engine, monkeypatch, check, step, kind):
    company = Company(assistant)
    if kind == "slow":
        impatient = assistant.services.settings.model_copy(update={"asaas_timeout": 0.5})
        monkeypatch.setattr(assistant.services, "settings", impatient)
    fault = Fault(kind, *step.split(), seconds=1.5)
    company.asaas.inject(fault)
    company.say("aceito", message_id="m")
    company.say("aceito", message_id="m")
    outcome = company.say("aceito")
    assert fault.times == 0
    if step == "POST /accounts" and kind not in ("500", "429"):
        assert (outcome.next_state, company.tickets()) == ("DONE", ["key_lost"])
    else:
        assert outcome.next_state == "CHECKOUT"
    check(company)


@pytest.mark.parametrize("when", ["before", "after"])
@pytest.mark.parametrize("node", ["screen", "check_ready", "identify", "sign", "welcome"])
def test_a_crash_in_any_node_falls_back_to_one_subaccount(start, monkeypatch, check, node, when):
    module = shared if node == "screen" else nodes
    real = getattr(module, node)

    @wraps(real)
    def crash(*args, **kwargs):
        if when == "after":
            real(*args, **kwargs)
        raise RuntimeError("injected")

    monkeypatch.setattr(module, node, crash)
    monkeypatch.setenv("MIGRATE_CONTRACTOR_TO_LANGGRAPH", "true")
    company = Company(start(routes=with_contract(graph=nodes.build_contract_graph())))
    outcome = company.say("aceito")
    assert (outcome.reason, outcome.next_state) == ("fallback", "CHECKOUT")
    assert outcome.context["contractor_id"] == company.contracts()[0].tenant_id
    check(company)


def test_a_graph_that_times_out_inside_the_effect_falls_back_to_one_subaccount(start, monkeypatch, check):
    monkeypatch.setenv("MIGRATE_CONTRACTOR_TO_LANGGRAPH", "true")
    company = Company(start(routes=with_contract(timeout=0.7)))
    company.asaas.inject(Fault("slow", "POST", "/accounts", seconds=1.5))
    outcome = company.say("aceito")
    assert (outcome.reason, outcome.next_state) == ("fallback", "CHECKOUT")
    check(company)


def with_contract(**changes):
    return [replace(route, **changes) if route.state == "CONTRACT" else route for route in migration.ROUTES]


def test_a_crash_after_asaas_answered_opens_no_second_subaccount(assistant, engine, monkeypatch, check):
    real = accounts.open_subaccount

    def crash(*args):
        real(*args)
        raise RuntimeError("injected")

    monkeypatch.setattr(accounts, "open_subaccount", crash)
    company = Company(assistant)
    assert company.say("aceito", "aceito").handoff
    assert company.tickets() == ["failure"]
    check(company)


def test_while_asaas_is_down_the_customer_is_told_to_try_again(assistant, engine, check):
    company = Company(assistant)
    outage = Fault("500", times=1000)
    company.asaas.inject(outage)
    first, second = company.say("aceito"), company.say("aceito")
    assert "ACEITO de novo" in first.message == second.message
    outage.times = 0
    assert company.say("aceito").context["contractor_id"] == first.context["signup_id"]
    check(company)


@pytest.mark.parametrize("in_doubt", [False, True])
def test_a_refused_cep_is_corrected_and_the_subaccount_then_opens(assistant, engine, check, in_doubt):
    company = Company(assistant, "corrigir cep 99999-999", "sim")
    if in_doubt:
        company.asaas.inject(Fault("500", "POST", "/accounts"))
        assert company.say("aceito").next_state == "CONTRACT"
    assert "Qual é o CEP?" in company.say("aceito").message
    assert company.contracts() == []
    assert company.say("50000-000", "sim", "aceito").next_state == "CHECKOUT"
    assert company.asaas.accounts[0]["postalCode"] == "50000000"
    check(company)


@pytest.mark.usefixtures("with_webhook")
def test_another_document_after_a_try_in_doubt_goes_to_a_person(assistant, engine, check):
    company = Company(assistant)
    company.asaas.inject(Fault("500", "POST", "/webhooks"))
    assert company.say("aceito").next_state == "CONTRACT"
    company.say(f"corrigir cnpj {OTHER_DOCUMENT}", "sim", "aceito")
    assert company.tickets() == ["document_changed"]
    check(company)


def test_conversations_that_race_for_a_document_open_it_once(start, engine, store_url):
    assistant = start({"debt_database_url": store_url})
    companies = [Company(assistant) for _ in range(3)]
    together = threading.Barrier(len(companies))

    def accept(company):
        together.wait()
        return company.say("aceito")

    with ThreadPoolExecutor(len(companies)) as pool:
        outcomes = list(pool.map(accept, companies))
    assert sorted(outcome.next_state for outcome in outcomes) == ["CHECKOUT", "DONE", "DONE"]
    (contract,) = companies[0].contracts()
    assert {outcome.context.get("contractor_id") for outcome in outcomes} == {contract.tenant_id, None}
    assert companies[0].tickets() == ["document_taken"] * 2
    assert len(companies[0].asaas.accounts) == 1


def test_a_pasted_credential_is_neither_stored_nor_echoed(assistant, engine):
    company = Company(assistant)
    for secret in (
        "$aact_prod_000MzkwODA2MWY2OGM3",
        "4a9de71b8aaf91c8ebbf830888354d5479e83a01",
        str(uuid4()),
    ):
        outcome = company.say(f"minha chave é {secret}")
        assert "descartei" in outcome.message
        assert secret not in outcome.message + company.stored()
