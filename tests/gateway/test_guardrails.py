import pytest

from agent_gateway.guardrails import STAGES, Guardrails
from debt_assistant.conversation import replies
from debt_assistant.conversation.checkout import replies as checkout
from debt_assistant.conversation.contractor import replies as contractor
from debt_assistant.conversation.imports import replies as imports
from tests.gateway import template_support
from tests.gateway.template_support import say
from turnout import ConfigError, EffectCall, Outcome

make = template_support.make
ALL = Guardrails(STAGES["input"], STAGES["output"])
PIX = (
    "00020126360014br.gov.bcb.pix0114+55819876500015204000053039865802BR5904LOJA6006RECIFE62070503***6304ABCD"
)


def triggered(checked):
    return [result["code"] for result in checked.results if result["triggered"]]


def turns(*pairs):
    return [{"role": r, "content": c} for p in pairs for r, c in zip(("user", "assistant"), p, strict=True)]


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("CPF 123.456.789-09, ana@example.com", "CPF [cpf], [email]"),
        ("12345678909 vezes 2", "[cpf] vezes 2"),
        ("81987650001 / 81987650002", "[phone] / [phone]"),
        ("senha 123456 mais 1", "senha [code] mais 1"),
        ("pedido 4111111111111111", "pedido [card]"),
    ],
)
def test_personal_data_is_masked_both_ways(text, masked):
    for checked in (ALL.check_input(text, []), ALL.check_output(Outcome(text))):
        assert (checked.text, checked.reply, triggered(checked)) == (masked, None, ["MSK"])


@pytest.mark.parametrize(
    "text",
    [
        "123456 vezes 2",
        "2 * (987654321 + 123456)",
        "500 - 200",
        "Quanto é 5000-2000?",
        "PED-000123, pedido 123456 e fatura nº 987654321",
        "protocolo REE-8198765001",
        "R$ 123456,00",
        f"Copie e cole:\n\n{PIX}",
    ],
)
def test_ids_amounts_sums_and_pix_codes_stay(text):
    assert ALL.check_input(text, []).text == ALL.check_output(Outcome(text)).text == text


def test_what_the_job_reads_stays_and_a_disabled_guardrail_does_nothing():
    text = "123.456.789-09 ana@example.com"
    assert Guardrails(["MSK"], [], {"cpf"}).check_input(text, []).text == "123.456.789-09 [email]"
    assert Guardrails([], []).check_input(text * 500, []) == (text * 500, None, [])
    with pytest.raises(ConfigError, match="REVPREC is not an input guardrail"):
        Guardrails(["REVPREC"], [])


def test_the_template_agents_true_replies_pass(make):
    agent = make()
    for text in ("123456 vezes 2", "reembolso do PED-000123", "situação do pedido PED-000789"):
        outcome = say(agent, text)
        assert outcome.telemetry["tools"][0]["ok"]
        assert ALL.check_output(outcome).text == outcome.message
    later = say(make(["O reembolso do PED-000123 já foi solicitado."]), "e meu reembolso?")
    assert not triggered(ALL.check_output(later))


def test_a_long_message_is_dropped():
    assert ALL.check_input("a" * 4096, []).reply is None
    checked = ALL.check_input("a" * 4097, [])
    assert (checked.text, triggered(checked), "4096" in checked.reply) == ("", ["INPUT_SIZE"], True)


def test_only_the_same_message_with_the_same_reply_is_a_loop_and_there_is_a_way_out():
    stuck = turns(*[("Cadê?", "Não sei.")] * 3)
    checked = ALL.check_input("cade", stuck)
    assert triggered(checked) == ["VLOOP"]
    for text, history in [
        ("outra coisa", stuck),
        ("cade", [*stuck, {"role": "assistant", "content": checked.reply}]),
        ("sim", turns(("sim", "Confirma?"))),
        ("sim", turns(("sim", "Um?"), ("sim", "Dois?"), ("sim", "Três?"))),
        ("atendente", turns(*[("atendente", "Aguarde.")] * 3)),
    ]:
        assert ALL.check_input(text, history).reply is None


@pytest.mark.parametrize(
    "claim",
    [
        "Seu reembolso foi processado.",
        "Já cancelei, posso ajudar em algo mais?",
        "Seu pedido PED-000123 foi cancelado!",
        "Não se preocupe, já fiz o estorno.",
    ],
)
def test_a_claim_that_nothing_backs_is_replaced(claim):
    tools = [
        {"name": "request_refund", "ok": False, "result": "incerto"},
        {"name": "word_length", "ok": True, "result": "cancelado"},
    ]
    checked = ALL.check_output(Outcome(claim, telemetry={"tools": tools}))
    assert triggered(checked) == ["REVPREC"]
    assert checked.text == checked.reply != claim


@pytest.mark.parametrize(
    ("order", "status", "codes"),
    [
        ("PED-000001", "performed", []),
        ("PED-000002", "performed", ["REVPREC"]),
        ("PED-000001", "in_doubt", ["REVPREC"]),
    ],
)
def test_an_effect_backs_only_what_it_did(order, status, codes):
    effects = [EffectCall("request_refund", {"order_id": order}, status)]
    assert (
        triggered(ALL.check_output(Outcome("Solicitei o reembolso do PED-000001.", effects=effects))) == codes
    )


def test_denials_offers_and_the_debt_assistants_replies_are_no_claims():
    texts = ["O reembolso não foi feito.", "Seu pedido foi cancelado?", "Se o estorno for aprovado, aviso."]
    for module in (replies, checkout, contractor, imports):
        texts += [text for name, text in vars(module).items() if name.isupper() and isinstance(text, str)]
    texts += [*replies.HANDOFF.values(), *contractor.HANDOFF.values()]
    assert [text for text in texts if triggered(ALL.check_output(Outcome(text)))] == []
