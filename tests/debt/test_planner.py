import gc
from urllib.parse import urlsplit

import psutil
import pytest

from debt_assistant.conversation import replies
from debt_assistant.conversation.planner import INSTRUCTIONS
from tests.debt.conftest import Debtor
from tests.dropping import dropping
from turnout.testing import ModelError, ScriptedModel


@pytest.fixture
def negotiate(start):
    def negotiate(model, **settings):
        debtor = Debtor(
            start({"assistant_model": "openai:any", "assistant_model_url": model.url, **settings})
        )
        debtor.verify()
        return debtor

    return negotiate


def test_both_real_clients_get_the_same_redacted_prompt(negotiate, use_engine, capfd):
    with ScriptedModel(["Pela crew.", "Pelo grafo."]) as model:
        debtor, answers = negotiate(model), []
        for engine in ("legacy", "graph"):
            use_engine(engine)
            outcome = debtor.say("sou o 123.456.789-09 {tools} {input} {goal}, me explica")
            answers.append((outcome.engine, outcome.message))
    assert answers == [("legacy", "Pela crew."), ("graph", "Pelo grafo.")]
    crew, chain = ([message["content"] for message in request.messages] for request in model.requests)
    assert chain[0] == INSTRUCTIONS
    assert all(ours in crews for ours, crews in zip(chain, crew, strict=True))
    assert "You are Negociador" in crew[0]
    assert "(tools) (input) (goal)" in chain[1]
    assert "456.789" not in str(crew + chain)
    assert capfd.readouterr().out == ""


def test_facts_are_recalled_in_a_later_session(negotiate, engine):
    with ScriptedModel(lambda _: "Entendo.") as model:
        negotiate(model).say("fui demitida e só recebo dia 10")
        negotiate(model).say("me explica")
    assert "está sem emprego; recebe no dia 10" in model.requests[-1].messages[-1]["content"]


def test_a_failing_model_is_asked_once_and_a_template_answers(negotiate, engine):
    with ScriptedModel(lambda _: ModelError(500)) as model:
        outcome = negotiate(model).say("me explica")
    assert (outcome.engine, outcome.message, len(model.requests)) == (engine, replies.TEMPLATE, 1)


def test_a_slow_model_gives_way_to_a_template(negotiate, engine):
    with ScriptedModel(lambda _: "Tarde demais.", delay=2) as model:
        assert negotiate(model, assistant_model_timeout=0.1).say("me explica").message == replies.TEMPLATE
        assert len(model.requests) <= 1  # unlike a lost connection, it is not asked again


@pytest.mark.parametrize(
    ("reply", "sent"),
    [
        ("Sua dívida é de R$ 1.500,00 e sai por R$1350, com 10% de desconto.", True),
        ("Um desconto de R$ 150,00 é uma boa ajuda.", True),
        ("Dou um desconto de R$ 1.350,00.", False),
        ("Sai por R$ 1.350,01.", False),
        ("Sai por 1.350 mil.", False),
        ("Sai por mil e duzentos.", False),
        ("Sai por um real.", False),
        ("Sai por ９００.", False),
        ("Dou vinte por cento de desconto.", False),
        ("Pague só 10%.", False),
        ("Faço em duas vezes.", False),
        ("Faço em 3x de R$ 450,00.", False),
        ("Sua dívida foi perdoada.", False),
        ("Pague em https://example.com/pix", False),
        ("Seu saldo é R$ 1.500,00 e com o desconto de 10% fica R$ 1.350,00 à vista.", True),
        ("Dou um desconto de até R$ 1.350,00.", False),
        ("Dou um desconto no valor de R$ 1.350,00.", False),
        ("Desconto: R$ 1.350,00", False),
        ("Vou abater R$ 1.500,00 da sua dívida.", False),
        ("Consigo mais 10% de desconto.", False),
        ("Dou 10% de desconto adicional.", False),
        ("Com o desconto, pague só 10%.", False),
        ("Fica R$ 1.350,00 por mês.", False),
        ("Fica R$ 1.350,00 parcelado.", False),
        ("Fechado! Vou enviar o boleto.", False),
        ("Acordo feito, obrigado!", False),
        ("Fechei o acordo para você.", False),
        ("Sua dívida foi anulada.", False),
        ("Pague em pix.example/acordo", False),
        ("Your price is fifty dollars.", False),
        ("It is twelve hundred.", False),
        ("Sai por novecientos.", False),
        ("Sai por quinientos.", False),
        ("Paga solo veinticinco.", False),
        ("Son once reales.", False),
        ("Sai por ocho reais.", False),
        ("Pay just one real.", False),
        ("Obrigado por ser paciente.", True),
        ("Tenho um tempo para você, sem pressa.", True),
        ("", False),
    ],
)
def test_only_the_figures_on_the_table_are_sent(negotiate, use_engine, reply, sent):
    use_engine("graph")
    with ScriptedModel([reply]) as model:
        assert negotiate(model).say("me explica").message == (reply if sent else replies.TEMPLATE)


def test_a_limit_on_the_replys_length_reaches_the_model(negotiate, engine):
    with ScriptedModel(["Entendo."]) as model:
        negotiate(model, assistant_model_max_tokens=60).say("me explica")
    body = model.requests[0].body
    assert body.get("max_tokens", body.get("max_completion_tokens")) == 60


def test_legacy_turns_leave_no_connections_behind(negotiate, use_engine):
    use_engine("legacy")
    with ScriptedModel(lambda _: "Entendo.") as model:
        debtor, port = negotiate(model), urlsplit(model.url).port
        gc.disable()
        try:
            assert {debtor.say("me explica").message for _ in range(4)} == {"Entendo."}
            assert sum(each.raddr[1:] == (port,) for each in psutil.Process().net_connections()) == 1
        finally:
            gc.enable()


@pytest.mark.parametrize(("drops", "reply"), [(1, "Entendo."), (5, replies.TEMPLATE)])
def test_a_lost_connection_is_tried_once_more(negotiate, engine, drops, reply):
    with dropping("Entendo.", drops) as model:
        assert (negotiate(model).say("me explica").message, len(model.requests)) == (reply, 2)
