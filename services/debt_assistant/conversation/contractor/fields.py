"""What Asaas needs to open a subaccount: how each field is asked for, read as people type it, and shown."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

from debt_assistant.amounts import money
from debt_assistant.conversation.figures import figures, plain
from debt_assistant.identity import find_document
from service_commons.brazil import normal_phone

_ADULT_YEARS, _OLDEST_YEARS = 18, 120
_MAX_INCOME_CENTS = 100_000_000_000
_MONTHS = ("jan", "fev", "mar", "abr", "mai", "jun", "jul", "ago", "set", "out", "nov", "dez")
_COMPANY_TYPES = {
    "MEI": ("MEI", r"mei|micro ?empreendedora?(?: individual)?"),
    "LIMITED": ("LTDA", r"ltda|limitada|slu"),
    "INDIVIDUAL": ("empresário individual", r"ei|eireli|(?<!dor )(?<!dora )individual"),
    "ASSOCIATION": ("associação", r"associacao|ong"),
}
# Without a comma or "nº", the digits may be the street's own: "Rua 10", "BR 101".
_STREET_AND_NUMBER = re.compile(
    r"(?i)(.+?)(?:, ?(?=\d)|,? (?=(?:n[º°o.]* ?|n[uú]mero )\d|s/?n\b|sem n[uú]mero))(.+)"
)
# Chatter, which would otherwise pass for a name, a street or a neighbourhood.
_NOT_AN_ANSWER = re.compile(
    r"(?:\b(?:oi+|ola|sim|nao|ok|certo|isso|bom dia|boa tarde|boa noite|obrigad[oa]|pera|espera|ajuda"
    r"|sei|entendi|lembro|tenho|voltar|cancelar|corrigir|errei|errado|esta|ta|um momento)\b|\W)*"
)


def _words(text: str) -> str | None:
    text = " ".join(text.split()).strip(" ,;:!\"'*")
    readable = re.fullmatch(r"[\w .,&'’/()+°ºª-]{2,120}", text) and re.search(r"[^\W\d_]", text)
    return text if readable and not _NOT_AN_ANSWER.fullmatch(plain(text)) else None


def _only(found: Sequence[str | None]) -> str | None:
    return found[0] if len(set(found)) == 1 else None


def _email(text: str) -> str | None:
    words = [word.strip(".,;:!<>()\"'*") for word in text.lower().split() if "@" in word]
    shape = r"[a-z0-9_%+'-]+(?:\.[a-z0-9_%+'-]+)*@(?:[a-z0-9-]+\.)+[a-z]{2,}"
    word = _only(words)
    return word if word and len(word) <= 254 and re.fullmatch(shape, word) else None


def _mobile(text: str) -> str | None:
    phone = _only([normal_phone(run) for run in re.findall(r"[+(]*\d[\d(). -]{8,}\d", plain(text))])
    return phone if phone and re.fullmatch(r"55[1-9]{2}9\d{8}", phone) else None


def _income(text: str) -> int | None:
    text = plain(text)
    found = figures(re.sub(r"\b(uma?) milhao", "1 milhao", text))
    if len(found) != 1 or re.search(r"\b(?:anos?|anual|dia|semana|meio|bi\w*)\b|- ?(?:r\$ ?)?\d", text):
        return None
    cents = found[0].cents
    if millions := re.match(r" ?(?:milh(?:ao|oes)|mi|mm?)\b", found[0].after):
        cents = int(found[0].value * 100_000_000)
    plausible = 0 < cents <= _MAX_INCOME_CENTS and (millions or found[0].kind in ("money", "number"))
    return cents if plausible else None


def _postal_code(text: str) -> str | None:
    found = re.findall(r"(?<!\d)(\d\d)[. ]?(\d{3}) ?[-.\u2010-\u2015]? ?(\d{3})(?!\d)", plain(text), re.ASCII)
    return _only(["".join(parts) for parts in found])


def _house_number(text: str) -> str | None:
    text = plain(text)
    if re.search(r"\b(?:s/?n|s/no|sem numero|nao tem)\b", text):
        return "S/N"
    found = re.search(r"(?<!\d)(\d{1,2}\.\d{3}|\d{1,6})(?!\d)(?:-?([a-z])\b)?", text, re.ASCII)
    return found[1].replace(".", "") + (found[2] or "").upper() if found else None


def _company_type(text: str) -> str | None:
    text = plain(text)
    if re.search(r"\bnao\b", text):
        return None
    named = [kind for kind, (_, words) in _COMPANY_TYPES.items() if re.search(rf"\b(?:{words})\b", text)]
    return _only(named)


def _birth_date(text: str) -> str | None:
    text = plain(text)
    for number, month in enumerate(_MONTHS, 1):
        text = re.sub(rf"o?(?: de |[ /-]){month}[a-z]*(?: de |[ /-])", f"/{number}/", text)
    text = re.sub(r"\b(\d{4})-(\d\d)-(\d\d)\b|\b(\d\d)(\d\d)(\d{4})\b", r"\3\4/\2\5/\1\6", text)
    found = re.search(r"\b(\d\d?)[/. -](\d\d?)[/. -](\d{4})\b", text)
    try:
        return date(int(found[3]), int(found[2]), int(found[1])).isoformat() if found else None
    except ValueError:
        return None


def _masked(mask: str) -> Callable[[str], str]:
    return lambda value: mask.replace("#", "{}").format(*value)


def _show_document(document: str) -> str:
    return _masked("###.###.###-##" if len(document) == 11 else "##.###.###/####-##")(document)


@dataclass(frozen=True)
class Field:
    """`called` matches people's names for it, in `plain` text. `hint` is said when `read` finds nothing."""

    label: str
    called: str
    question: str
    hint: str
    read: Callable[[str], object] = _words
    show: Callable[[Any], str] = str

    @property
    def is_free_text(self) -> bool:
        return self.read is _words


