"""Requests that must reach a person, and documents, as people type them."""

import pytest

from debt_assistant.conversation.reading import by_rule
from debt_assistant.conversation.signals import risk_signal
from debt_assistant.identity import find_document

RISKS = {
    "distress": ["vou acabar com tudo", "queria morrer", "vou me mata", "não quero viver"],
    "bereavement": ["minha mãe veio a óbito"],
    "legal": ["vou chamar meu adv", "meus advogados vão ver", "vou processa vcs"],
    "wrong_person": ["aqui não é a Maria", "esse número não é dela", "sou o filho dela", "engano"],
    "opt_out": [
        "não me manda mais mensagem",
        "nao me liga mais",
        "não quero mais mensagens",
        "me tira dessa lista",
    ],
    "dispute": [
        "eu não devo",
        "paguei semana passada",
        "tá pago",
        "isso já foi pago",
        "nunca fiz essa compra",
        "essa dívida tá errada",
    ],
    "human": ["quero falar com gente de verdade"],
    None: [
        "ainda não tá pago",
        "n foi pago ainda",
        "meu salário foi pago hoje",
        "ainda não fiz o pix",
        "meu celular morreu",
        "não sei quem é você",
        "não paguei mês passado",
        "não devo conseguir hoje",
    ],
}


@pytest.mark.parametrize(("text", "risk"), [(text, risk) for risk, texts in RISKS.items() for text in texts])
def test_risk_is_read_in_everyday_wording(text, risk):
    assert risk_signal(text) == risk


def test_a_rule_is_not_believed_beside_words_that_it_does_not_know():
    requests = ["em 3x", "faço por 1.200", "quanto eu devo?", "quero pagar", "sim", "cancela", "oi"]
    news = [
        "ela se foi",
        "não dá mais",
        "para com isso",
        "já era",
        "não é meu",
        "😭",
        "助けて",
        "a Maria não",
        "não quero cobrança",
    ]
    assert all(by_rule(request).by == "rule" for request in requests)
    mixed = [text for a in requests for b in news for text in (f"{a}, {b}", f"{b}\n{a}")]
    assert [text for text in mixed if by_rule(text).understood] == []


@pytest.mark.parametrize(
    "text",
    ["123,456,789-09", "123-456-789-09", "123.456.789 - 09", "123. 456. 789-09", "123.456.789\N{EN DASH}09"],
)
def test_a_cpf_is_found_whatever_marks_part_its_groups(text):
    assert find_document(text) == "12345678909"
