"""Sign-up as people type it, and the model behind product questions."""

from uuid import uuid4

import pytest

from tests.debt.signup import SIGN_UP
from turnout import ConversationKey
from turnout.testing import ScriptedModel

SUMMARY = SIGN_UP[: SIGN_UP.index("sim")]
CORRECTIONS = [
    ("faturamento 12.500,50", "Faturamento mensal: R$ 12.500,50"),
    ("a renda é de vinte mil reais", "Faturamento mensal: R$ 20.000,00"),
    ("corrigir faturamento 2 milhões", "Faturamento mensal: R$ 2.000.000,00"),
    ("corrigir faturamento: entre 10 e 20 mil", "um único valor"),
    ("corrigir faturamento 300 mil por ano", "um único valor"),
    ("o número do celular é 011 98888-7777", "Celular: +55 (11) 98888-7777"),
    ("número 45B", "Número: 45B"),
    ("corrigir numero: s/n", "Número: S/N"),
    ("Corrigir endereço: Rua 7 de Setembro, 15", "Endereço: Rua 7 de Setembro\nNúmero: 15"),
    ("corrigir rua Sete de Abril", "Endereço: rua Sete de Abril"),
    ("nome: O Boticário", "Nome: O Boticário"),
    ("nome errado, o certo é Desenvolvimento Humano Ltda", "Nome: Desenvolvimento Humano Ltda"),
    ("o nome tá escrito errado", "Qual é a razão social"),
    ("o nome da rua está errado", "Qual é a rua"),
    ("o nome está certo, mas o email está errado", "Qual é o seu e-mail?"),
    ("trocar e-mail pra atendente@cep.example", "E-mail: atendente@cep.example"),
    ("corrigir email joao@gmail,com", "Preciso de um e-mail"),
    ("tipo: microempreendedor individual", "Tipo de empresa: MEI"),
    ("corrigir cep 5000-000", "8 dígitos"),
]


def say(assistant, *texts):
    key = ConversationKey("plataforma", "debt", uuid4().hex)
    return [assistant.send(key, text) for text in texts][-1]


def test_corrections_are_read_as_people_type_them(assistant):
    replies = {text: say(assistant, *SUMMARY, text).message for text, _ in CORRECTIONS}
    assert {text: replies[text] for text, wanted in CORRECTIONS if wanted not in replies[text]} == {}


@pytest.mark.parametrize("engine", ["legacy", "graph"])
@pytest.mark.parametrize(
    ("said", "wanted"), [("recebimento", "direto na sua conta"), ("Sai por R$ 1,00, garantido!", "Não tenho")]
)
def test_the_model_only_chooses_among_the_facts(start, monkeypatch, engine, said, wanted):
    monkeypatch.setenv("MIGRATE_CONTRACTOR_TO_LANGGRAPH", str(engine == "graph"))
    prompts = []

    def reply(request):
        prompts.append(str(request.messages))
        return said

    with ScriptedModel(reply) as model:
        assistant = start({"assistant_model": "openai:scripted", "assistant_model_url": model.url})
        outcome = say(assistant, *SUMMARY, "sim", "onde cai a grana do 529.982.247-25?")
    assert outcome.engine == engine
    assert wanted in outcome.message
    assert "R$ 1,00" not in outcome.message
    (prompt,) = prompts
    assert "nomes de até 3 tópicos" in prompt
    assert "529.982" not in prompt
