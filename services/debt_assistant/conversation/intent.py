"""Reads what a debtor is asking for. When in doubt it is never a yes."""

import re
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

from debt_assistant.conversation.figures import Figure, figures, plain
from debt_assistant.conversation.requests import asks_to_pay, asks_to_undo

# A yes is a whole message made of these words. Any other word may be a condition, a doubt or a denial.
_YES = (
    r"si+m+|aceito|aceitamos|concordo|confirmo|confirmado|(?:(?:es)?ta )?(?:fechado|combinado)|fechou"
    r"|(?:pode|vamos|quero|bora) fechar"
)
_POLITE = (
    r"ok|eu|claro|entao|isso|(?:es)?ta (?:bom|bem|certo|otimo)|beleza|blz|otimo|perfeito"
    r"|por (?:favor|gentileza)|pfv?|obrigad[oa]|obg|valeu|vlw|senhora?|moc[oa]"
    r"|quero|pode ser|certo|(?:a|essa|esta) (?:proposta|oferta)|(?:o|esse|este) acordo"
)
_ONLY_AGREEABLE = re.compile(rf"(?:\b(?:{_YES}|{_POLITE}|s|ss|pode)\b|[ ,.!*\"'👍✅🙏🤝😊🏻-🏿])+")
_NEGATION = re.compile(r"\b(?:nao|n|nn|naum|nem|nunca|jamais|impossivel|sem condic\w+|sem chance|recuso)\b")
_CEILING = re.compile(r"\b(?:mais (?:do )?que|mais de|acima de|passar de|alem de)\b")
_REFUSAL = re.compile(
    r"^(?:nao|n|naum)\W*(?:obrigad[oa]\W*)?$|\b(?:recuso|nem pensar|de jeito nenhum|sem chance)\b"
    r"|\b(?:nao|n|naum) (?:aceito|concordo|quero|fecho|confirmo)\b"
)
_CLAUSE = re.compile(
    r"[.,](?!\d)|(?<!\d)[.,]|[;!?]|\b(?:mas|porem|so que|(?=so (?:posso|consigo|tenho|pago)))"
)
_NOT_AN_OFFER = re.compile(r"\b(?:ganho|recebo|salario|aluguel|renda|gasto|devo|devia|caro|muito|alto)\b")
_BEFORE_MONEY = re.compile(
    r"\b(?:por|pago|pagar|faco|faz|dou|dar|ofereco|fecho|fecha|consigo|tenho|aceit[ao]|tal|ate|que|ser"
    r"|(?:x|vezes|parcelas?|mais|acima|passar) de)(?: uns| so)? $|\dx(?: de)? $"
)
_AFTER_MONEY = re.compile(
    r"$|\W*$| ?(?:a vista|avista|em\b|por mes|ao mes|mensa|/mes|no pix|hoje|agora|e\b|pra|para)"
)
_PER_PAYMENT = re.compile(r"(?:x|vezes|parcelas?|prestacoes)(?: de)? (?:r\$ ?)?$")
_MONTHLY = re.compile(r"(?: ?reais)? ?(?:por mes|ao mes|mensa|/mes|todo mes)")
_LONGEST_BARE_COUNT = 48  # "faz em 3" asks for instalments, and "pago em 2026" does not
_EMPHASIS = re.compile(r" ?% (?:de (?:acordo|certeza)|cert[oa]|segur[oa])\b")
_PAYS = re.compile(r"\b(?:pago|pagar|pagaria)(?: so| uns| ate)? $")
Topic = Literal["who", "debt", "instalments", "cash", "balance", "willing"]
_TOPICS: dict[Topic, re.Pattern[str]] = {
    "who": re.compile(
        r"\bquem (?:(?:e|eh|sao) (?:voces?|vcs?)|(?:e|eh)$|fala|(?:es)?ta (?:falando|(?:me )?cobrando))"
        r"|\b(?:que|qual)(?: e)?(?: [ao])? (?:empresa|loja|credor)\b|\bde onde (?:e|eh|sao|fala|voces|vcs)\b"
        r"|\b(?:e|eh) (?:um |uma )?(?:golpe|fraude|confiavel|seguro)\b"
    ),
    "debt": re.compile(
        r"\b(?:(?:que|qual(?: e)?(?: a| essa)?) (?:divida|conta|cobranca|compra)|do que se trata|referente a"
        r"|(?:divida|conta|cobranca) (?:e )?d[eo] (?:que|quando)|detalhes?|extrato)\b"
    ),
    "instalments": re.compile(r"\b(?:parcel\w+|divid(?:ir|e|ido)|quantas vezes)\b"),
    "cash": re.compile(r"\b(?:a ?vista|desconto|proposta|oferta)\b"),
    "balance": re.compile(
        r"\b(?:saldo|menu|opcoes|(?:quanto|qto|qnt)\b.*\b(?:devo|devendo|divida|fica)|qual\b.*\b(?:valor|divida))"
    ),
    "willing": re.compile(r"\b(?:pagar|quitar|pix|boleto|negociar|resolver|regularizar|acertar|acordo)\b"),
}


