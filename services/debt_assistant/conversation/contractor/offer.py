"""What is on offer: the plans, the terms and the fact sheet. All are samples; put your own here."""

from collections.abc import Mapping
from typing import Any

from debt_assistant.amounts import money
from debt_assistant.conversation.contractor import discounts

PLANS_ON_OFFER: tuple[Mapping[str, Any], ...] = (
    {"id": "essencial", "name": "Essencial", "cents": 9_900},
    {"id": "profissional", "name": "Profissional", "cents": 24_900},
    {"id": "empresarial", "name": "Empresarial", "cents": 59_900},
)
_SUITS = {"essencial": "autônomos", "profissional": "pequenas empresas", "empresarial": "carteiras grandes"}
PRICE_LIST = "\n".join(
    f"{number}. {plan['name']}: {money(plan['cents'])} por mês, indicado para {_SUITS[plan['id']]}"
    for number, plan in enumerate(PLANS_ON_OFFER, 1)
)

# Change the version with the text: whoever saw the old one is shown the new one before accepting.
TERMS_VERSION = "exemplo-2"
TERMS = (
    "1. Você nos autoriza a abrir uma conta de recebimento no Asaas com os dados do seu cadastro.",
    "2. Você nos autoriza a negociar, em seu nome, as dívidas que importar, com os descontos abaixo, e "
    "declara que são legítimas.",
    "3. Os dados dos seus clientes são usados apenas para essa cobrança.",
    "4. O plano é pago por PIX. Para cancelar, fale com um atendente.",
)

# By topic: the words that ask about it, in `plain` text, and all that may be said about it.
FACTS = {
    "precos": (
        r"precos?|valores|cust[ao]s?|mensalidade|quanto (?:e|fica|sai|pago|cobram)|gratis|gratuito|diferenca",
        f"Estes são os planos e os preços:\n{PRICE_LIST}",
    ),
    "funcionamento": (
        r"como (?:\w+ ){0,3}funciona\w*|o que (?:voces|vcs) fazem",
        "Você importa quem está em atraso. Cada cliente confirma quem é, negocia pelo chat e paga por PIX.",
    ),
    "recebimento": (
        r"pix|boleto|cartao|receb\w+|dinheiro|asaas|taxas?|tarifas?",
        "Seus clientes pagam por PIX, direto na sua conta do Asaas. Sobre tarifas, fale com um atendente.",
    ),
    "importacao": (
        r"planilhas?|excel|csv|xlsx|importa\w*|erp|bling|omie|sankhya|integra\w*",
        "Você importa as dívidas de uma planilha CSV ou XLSX, ou do Bling, do Omie ou do Sankhya.",
    ),
    "negociacao": (
        discounts.TOPIC,
        "Os descontos e as parcelas seguem regras fixas, e você pode baixar o limite ao contratar. "
        f"{discounts.describe(None)}\nContestações e casos delicados vão para um atendente.",
    ),
    "seguranca": (
        r"segur[oa]|seguranca|lgpd|privacidade",
        "Só falamos de uma dívida depois que o cliente digita um código enviado ao celular dele. Nenhuma "
        "outra empresa vê os seus clientes.",
    ),
    "resultados": (
        r"garant\w+|resultados?|recuper\w+",
        "Não garantimos resultados: o pagamento depende de cada cliente.",
    ),
    "cancelamento": (r"cancel\w+|fidelidade|multa", "Para cancelar, fale com um atendente."),
}
