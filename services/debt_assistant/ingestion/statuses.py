"""What the words of a status cell say. One that is not known to be open is never taken for open."""

import re
from functools import lru_cache
from typing import Literal

PAID = re.compile(r"\b(pag|recebid|liquidad|quitad|baixad|compensad)[oa]s?\b|\bpg\b|\bpagou\b")
_CANCELLED = re.compile(r"\b(cancelad|estornad|devolvid|renegociad|excluid|anulad|perdoad)[oa]s?\b")
PARTLY = re.compile(r"\b(parc|parcial|parcialmente|parte)\b")
_NOT_YET = re.compile(r"\b(nao|a ser|sera|aguardando)\b")
_OPEN = re.compile(
    rf"\b(?:(?:nao (?:foi )?|a ser |sera )?(?:{PAID.pattern}|vencid[oa]s?)|{PARTLY.pattern}"
    r"|(?:abert|atrasad|devid|ativ|negativad|protestad|cobrad|emitid|faturad)[oa]s?|pendentes?|inadimplentes?"
    r"|atraso|pendencia|devendo|deve|devedora?|debito|cobranca|cobrar|vencendo|vence|aguardando"
    r"|a (?:vencer|receber|pagar)|no prazo|pix|boleto|carne|cartao|cheque|dinheiro|crediario)\b"
)
_PADDING = re.compile(r"\b(?:em|e|de|o|ha|com|ainda|mais|pagamento|hoje|dias?|mes|meses|\d+)\b")
# When and how, which change nothing. A bare number may be a part of the amount.
_CIRCUMSTANCES = re.compile(
    r"\b(?:\d\d? (?:0?[1-9]|1[0-2])(?: \d{4}| \d\d)?"
    r"|(?:\d\d? (?:de )?)?(?:jan|fev|mar|abr|mai|jun|jul|ago|set|out|nov|dez)"
    r"(?:eiro|ereiro|co|il|o|ho|sto|embro|ubro)?(?: (?:de )?\d{4}| \d\d)?"
    r"|em|e|de|no|na|dia|via|por|pel[oa]|com|ja|foi|ok|hoje|ontem"
    r"|atraso|prazo|antecipad[oa]|desconto|juros|total(?:mente)?|integral(?:mente)?|manual(?:mente)?|vista"
    r"|pix|boleto|cartao|dinheiro|deposito|transferencia|ted|cartorio|titulo|pagamento|conta|divida|cliente)\b"
)
# Not statuses that are acted on: words that make an unread column worth a person's look.
DOUBTFUL = re.compile(
    rf"{PAID.pattern}|{_CANCELLED.pattern}|\b(?:falec|morreu|obito|contest|fraude|judicial)"
)


@lru_cache(maxsize=1024)
def ending(status: str) -> Literal["paid", "cancelled"] | None:
    """Closing is final, so every word counts: "pagou metade" and "cheque devolvido" are neither."""
    if _CIRCUMSTANCES.sub("", _CANCELLED.sub("", PAID.sub("", status))).strip():
        return None
    return "cancelled" if _CANCELLED.search(status) else "paid" if PAID.search(status) else None


@lru_cache(maxsize=1024)
def is_open(status: str) -> bool:
    """Of a status with no `ending`. Every word counts: "vencido falecido" is not open."""
    rest, found = _OPEN.subn("", status)
    doubted = PAID.search(status) and not (_NOT_YET.search(status) or PARTLY.search(status))
    return not status or bool(found and not doubted and not _PADDING.sub("", rest).strip())
