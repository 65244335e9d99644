"""Reads risk, mood and facts worth remembering from a message, by rule."""

import re
from collections.abc import Collection, Mapping

from debt_assistant.conversation.figures import plain

_NOT = r"(?:nao|n|naum)"
_AFFIRMED = r"(?<!nao )(?<!\bn )(?<!naum )(?<!nunca )(?<!nem )(?<!nada )"
# In order of urgency. These need no model; other wording is left to `reading`, which does not guess.
_RISKS = {
    "distress": r"suicid\w*|me (?:matar?|enforcar?|jogar|atirar)|sumir de vez|fim (?:em|a) tudo"
    r"|(?:tirar|acabar com) (?:a )?minha (?:propria )?vida"
    r"|(?:vou|quero) acabar com tudo|(?:quero|queria|prefiro|vontade de) (?:morrer|estar mort[oa])"
    rf"|{_NOT} (?:quero|aguento) (?:mais )?viver|desesperad[oa]|depressao|passando fome|internad[oa]|cancer",
    "bereavement": r"falec\w+|obito|(?<!celular )(?<!bateria )(?<!carro )morreu",
    "wrong_person": r"(?:numero|pessoa|contato|telefone) (?:errad|trocad)[oa]|(?:e|foi) engano|^engano"
    rf"|{_NOT} sou (?:eu|ele|ela|essa pessoa)|{_NOT} sou [oa] (?!favor)\w+|aqui {_NOT} e [oa] \w+"
    rf"|(?:numero|telefone|celular) {_NOT} e (?:mais )?d(?:el[ea]|[oa])|{_NOT} tem nenhuma? \w+ aqui"
    r"|sou (?:[oa] )?(?:filh[oa]|marido|esposa|mae|pai|irmao?|vizinh[oa]) del[ea]"
    rf"|{_NOT} conheco (?:ess[ae] pessoa|nenhum\w*|ninguem|el[ea])|{_NOT} sei quem e (?!voces?\b|vcs?\b)\w+",
    "opt_out": r"(?:par[ae]m?|parar) de (?:me )?(?:mandar?|enviar?|ligar?|cobrar?|incomodar|encher|perturbar)"
    rf"|{_NOT} (?:quero (?:mais )?receber|quero mais (?:mensage[mn]s?|msgs?|contato|ligac\w+))"
    rf"|{_NOT} me (?:mande|envie|ligue|procure)m?"
    rf"|{_NOT} (?:me )?(?:mand[ae]|envi[ae]|liga|ligue|procura)m? mais"
    rf"|par[ae]m? com \w+ (?:mensage[mn]s?|cobrancas?|ligac\w+)|{_NOT} quero (?:mais )?ser contac?tad[oa]"
    r"|descadastr\w+|^(?:sair|parar?|pare|stop)\W*$|me (?:tir|remov|exclu)\w+ d\w+ (?:lista|cadastro)"
    r"|(?:remov|tir|exclu|apag)\w+ (?:o )?meus? (?:numero|contato|dados)",
    "legal": r"advogad[oa]s?|meu adv|procon|processarei|(?:vou|vamos|irei|quero|te) processar?"
    r"|process(?:o|ar) (?:voces|vcs)|(?:abrir|entrar com) (?:um )?processo|justica"
    r"|juizado|pequenas causas|defensoria|policia|boletim de ocorrencia|denunciar",
    "dispute": rf"{_NOT} (?:reconheco|devo (?:nada|isso|ess\w+)|devo\W*$|e minha|fiz essa|comprei|contratei)"
    rf"|{_NOT} tenho (?:nenhuma divida|divida nenhuma|essa divida)|nunca (?:comprei|contratei|fiz essa)"
    r"|(?:fraude|golpe)(?! ?\?)|cobranca indevida|contest(?:o|ar)|prescri\w+|caducou"
    r"|(?:valor|divida|cobranca) (?:esta |ta )?errad[oa]",
    "human": r"atendentes?|humano"
    r"|(?:falar|conversar) com (?:uma pessoa|alguem|gente|o gerente|um gerente)",
}
_PAID = re.compile(
    rf"{_AFFIRMED}\b(?:(?:ja )?(?:pagu?ei|quitei|transferi)|ja pagamos|acab\w+ de pagar"
    r"|^(?:pag|quitad)[oa]\W*$"
    r"|(?:^|(?:ja|isso|divida|conta|boleto|pix) )(?:foi|esta|ta) (?:pag|quitad)[oa]|segue (?:o )?comprovante"
    r"|(?:ja )?(?:fiz|fizemos|mandei|enviei|acabei de fazer) (?:o )?(?:pix|pagamento)"
    r"|(?:pix|pagamento) (?:(?:es)?ta |foi )?(?:feito|realizado|enviado))(?!\w)"
)
_ANY_RISK = re.compile(rf"\b(?:{'|'.join(_RISKS.values())})(?!\w)")
_MOODS = {
    "angry": r"absurdo|palhacada|ladr\w+|roubo|raiva|odeio|merda|porra|droga|ridiculo|vergonha|saco|inferno",
    "worried": r"preocupad[oa]|medo|dificil|apertad[oa]|sem dinheiro|desempregad[oa]|perdi (?:o "
    r"|meu )+emprego",
    "positive": r"obrigad[oa]|otimo|perfeito|valeu|que bom",
}
# Only these fixed sentences are remembered, never the debtor's own words.
_JOB = {
    "voltou a trabalhar": r"(?:consegui|arrumei) (?:um )?(?:emprego|trabalho)|voltei a trabalhar",
    "está sem emprego": r"(?<!nao )(?:estou|to|tou|fiquei) (?:desempregad[oa]|sem (?:emprego|trabalho))"
    r"|(?<!nao )perdi (?:o |meu )+(?:emprego|trabalho)|(?<!nao )fui demitid[oa]",
}
_PAYDAY = re.compile(
    r"\b(?:recebo|salario cai|pagamento cai)(?: so| sempre| todo| no)* dia ([12]?\d|3[01])\b"
)


def risk_signal(text: str) -> str | None:
    """Why a person should take over, if there is a reason."""
    return most_urgent({risk_besides_payment(text), "dispute" if says_paid(text) else None})


def risk_besides_payment(text: str) -> str | None:
    return _first(_RISKS, text)


def says_paid(text: str) -> bool:
    return bool(_PAID.search(plain(text)))


def most_urgent(risks: Collection[str | None]) -> str | None:
    return next((risk for risk in _RISKS if risk in risks), None)


def without_risks(text: str) -> str:
    """The `plain` text, with an underscore for each phrase that these rules know."""
    return _PAID.sub("_", _ANY_RISK.sub("_", text))


def sentiment(text: str) -> str:
    return _first(_MOODS, text) or "neutral"


def new_facts(text: str, known: Mapping[str, str]) -> dict[str, str]:
    """Facts in the message, by topic, that are not known yet or that replace a known one."""
    payday = _PAYDAY.search(plain(text))
    found = {"job": _first(_JOB, text), "payday": f"recebe no dia {payday[1]}" if payday else None}
    return {topic: fact for topic, fact in found.items() if fact and known.get(topic) != fact}


def _first(patterns: Mapping[str, str], text: str) -> str | None:
    text = plain(text)
    return next((name for name, words in patterns.items() if re.search(rf"\b(?:{words})(?!\w)", text)), None)
