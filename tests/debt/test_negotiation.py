from dataclasses import replace
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langgraph.graph import START, StateGraph

from debt_assistant import migration
from debt_assistant.conversation import policy
from debt_assistant.conversation.intent import Proposal, read_intent
from debt_assistant.conversation.langgraph.negotiation.state import NegotiationState
from debt_assistant.conversation.signals import risk_signal
from debt_assistant.records.values import Account, Terms
from tests.debt.conftest import Debtor
from turnout.masking import mask_text


def test_a_debt_gets_one_agreement_however_many_sessions_say_yes(start, engine):
    assistant = start()
    first, second = Debtor(assistant), Debtor(assistant)
    first.verify()
    second.verify()
    first.say("em 3x")
    assert first.say("sim").engine == engine
    assert "3x de R$ 450,00" in second.say("sim").message
    assert Debtor(assistant).verify().next_state == "CHECKOUT"
    assert first.ledger.agreements("maria") == [Terms(135_000, 3)]
    assert first.ledger.tickets() == []


def test_a_fallback_repeats_no_agreement(start, use_engine):
    def act_then_crash(state):
        for call in state["outcome"]["effects"]:
            getattr(state["state_manager_ref"], call.name)(**call.args)
        raise RuntimeError

    [route] = (route for route in migration.ROUTES if route.state == "NEGOTIATION")
    graph = StateGraph(NegotiationState).add_sequence([("real", route.graph), ("crash", act_then_crash)])
    broken = replace(route, graph=graph.add_edge(START, "real").compile())
    use_engine("graph")
    debtor = Debtor(start(routes=[broken]))
    debtor.verify()
    outcome = debtor.say("sim")
    assert (outcome.reason, outcome.next_state) == ("fallback", "CHECKOUT")
    assert debtor.ledger.agreements("maria") == [Terms(135_000)]


def test_a_balance_below_the_pix_minimum_goes_to_a_person(start, engine, clock):
    debtor = Debtor(start())
    debtor.ledger.add_debt("small", "ana", cents=499, due=clock().date())
    debtor.say("111.444.777-35")
    assert debtor.say(debtor.assistant.sender.sent[-1].code).context["handoff_reason"] == "below_minimum"


def test_an_overlong_message_is_refused_and_the_conversation_goes_on(start):
    debtor = Debtor(start())
    debtor.verify()
    assert "4096" in debtor.say("a" * 4097).message
    assert [debtor.say("sim").next_state for _ in range(2)] == ["NEGOTIATION", "CHECKOUT"]


@pytest.mark.parametrize(
    "text", ["9" * 4000, "9" * 4000 + "x", "9" * 4000 + "%", "mil " * 1000, "sim " * 999 + "é"]
)
def test_absurd_messages_get_an_ordinary_reply(start, use_engine, text):
    use_engine("graph")
    debtor = Debtor(start())
    debtor.verify()
    outcome = debtor.say(text)
    assert (outcome.engine, outcome.next_state) == ("graph", "NEGOTIATION")


@pytest.mark.parametrize(
    "text",
    [
        "sim",
        "SIM!!",
        "simmm",
        "ok, aceito a proposta",
        "pode fechar 👍",
        "Fechado.\n",
        "Sim senhor",
        "sim pfv",
        "tá fechado",
        "bora fechar",
    ],
)
def test_an_explicit_yes(text):
    assert read_intent(text) == "yes"


@pytest.mark.parametrize(
    "text",
    [
        *("não aceito", "nao, obrigado", "n aceito", "aceito não", "sim?", "posso fechar?", "sim ou não"),
        *("ok", "👍", "sim 👎", "e se eu aceito", "aceito depois", "assim", "sim, vou pensar", "aceito 900"),
        *("nunca aceito", "vocês aceitam cartão", "meu marido disse sim", "", "..."),
    ],
)
def test_anything_else_is_not_a_yes(text):
    assert read_intent(text) != "yes"


@pytest.mark.parametrize(
    ("text", "intent"),
    [
        ("1200", Proposal(120_000)),
        ("faço por 1.200.", Proposal(120_000)),
        ("R$1.250,50", Proposal(125_050)),
        ("pago 1250.5 à vista", Proposal(125_050)),
        ("fecho por 1 200", Proposal(120_000)),
        ("dou 1,2 mil", Proposal(120_000)),
        ("mil e duzentos", Proposal(120_000)),
        ("não consigo pagar mais que 1000", Proposal(100_000)),
        ("não dá, só consigo 900", Proposal(90_000)),
        ("ganho 1.400 reais, pago 200 por mês", Proposal(payment_cents=20_000)),
        ("1300 em duas vezes", Proposal(130_000, instalments=2)),
        ("3x de 400", Proposal(payment_cents=40_000, instalments=3)),
        ("parcela em 4", Proposal(instalments=4)),
        ("quinze por cento", Proposal(percent=Decimal(15))),
        ("pago 90%", Proposal(percent=Decimal(10))),
        ("pago 15% a menos", Proposal(percent=Decimal(15))),
        ("estou 100% de acordo", "willing"),
        ("100% de certeza que pago", None),
        ("não posso pagar 1.200", "no"),
        ("em 3x não", "no"),
        ("não quero parcelar", "no"),
        ("tenho 5 filhos", None),
        ("posso pagar dia 10", "willing"),
        ("faz em 3", Proposal(instalments=3)),
        ("pago em 2026", None),
        ("não quero pagar", "no"),
        ("pago em 10/04", None),
        ("já falei 3 vezes", None),
        ("me liga no (81) 98765-0001", None),
    ],
)
def test_figures_are_read_as_people_type_them(text, intent):
    assert read_intent(mask_text(text)) == intent


@pytest.mark.parametrize(
    "text", ["ainda não paguei", "quanto tempo pra processar o pix?", "não sou a favor", "dá para parcelar?"]
)
def test_ordinary_words_are_no_risk(text):
    assert risk_signal(text) is None


@pytest.mark.parametrize("text", ["vou processar", "processo vcs!", "vou te processar"])
def test_a_threat_to_sue_is_a_risk(text):
    assert risk_signal(text) == "legal"


cents = st.none() | st.integers(0, 10**9)
proposals = st.builds(
    Proposal, cents, cents, st.none() | st.decimals(0, 500, places=2), st.none() | st.integers(0, 99)
)


@given(st.integers(500, 10**8), st.integers(-30, 999), proposals)
def test_no_proposal_gets_terms_outside_the_policy(balance, days, asked):
    account = Account("", "", [], balance, days)
    terms = policy.quote(account, asked, policy.opening_price(account)).terms
    most = 30 if days >= 180 else 20 if days >= 90 else 10 if days >= 30 else 0
    assert balance * (100 - most) <= terms.total_cents * 100 <= balance * 100
    assert sum(terms.payments) == terms.total_cents
    assert min(terms.payments) >= 500
    assert 1 <= len(terms.payments) <= 6
