"""The words that the rules can answer for.

A rule may find "parcela" in a message whose other words tell of a death. So it is believed only when every
word is listed here. A missing word costs a question to the model; a word that can carry bad news, such as
"já", "mais", "para" or "não", is listed only inside phrases where it cannot.
"""

import re

from service_commons.brazil import NUMBER_WORDS

_COURTESY = (
    r"oi+e?|ola|opa|alo|e ai|bom dia|boa (?:tarde|noite)|tudo (?:bem|bom)|por (?:favor|gentileza)|pfv?"
    r"|(?:muito )?o?brigad[oa]|obg|valeu|vlw|desculp[ae]|ok|certo|beleza|blz|otimo|perfeito|claro|entendi"
    r"|(?:es)?ta(?: bom| bem)?|senhora?|moc[oa]|tchau|ate (?:mais|logo)|pronto|feito|caiu|vou (?:ver|pensar)"
    r"|recebi (?:uma|a|sua) mensagem(?: de (?:voces|vcs))?"
)
_IDENTIFYING = (
    r"(?:sou o |sou a )?\[(?:cpf|cnpj|code|phone|email)\]|cpf|cnpj|codigo|meu|o|e|eh|ou|aqui|segue|\d+"
    r"|(?:nao|n) (?:recebi|chegou|veio)(?=\W*$|[,.!]| o (?:codigo|pix))"
)
_GLUE = (
    r"as?|os|uns|d[aeo]s?|em|n[ao]|por|pra|com|mas|que|so|se|for|eu|me|minha|voces?|vcs?|es[st][ae]|isso|ai"
    r"|entao|agora|hoje|ate|tal|si+m+|como|qual|quant[oa]s?|qto|qnt|quem|onde|quando|sao"
    r"|para(?= (?:pagar|quitar|fazer|parcelar|dividir|fechar))"
    r"|mais(?= (?:do que|que|de|desconto|parcelas|vezes|barato|alguma conta))"
    r"|(?:nao|n|naum)(?=\W*$|[,.!]| (?:aceito|concordo|fecho|confirmo|posso|consigo|da)\b)"
    r"|(?:nao|n|naum) quero(?=\W*$| (?:pagar|parcelar|fechar|o pix|essa proposta))"
)
_BARGAINING = (
    r"quero|queria|gostaria|posso|pode|podemos|consigo|consegue|vou|vamos|prefiro|tem|tenho|ser|saber|ver"
    r"|fa[zc]o?|fazer|fica|dou|dar|ofereco|fech[ao]|fechar|fechado|aceit[ao]|concordo|confirmo|melhor|barato"
    r"|pagar|pagaria|quitar|negociar|resolver|regularizar|parcel(?:as?|ar|ado|amento)|divid(?:ir|e|ido|as?)"
    r"|(?<=como )pago|pago(?= (?:\d|r\$|em \d|a vista|so|uns|ate|mil))|devo|devendo|saldo|valor|total"
    r"|vez(?:es)?|prestacoes|a?vista|descontos?|proposta|oferta|acordo|conta|alguma|cobranca|pix|boleto"
    r"|reais|real|r|x|\d+[xk]|cento|mil|mes|mensais|(?:recebo )?dia \d+|mand[ae]|falar"
)
_ASKING = (
    r"fala|falando|cobrando|empresa|loja|credor|trata|referente|detalhes?|extrato|golpe|fraude|confiavel"
    r"|menu|opcoes"
)
_MARKS = r"""[ _,.;:!?*"'()/%$👍✅🙏🤝😊🏻-🏿-]"""


def _made_of(*words: str) -> re.Pattern[str]:
    return re.compile(rf"(?:(?<![a-z\d])(?:{'|'.join(words)})(?![a-z\d])|{_MARKS})++")


_SMALL_TALK = _made_of(_COURTESY, _IDENTIFYING)
_KNOWN = _made_of(_COURTESY, _IDENTIFYING, _GLUE, _BARGAINING, _ASKING, *NUMBER_WORDS)


def is_known(text: str) -> bool:
    """`text` must be masked and `plain`. An underscore stands for words that a rule has accounted for."""
    return bool(_KNOWN.fullmatch(text))


def is_small_talk(text: str) -> bool:
    """Nothing but courtesies, a document or a code."""
    return bool(_SMALL_TALK.fullmatch(text) and re.search(r"\w", text))