@dataclass(frozen=True)
class Proposal:
    """The figures that a debtor put forward. They bind nobody until the policy has priced them."""

    total_cents: int | None = None
    payment_cents: int | None = None
    percent: Decimal | None = None
    instalments: int | None = None


# `read_intent` gives none of these: they come from `reading` and the model.
_Remark = Literal["paid", "hardship", "complaint", "small_talk"]
Intent = Proposal | Topic | Literal["yes", "unsure_yes", "no", "pay", "undo"] | _Remark | None


def read_intent(text: str) -> Intent:
    """What the message asks for, or None if no rule can tell."""
    text = plain(text)
    if _ONLY_AGREEABLE.fullmatch(text.replace("?", " ")) and re.search(r"[a-z👍✅]", text):
        return "yes" if "?" not in text and re.search(rf"\b(?:{_YES})\b", text) else "unsure_yes"
    if asks_to_pay(text):
        return "pay"
    if asks_to_undo(text):
        return "undo"
    clauses = [clause.strip() for clause in _CLAUSE.split(text)]
    affirmed = [c for c in clauses if not _NEGATION.search(c) or _CEILING.search(c)]
    proposal = _proposal([c for c in affirmed if not _NOT_AN_OFFER.search(c)])
    if proposal != Proposal():
        return proposal
    topic = next((name for name, words in _TOPICS.items() if any(map(words.search, affirmed))), None)
    denies_terms = any(_proposal([c]) != Proposal() for c in clauses if c not in affirmed)
    return "no" if topic in (None, "willing") and (denies_terms or _REFUSAL.search(text)) else topic


def _proposal(clauses: list[str]) -> Proposal:
    total = payment = percent = instalments = None
    for figure in (figure for clause in clauses for figure in figures(clause)):
        if _is_instalments(figure):
            instalments = int(figure.value)
        elif figure.kind == "percent":
            percent = _discount(figure, percent)
        elif _is_money(figure):
            if _PER_PAYMENT.search(figure.before) or _MONTHLY.match(figure.after):
                payment = figure.cents
            else:
                total = figure.cents
    return Proposal(total, payment, percent, instalments)


def _discount(figure: Figure, earlier: Decimal | None) -> Decimal | None:
    """The discount that a percentage asks for: "pago 90%" asks for 10, and "100% de acordo" for none."""
    if _EMPHASIS.match(figure.after):
        return earlier
    share = _PAYS.search(figure.before) and not re.match(r" ?% (?:de desconto|a menos|menos)", figure.after)
    return max(100 - figure.value, Decimal(0)) if share else figure.value


def _is_instalments(figure: Figure) -> bool:
    if figure.kind == "number":
        bare = (
            re.search(r"\bem $", figure.before) and not figure.after and figure.value <= _LONGEST_BARE_COUNT
        )
        return bool(bare or re.search(r"\b(?:parcel|divid)\w+ em $", figure.before))
    tells_of_the_past = re.search(r"\b(?:ja|falei|disse|liguei|pedi)\b", figure.before)
    return figure.kind == "instalments" and not tells_of_the_past


def _is_money(figure: Figure) -> bool:
    if figure.kind != "number":
        return figure.kind == "money"
    introduced = not figure.before or _BEFORE_MONEY.search(figure.before)
    return bool(introduced and _AFTER_MONEY.match(figure.after) and figure.value >= 5)
