import threading
from dataclasses import replace

import pytest
import sqlalchemy as sa

from agent_gateway.template import refunds, tools
from debt_assistant.sandbox.server import Fault, Response, Sandbox, SandboxServer
from tests.gateway import template_support
from tests.gateway.template_support import KEY, results, say
from turnout.database import open_database
from turnout.testing import ToolCall

make = template_support.make


class Erp(Sandbox):
    body = None

    def handle(self, request):
        return Response(200, self.body or {"status": "enviado", "itens": ["caneca"]})


@pytest.fixture
def erp():
    with SandboxServer({"api": Erp()}) as server:
        yield server.sandboxes["api"]


def recorded(url):
    engine = open_database(url)
    with engine.connect() as db:
        rows = db.execute(sa.text("SELECT order_id, conversation, reason FROM gateway_refunds")).all()
    engine.dispose()
    return [tuple(row) for row in rows]


def test_an_order_is_read_at_the_erp_with_items_on_request(make, erp):
    agent = make(erp_base_url=erp.url)
    assert results(say(agent, "pedido ped 123")) == ["Pedido PED-000123: status: enviado."]
    assert "caneca" in say(agent, "quais os itens do pedido?").message
    assert [request.path for request in erp.requests] == ["/pedidos/PED-000123"] * 2


def test_the_local_order_service_is_labelled_and_can_miss(make):
    agent = make()
    assert "dados de exemplo" in say(agent, "pedido PED-000123").message
    outcome = say(agent, "reembolso do PED-999999")
    assert (results(outcome), outcome.effects) == (["Pedido PED-999999 não encontrado."], ())


@pytest.mark.parametrize("arguments", [{"order_id": "../x"}, {"order_id": "PED-1?a=b"}, {}, "{nope"])
def test_bad_arguments_come_back_as_text_and_reach_nothing(make, erp, arguments):
    outcome = say(make([ToolCall("look_up_order", arguments), "Qual?"], erp_base_url=erp.url), "pedido")
    assert (outcome.message, outcome.telemetry["tools"][0]["ok"], len(erp.requests)) == ("Qual?", False, 0)


def test_a_broken_slow_or_long_answer_is_told_as_text(make, erp, monkeypatch):
    agent = make(erp_base_url=erp.url)
    erp.inject(Fault("500"))
    assert "indisponível" in say(agent, "PED-000001").message
    erp.body = {"cpf": "123.456.789-09", "nota": "x" * 5000}
    (result,) = results(say(agent, "PED-000001"))
    assert (len(result), "[cpf]" in result, "cortada" in result) == (1500, True, True)
    monkeypatch.setattr(tools, "SECONDS", 0.1)
    erp.inject(Fault("slow", seconds=2))
    assert "não respondeu" in say(agent, "PED-000001").message


def test_invoices_belong_to_their_tenant(make):
    agent = make()
    assert "R$ 119,90" in say(agent, "qual o valor da fatura?", data={"invoice_id": "FAT-000123"}).message
    assert "não encontrada" in say(agent, "fatura FAT-000123", replace(KEY, tenant_id="loja")).message


def test_a_refund_is_recorded_once_whatever_its_wording_or_worker(make, store_url):
    first = say(make(store=store_url), "reembolso do PED-000123, veio quebrado")
    agent = make(store=store_url)
    assert say(agent, "estorno do pedido 123, por favor").message == first.message
    assert recorded(store_url) == [("PED-000123", str(KEY), "reembolso do PED-000123, veio quebrado")]
    agent.conversations.forget(KEY)
    assert recorded(store_url) == [("PED-000123", None, None)]


def test_a_refund_that_times_out_is_uncertain_and_asking_again_does_not_repeat_it(
    make, tmp_path, monkeypatch
):
    agent, release = make(), threading.Event()
    with monkeypatch.context() as patch:
        patch.setattr(tools, "SECONDS", 1.5)
        patch.setattr(refunds, "mask_text", lambda text: release.wait(30) and text)
        outcome = say(agent, "reembolso do PED-000123")
    release.set()
    assert "incerto" in outcome.message
    assert [call.status for call in outcome.effects] == ["in_doubt"]
    assert "protocolo" in say(agent, "reembolso do PED-000123").message
    assert len(recorded(f"sqlite:///{tmp_path}/store.db")) == 1


@pytest.mark.parametrize("a", ["2**9", "NaN", "1e999999", "1e-999999"])
def test_the_calculator_takes_only_plain_numbers(make, a):
    agent = make([ToolCall("calculator", {"operation": "add", "a": a, "b": 1}), "Não deu."])
    assert not say(agent, "calcule").telemetry["tools"][0]["ok"]
