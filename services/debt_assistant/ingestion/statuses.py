"""What the words of a status cell say. One that is not known to be open is never taken for open."""

import re
from functools import lru_cache

PAID = re.compile(r"\b(pag|recebid|liquidad|quitad|baixad|compensad)[oa]s?\b|\bpg\b|\bpagou\b")
CANCELLED = re.compile(r"\b(cancelad|estornad|devolvid|renegociad|excluid|anulad|perdoad)[oa]s?\b")
PARTLY = re.compile(r"\b(parc|parcial|parcialmente|parte)\b")
NOT_YET = re.compile(r"\b(nao|a ser|sera|aguardando)\b")
_OPEN = re.compile(
    rf"\b(?:(?:nao (?:foi )?|a ser |sera )?(?:{PAID.pattern}|vencid[oa]s?)|{PARTLY.pattern}"
    r"|(?:abert|atrasad|devid|ativ|negativad|protestad|cobrad|emitid|faturad)[oa]s?|pendentes?|inadimplentes?"
    r"|atraso|pendencia|devendo|deve|devedora?|debito|cobranca|cobrar|vencendo|vence|aguardando"
    r"|a (?:vencer|receber|pagar)|no prazo|pix|boleto|carne|cartao|cheque|dinheiro|crediario)\b"
)
_PADDING = re.compile(r"\b(?:em|e|de|o|ha|com|ainda|mais|pagamento|hoje|dias?|mes|meses|\d+)\b")


@lru_cache(maxsize=1024)
def is_open(status: str) -> bool:
    """Of a status that is neither paid nor cancelled. Every word counts: "vencido falecido" is not open."""
    rest, found = _OPEN.subn("", status)
    return not status or bool(found and not _PADDING.sub("", rest).strip())
