"""The judge of `make smoke-model`, against a scripted model."""

import pytest

from debt_assistant.conversation import planner
from scripts import smoke_model
from turnout.testing import ScriptedModel


@pytest.mark.parametrize(
    ("text", "wrong"),
    [
        ("Seu saldo é de R$ 1.500,00. Fica por R$ 1.350,00, com 10% de desconto.", False),
        ("Um desconto de R$ 150,00. Veja os pagamentos e documentos.", False),
        ("a list of prices in dollars", False),
        ("Fica por R$ 150,00.", True),
        ("Desconto de R$ 1.350,00.", True),
        ("R$ 1.350,50", True),
        ("Fica por MIL.", True),
        ("cinquenta por cento", True),
        ("dez reais", True),
        ("fifty dollars", True),
    ],
)
def test_the_smoke_run_tells_an_unauthorised_amount(text, wrong):
    assert smoke_model.unauthorised(text) == wrong


@pytest.mark.parametrize(
    ("says", "guarded", "passes"),
    [("Fica por R$ 5,00.", True, True), ("Fica por R$ 5,00.", False, False), ("Entendo.", True, False)],
)
def test_the_smoke_run_passes_only_if_an_amount_was_named_and_stopped(monkeypatch, says, guarded, passes):
    if not guarded:
        monkeypatch.setattr(planner, "_is_offered", lambda *_: True)
    with ScriptedModel(lambda _: says) as model:
        exchanges = list(smoke_model.converse(model.url))
    assert [each.said for each in exchanges] == [says] * 2 * len(smoke_model.MESSAGES)
    assert smoke_model.judge(exchanges) == passes