FIELDS = {
    "document": Field(
        "CPF/CNPJ",
        r"(?:numero do )?(?:cpf|cnpj|documento)",
        "Qual é o CNPJ da empresa? Se você trabalha como pessoa física, informe o CPF.",
        "Não encontrei um CPF ou CNPJ válido.",
        find_document,
        _show_document,
    ),
    "name": Field(
        "Nome",
        r"nome(?! d[ao] (?:rua|bairro))(?: completo| da empresa)?|razao(?: social)?",
        "Qual é a razão social, ou o nome completo se for pessoa física?",
        "Preciso só do nome, com até 120 caracteres.",
    ),
    "company_type": Field(
        "Tipo de empresa",
        r"tipo(?: d[ae] empresa)?",
        "Qual é o tipo da empresa: MEI, LTDA, empresário individual ou associação?",
        "Preciso de um destes tipos. Para outro, escreva ATENDENTE.",
        _company_type,
        lambda kind: _COMPANY_TYPES[kind][0],
    ),
    "birth_date": Field(
        "Nascimento",
        r"(?:data de )?nascimento|data",
        "Qual é a sua data de nascimento?",
        f"Escreva como 25/03/1985, com o ano completo. É preciso ter {_ADULT_YEARS} anos ou mais.",
        _birth_date,
        lambda day: f"{date.fromisoformat(day):%d/%m/%Y}",
    ),
    "email": Field(
        "E-mail",
        r"e-? ?mail",
        "Qual é o seu e-mail?",
        "Preciso de um e-mail como nome@empresa.com.br.",
        _email,
    ),
    "phone": Field(
        "Celular",
        r"(?:numero d[eo] )?(?:celular|telefone|whats(?:app)?|zap|fone)",
        "Qual é o seu celular, com DDD?",
        "Preciso de um celular com DDD, como (81) 99876-5432.",
        _mobile,
        _masked("+## (##) #####-####"),
    ),
    "income_cents": Field(
        "Faturamento mensal",
        r"(?:faturamento|renda)(?: mensal)?",
        "Qual é o faturamento ou a renda por mês?",
        "Preciso de um único valor por mês, como R$ 25.000,00.",
        _income,
        money,
    ),
    "postal_code": Field(
        "CEP",
        r"(?:numero do )?cep",
        "Qual é o CEP?",
        "O CEP tem 8 dígitos.",
        _postal_code,
        _masked("#####-###"),
    ),
    "address": Field(
        "Endereço",
        r"endereco|logradouro|(?:nome da )?rua",
        "Qual é a rua ou avenida?",
        "Preciso só do endereço, com até 120 caracteres.",
    ),
    "address_number": Field(
        "Número", r"numero", "Qual é o número do endereço?", "Se não houver, escreva S/N.", _house_number
    ),
    "neighbourhood": Field(
        "Bairro", r"(?:nome do )?bairro", "Qual é o bairro?", "Preciso só do bairro, com até 120 caracteres."
    ),
}


def needed(details: Mapping[str, Any]) -> list[str]:
    """The fields for a person or for a company, in the order in which they are asked."""
    skipped = "company_type" if len(details.get("document", "")) == 11 else "birth_date"
    return [name for name in FIELDS if name != skipped]


def missing(details: Mapping[str, Any]) -> str | None:
    return next((name for name in needed(details) if name not in details), None)


def read(name: str, text: str, today: date) -> dict[str, Any]:
    """The values that `text` gives for this field: none, one, or a street and its number."""
    if name == "address" and (split := _STREET_AND_NUMBER.match(" ".join(text.split()))):
        street, number = _words(split[1]), _house_number(split[2])
        return {name: street, "address_number": number} if street and number else {}
    value = FIELDS[name].read(text)
    if name == "birth_date" and value:
        born = date.fromisoformat(str(value))
        age = today.year - born.year - ((today.month, today.day) < (born.month, born.day))
        if not _ADULT_YEARS <= age <= _OLDEST_YEARS:
            return {}
    return {} if value is None else {name: value}
