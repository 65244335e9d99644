"""The discount policy as a contractor is shown it, and the limit that they put on it."""

import re

from debt_assistant.amounts import money
from debt_assistant.conversation import policy
from debt_assistant.conversation.figures import plain

TOPIC = r"descontos?|parcel\w+|negoci(?:a|am|ar|acao)"
HOW_TO_LIMIT = "Para mudar o limite, escreva, por exemplo, DESCONTO MÁXIMO 10% ou SEM DESCONTO."
UNCHANGED = "Não alterei o limite de desconto."

_EXAMPLE_CENTS = 100_000
_PERCENT = r"(\d{1,3})(?:[.,]\d\d?)? ?(?:%|por ?cento)?"
_PADDING = re.compile(
    r"\b(?:eu|quero|queria|prefiro|pode|dar|dou|mudar|mude|colocar?"
    r"|meu|o|um|de|do|e|em|para|pra|por favor)\b|[:=!*]"
)
_LIMIT = re.compile(
    rf"(?:descontos? (?:(?:no )?max(?:imo)?|ate)|(?:limite|maximo) descontos?) {_PERCENT}"
    rf"|(?:(?:no )?maximo|ate|nao mais que|nao mais) {_PERCENT}(?: descontos?|(?<=%))"
    r"|(?:sem|nenhum|nao|zero) descontos?"
)


def is_mentioned(text: str) -> bool:
    return bool(re.search(rf"\b(?:{TOPIC})\b|\d ?(?:%|por ?cento)", plain(text)))


def limit_in(text: str) -> int | None:
    """The whole percentage, if all of the message sets a limit. One above the policy's own becomes that."""
    if re.search(r"\bnao\b.*\bmud", plain(text)):  # "não mude o desconto" is not "não dou desconto"
        return None
    found = _LIMIT.fullmatch(" ".join(_PADDING.sub(" ", plain(text)).rstrip(". ").split()))
    return min(int(found[1] or found[2] or 0), policy.LARGEST_DISCOUNT) if found else None


def summary(max_discount: int | None) -> str:
    most = max(most for _, _, most in policy.discounts(max_discount))
    return f"Desconto máximo aos seus clientes: {most}%."


def describe(max_discount: int | None) -> str:
    lines = [summary(max_discount)]
    if max_discount != 0:
        lines.append(f"Conforme o atraso, com o exemplo de uma dívida de {money(_EXAMPLE_CENTS)}:")
        for days, first, most in reversed(policy.discounts(max_discount)):
            further = f", e à vista chego a {_off(most)}" if most > first else ""
            lines.append(f"- A partir de {days} dias: ofereço {_off(first)}{further}.")
    lines.append(f"Parcelo em até {policy.MAX_INSTALMENTS}x, sem juros.")
    return "\n".join(lines)


def _off(percent: int) -> str:
    return f"{percent}% ({money(_EXAMPLE_CENTS * (100 - percent) // 100)})"
