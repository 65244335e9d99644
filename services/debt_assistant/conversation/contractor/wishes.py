"""Reads what a contractor wants, by rule. When in doubt it is never a yes."""

import re
import unicodedata

from debt_assistant.conversation import signals
from debt_assistant.conversation.answer import Answer, hand_off
from debt_assistant.conversation.contractor import replies
from debt_assistant.conversation.contractor.credentials import holds_credential
from debt_assistant.conversation.contractor.fields import FIELDS
from debt_assistant.conversation.figures import plain

# Narrower than a debtor's signals: "Silva Advogados" and "Desenvolvimento Humano Ltda" are only names.
_SOMEONE = r"(?:atendente|(?:ser |atendimento )?humano|pessoa(?! fisica| juridica)|vendedora?|consultora?)"
_PERSON = re.compile(
    rf"^\W*(?:uma? )?{_SOMEONE}(?:\W+(?:por favor|pfv?|agora))?\W*$|\batendimento humano\b"
    rf"|(?<!nao )\b(?:quero|queria|preciso|prefiro|cham\w+|cade|tem|pass\w+|transf\w+)"
    rf"(?: (?:de|com|pra|para|pro|o|a|um|uma|algum))* {_SOMEONE}\b"
    rf"|\b(?:falar|conversar) com (?:(?:o|a|um|uma|algum) )?(?:{_SOMEONE}|alguem|gente|gerente|suporte)\b"
)
_POLITE = r"ok|eu|entao|claro|por favor|obrigad[oa]|beleza|blz|otimo|perfeito|pode seguir"
_CONFIRMS = r"si+m+|ss?|ok|isso(?: mesmo)?|cert(?:o|inho)s?|corretos?|confirm(?:o|ado|ar)|confere|pode seguir"
_ACCEPTS = r"aceito|aceitamos|concordo|concordamos"
_WHAT = r"sim|li|lemos|e|tudo|(?:com )?(?:(?:todos )?os termos|o contrato)"
_CHANGE = (
    r"corrig\w+|corrij\w+|correcao|(?:alter|mud|troc|arrum|atualiz)(?:ar?|e|ou)|errad[oa]s?|errei"
    r"|incorret[oa]s?|na verdade"
)
_LABELS = "|".join(f"(?P<{name}>{field.called})" for name, field in FIELDS.items())
_LABEL = re.compile(rf"(?<![\w@.])(?:{_LABELS})(?![\w@]|\.\w)")
_FILLER = rf"(?:{_CHANGE}|[oa]s?|meu|minha|e|eh|esta|ta|estao|ficou|escrito|cert[oa]|corret[oa]|para|pra|por)"
_LEAD = re.compile(rf"(?:\W|\b(?:{_FILLER}|nao|sim|ok|mas|so|quero|preciso|favor|opa|ops|digitei)\b)*+")
_IS_RIGHT = re.compile(r"^.*?\b(?:esta|ta) (?:cert|corret)[oa]\W+(?:mas|so que|porem)\b")


def interruption(text: str, state: str) -> Answer | None:
    """What comes before anything else in every state: a person was asked for, or a credential was typed."""
    if _PERSON.search(plain(text)):
        return hand_off("human")
    if "?" not in text and signals.risk_signal(text) == "opt_out":
        return hand_off("opt_out")
    return Answer(replies.NO_CREDENTIALS, state) if holds_credential(text) else None


def confirms(text: str) -> bool:
    return _says_only(text, _CONFIRMS, rf"{_POLITE}|tudo|esta|ta|estao|os dados")


def accepts(text: str) -> bool:
    """Only a whole message of acceptance: any other word may be a condition, a doubt or a denial."""
    return _says_only(text, _ACCEPTS, rf"{_POLITE}|{_WHAT}")


def is_negative(text: str) -> bool:
    return bool(re.search(r"\b(?:nao|n|naum|nem|nunca|jamais|recuso|discordo|desist\w+)\b", plain(text)))


def is_question(text: str) -> bool:
    opening = r"\W*(?:e )?(?:qual|quais|quanto|qto|como|quando|o que|por ?que|posso|tem)\b"
    return "?" in plain(text) or bool(re.match(opening, plain(text)))


def asks_for_change(text: str) -> bool:
    return bool(re.search(rf"\b(?:{_CHANGE})\b(?![\w.+-]*@)", plain(text)))


def named_fields(text: str) -> dict[str, str]:
    """The fields that the message is about, each with the text given for it, which may be empty."""
    text = " ".join(unicodedata.normalize("NFC", text).split())
    # One character for each, so that a position in the folded text is a position in what was typed.
    folded = "".join((plain(character) or " ")[0] for character in text)
    praise = _IS_RIGHT.match(folded)
    label = _LABEL.search(folded, praise.end() if praise else 0)
    if label is None:
        return {}
    name = str(label.lastgroup)
    before = folded[praise.end() if praise else 0 : label.start()]
    rest = folded[label.end() :]
    gives_no_value = _LEAD.fullmatch(_LABEL.sub("", rest))
    if not (_LEAD.fullmatch(before) or asks_for_change(text if gives_no_value else before)):
        return {}
    if gives_no_value:
        return {str(found.lastgroup): "" for found in _LABEL.finditer(folded, label.start())}
    value = text[label.end() :]
    if not FIELDS[name].is_free_text:
        return {name: value}
    # In "nome: O Boticário" and "mudar o nome para A Favorita", the article is part of the name.
    lead = re.match(
        rf"(?:\W|\b{_FILLER}\b)*?(?:[:=]|\b(?:para|pra|e|eh)\b:?) ?|(?:\W|\b(?:{_CHANGE})\b)*", rest
    )
    end = lead.end() if lead else 0
    if label[0] == "rua" and not rest[:end].strip():
        return {name: text[label.start() :]}
    return {name: "" if asks_for_change(value[end:]) else value[end:]}


def _says_only(text: str, words: str, padding: str) -> bool:
    text = plain(text)
    whole = re.fullmatch(rf"(?:\b(?:{words}|{padding})\b|[ ,.!*\"'👍✅🙏🤝🏻-🏿])++", text)
    return bool(whole and re.search(rf"\b(?:{words})\b", text))
