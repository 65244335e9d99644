"""PLANS: the price list, the choice of a plan, and the terms that follow from it."""

import re
from collections.abc import Mapping
from typing import Any

from debt_assistant.amounts import money
from debt_assistant.conversation.answer import CONTRACT, PLANS, Answer, Context
from debt_assistant.conversation.contractor import discounts, replies, sheet, wishes
from debt_assistant.conversation.contractor.offer import PLANS_ON_OFFER, PRICE_LIST, TERMS, TERMS_VERSION
from debt_assistant.conversation.figures import plain

_POSITIONS = (r"um|primeir[oa]|mais barato", r"dois|segund[oa]|do meio", r"tres|terceir[oa]|mais caro")
_AROUND = (
    r"eu|quero|queria|vou|vamos|fico|ficar|escolho|prefiro|pode|ser|com|de|no|[oa]|plano|opcao|numero|mesmo"
    r"|contratar|assinar|mudar|trocar|para|pra|pro|por favor|sim|ok|entao|r|reais"
)


def chosen(text: str, *, listed: bool) -> Mapping[str, Any] | None:
    """The one plan that the whole message picks. A position or a price counts only after the list."""
    if wishes.is_question(text):
        return None
    words = " ".join(re.findall(r"\w+", re.sub(rf"\b(?:{_AROUND})\b|,00\b", " ", plain(text))))
    for number, plan in enumerate(PLANS_ON_OFFER, 1):
        name = re.escape(plain(plan["name"]))
        others = [f"{number}(?:[oa]| {name})?", str(plan["cents"] // 100), *_POSITIONS[number - 1 : number]]
        if re.fullmatch("|".join([name, *(others if listed else [])]), words):
            return plan
    return None


def wants_list(text: str) -> bool:
    refuses = re.search(r"\b(?:nao|n) (?:quero|vou)\b", plain(text))
    return not refuses and bool(re.search(r"\b(?:planos?|contratar|assinar)\b", plain(text)))


def show_list(lead: str = "") -> Answer:
    return Answer(f"{lead}\n{PRICE_LIST}\n{replies.CHOOSE}".strip(), PLANS, {"terms_shown": None})


def explain(text: str) -> Answer:
    """The list again, after any fact that was asked for."""
    return show_list(sheet.facts([topic for topic in sheet.topics(text) if topic != "precos"]))


def show_terms(plan: Mapping[str, Any], context: Context, lead: str = "") -> Answer:
    """The limit on discounts is saved as it is shown, so that no other can be signed."""
    limit = context.get("max_discount")
    heading = f"Plano {plan['name']}, por {money(plan['cents'])} ao mês. Termos (versão {TERMS_VERSION}):"
    message = "\n".join(
        [
            f"{lead} {heading}".strip(),
            *TERMS,
            discounts.describe(limit),
            discounts.HOW_TO_LIMIT,
            replies.ACCEPT,
        ]
    )
    return Answer(
        message, CONTRACT, {"plan": dict(plan), "terms_shown": TERMS_VERSION, "max_discount": limit}
    )
