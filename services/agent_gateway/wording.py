"""How customers write ids and short answers."""

import re
import unicodedata

YES = r"(?:sim|s|isso|ok|pode|pode sim|claro|confirmo|quero|por favor)"
REFUND = r"\b(?:reembols|estorn|ressarc|devolu[cv]|devolver|dinheiro de volta|refund)"


def fold(text: str) -> str:
    """Lower case, with no accents."""
    return "".join(c for c in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(c))


def order_ids(text: str) -> list[str]:
    """The orders that a text names, each once and in its one spelling: "pedido 123" is PED-000123."""
    return _ids(text, "PED", "pedido")


def invoice_ids(text: str) -> list[str]:
    return _ids(text, "FAT", "fatura")


def _ids(text: str, prefix: str, noun: str) -> list[str]:
    lead = rf"\b(?:{prefix}[- ]?|{noun}(?: no\.?| n[°.]| numero| e)?:? #?(?=\d{{3}}))"
    numbers = re.findall(lead + r"([0-9]{1,12})\b(?![,./]\d)", fold(text), re.IGNORECASE)
    return list(dict.fromkeys(f"{prefix}-{int(number):06}" for number in numbers))
