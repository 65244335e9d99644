"""What the name of a key says about its value."""

import re
from functools import lru_cache

from turnout._privacy.patterns import READABLE, compact


def _any_of(words: str) -> str:
    return rf"\b(?:{words})\b"


# Each pattern reads a key as lower-case words with spaces between them.
_ABOUT_A_VALUE = (
    r"^(?:max|min|is|has|codes(?= sent))\b|^num .*s$|"
    r"\b(?:attempts?|tries|retries|resends?|sends|failures|count|left|remaining|"
    r"tentativas|length|ttl|seconds|minutes|ms|at|expires|expiry|until|type|kind|status|channel|usage|limit|"
    r"step|stage|mode|method|reason|amount|cents|centavos|price|total|balance|saldo)$"
)
_THINGS = (
    "agent|app|class|column|dispatcher|effect|engine|event|field|file|flag|function|graph|group|host|metric|"
    "model|node|plan|plano|product|produto|provider|queue|route|service|state|step|table|template|tool"
)
_PUBLIC_CODES = "status|error|exit|http|reason|currency|country|language|area|plan|product|order"
_KINDS = (
    ("secret", _any_of("secrets?|passwords?|passwd|pwd|passphrase|senha|token|apikey|credentials?|cookies?")),
    ("secret", r"^authorization$|\b(?:api|access|private|signing|refresh|auth) (?:keys?|tokens)\b"),
    ("pix", r"\b(?:pix (?:code|key|payload)|(?:chave|codigo) pix|br ?code|copia (?:e )?cola)\b"),
    ("cpf", _any_of("cpfs?")),
    ("cnpj", _any_of("cnpjs?")),
    ("document", _any_of("documents?|documentos?|cpfcnpj|rg|cnh|ssn|passport|tax id")),
    ("phone", _any_of("phones?|telephone|telefones?|tel|fone|celular|cellphone|mobile|whatsapp|msisdn")),
    ("email", _any_of("emails?|e mail")),
    ("card", r"\b(?:card|cartao)(?: number)?$|\b(?:cvv|cvc|iban|account number)\b"),
    ("birth", _any_of("birth|birthdate|birthday|dob|nascimento")),
    ("address", _any_of("address|addresses|endereco|street|rua|logradouro|bairro|cep|zip|zipcode|postal")),
    ("code", rf"\b(?:otps?|pin|passcode)\b|^(?!.*{_any_of(_PUBLIC_CODES)}).*\b(?:codes?|codigos?)\b"),
    ("name", rf"^(?!.*{_any_of(_THINGS)}).*\b(?:(?:first|last|full|user|sur|nick)?names?|(?:sobre)?nome)\b"),
    ("name", _any_of("razao social")),
)


@lru_cache(maxsize=4096)
def kind_of(key: str) -> str | None:
    """The kind of personal data under this key; READABLE for an amount, counter or time; else None."""
    words = _words(key)
    if re.search(_ABOUT_A_VALUE, words):
        return READABLE
    otherwise = READABLE if means_value(key) else None
    return next((kind for kind, pattern in _KINDS if re.search(pattern, words)), otherwise)


def means_value(key: str) -> bool:
    """Alone, "valor" is an amount and "num" a count. With a sensitive word, they are that very thing."""
    return re.search(r"^num\b(?! .*s$)|\bvalor$", _words(key)) is not None


def _words(key: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", key)
    return " ".join(compact(word).lower() for word in re.findall(r"[^\W\d_]+", spaced))
