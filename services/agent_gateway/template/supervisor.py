"""Which specialist answers a message."""

import re

from agent_gateway.template.prompts import GENERAL, SPECIALISTS
from agent_gateway.wording import REFUND, YES, fold

_RULES = (
    (GENERAL, r"\b(?:quantas letras|tamanho da palavra)\b"),
    ("finance", REFUND),
    ("orders", r"\b(?:pedidos?|entreg\w+|encomendas?|rastre\w+|frete)\b|\bped[- ]?\d"),
    ("billing", r"\b(?:faturas?|boletos?|cobrancas?|segunda via|vencimento|minha conta)\b|\bfat[- ]?\d"),
    (GENERAL, r"\bcalcul|\d\)? ?(?:[+*x×÷]|mais|menos|vezes|dividido por) ?\(?\d"),
)
_FILLER = rf"(?:(?:{YES}|nao|e|o|a|do|da|foi|esse|este|numero|obrigad[oa]) )"
# What a follow-up may consist of, and the tool that the last specialist needs in order to keep it.
_FOLLOW_UPS = (
    (rf"{_FILLER}{{0,4}}(?:\d+ )?", None),
    (rf"{_FILLER}{{0,4}}(?:pedido {_FILLER}?)?(?:ped ?)?\d+ {_FILLER}{{0,2}}", "look_up_order"),
    (rf"{_FILLER}{{0,4}}(?:fatura {_FILLER}?)?(?:fat ?)?\d+ {_FILLER}{{0,2}}", "look_up_invoice"),
)


def by_rule(text: str, last: str | None) -> str | None:
    """The specialist that a rule names, given the one that answered last. None leaves it to the model."""
    folded = fold(text)
    if last in SPECIALISTS:
        words = "".join(f"{word} " for word in re.findall(r"\w+", folded))
        for pattern, needs in _FOLLOW_UPS:
            if re.fullmatch(pattern, words) and needs in (None, *SPECIALISTS[last].tools):
                return last
    return next((name for name, pattern in _RULES if re.search(pattern, folded)), None)


def named_in(answer: str) -> str:
    """The specialist in a model's answer. One that names none, or several, gets the general one."""
    named = SPECIALISTS.keys() & set(re.findall(r"\w+", fold(answer)))
    return named.pop() if len(named) == 1 else GENERAL
