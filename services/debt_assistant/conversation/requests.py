"""The two requests that move money or undo an agreement.

Like a yes, each is a whole message: any other word may be a condition, a doubt or a denial.
"""

import re

_COURTESY = (
    r"oi|ola|bom dia|boa (?:tarde|noite)|si+m+|ok|eu|entao|(?:es)?ta (?:bom|bem|certo)|beleza|blz"
    r"|por (?:favor|gentileza)|pfv?|obrigad[oa]|obg|valeu|vlw|agora"
)
_OWED = (
    r"(?:(?:[ao]|ess[ae]|(?:a )?minha|(?:o )?meu) )?"
    r"(?:proxima(?: parcela)?|parcela(?: \d)?|divida|conta|acordo|plano|pagamento)"
)
_PAY = (
    rf"(?:pix|codigo|qr ?code|copia e cola|chave|boleto|(?:segunda|2a?) via)(?: d[aeo] {_OWED})?"
    r"|(?:(?:quero|queria|gostaria de|posso|vamos|bora) |^(?=pagar\W*$))(?:pagar|quitar|adiantar|antecipar)"
    rf"(?: {_OWED})?|(?:como|onde) (?:eu )?(?:faco (?:pra|para) pagar|posso pagar|pago)(?: {_OWED})?"
    r"|(?:re-?)?envi[ae]r?|mand[ae]r?|ger[ae]r?"
)
_AROUND_PAY = (
    r"quero|queria|preciso d[oa]|pode|me|(?:pra|para) (?:mim|pagar)|[oa]|um|outro|novo|no|por|via|passa|cade"
    r"|qual(?: e)?|ai|hoje|logo|de novo|novamente|dnv|aceito|fechado|(?:nao|n) (?:recebi|chegou|veio)"
)
_AGREEMENT = r"(?:d?o |d?ess[ea] |(?:d?o )?meu )?(?:acordo|pix)"
_UNDO = (
    rf"(?:cancel(?:ar?|e)|desfaz(?:er)?|desfaca)(?: {_AGREEMENT})?|desist(?:o|ir?) {_AGREEMENT}|renegociar"
    r"|(?:apertei|cliquei|digitei|respondi|aceitei) (?:errado|sem querer)|foi sem querer|mudei de ideia"
    r"|(?:nao|n) (?:aceito|concordo|quero (?:mais )?(?:o|esse) acordo)"
)
_AROUND_UNDO = r"^nao(?=[,.!])|quero|queria|pode|pera(?:i| ai)?|espera|opa|ops|desculp[ae]|isso"


def asks_to_pay(text: str) -> bool:
    """`text` must be `plain`."""
    return _says_only(text.replace("?", " "), _PAY, _AROUND_PAY)


def asks_to_undo(text: str) -> bool:
    """`text` must be `plain`. A question undoes nothing."""
    return _says_only(text, _UNDO, _AROUND_UNDO)


def _says_only(text: str, request: str, padding: str) -> bool:
    whole = re.fullmatch(rf"(?:\b(?:{request}|{padding}|{_COURTESY})\b|[ ,.!*\"'👍✅🙏🏻-🏿])++", text)
    return bool(whole and re.search(rf"\b(?:{request})\b", text))
