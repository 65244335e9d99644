"""One name, document or phone, from a cell or an ERP's field. What cannot be used raises `BadValue`."""

import re
import unicodedata
from datetime import datetime, time
from functools import cache
from typing import Any, Literal

from brutils import is_valid_cnpj, is_valid_cpf
from phonenumbers import PhoneMetadata

from debt_assistant.ingestion.batch import BadValue
from service_commons.brazil import normal_phone

_MAX_NAME = 200
_INVISIBLE = re.compile(
    "\x1b\\[[0-9;]*m|[\x00-\x08\x0e-\x1f\x7f-\x9f\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff]"
)
_DASHES = re.compile("[\u2010-\u2015\u2212]")
_SCIENTIFIC = re.compile(r"(\d)(?:[.,](\d+)E\+?|E\+)(\d\d?)", re.IGNORECASE)
_ZERO_DECIMALS = re.compile(r"(\d+)(?:\.0|,00?)")
_ERROR = re.compile(r"#[A-ZÚ/0]+[!?]?")
_LABEL = re.compile(r"^(?:CPF|CNPJ)[: ]+")
_MARKS = re.compile(r"[ ./-]")
_PHONE = re.compile(r"\+?\(?\d[\d(). -]{6,20}?\d{4}(?!\d)|\+?\d{10,14}")


def cell_text(value: object) -> str:
    """The value as a person would type it."""
    if isinstance(value, str):
        return value
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)


def clean(value: object) -> str:
    """The text with single spaces, and without invisible characters or the guards `="…"` and `'…`."""
    text = value if type(value) is str else cell_text(value)
    if text.isalnum():
        return text
    if not text.isprintable():
        text = " ".join(_INVISIBLE.sub("", text).split())
    text = " ".join(text.split()) if "  " in text else text.strip()
    if text[:1] not in "='":
        return text
    if text.startswith('="') and text.endswith('"'):
        return text[2:-1].strip()
    return text[1:] if text[:1] == "'" and text[1:2] in "0123456789+(" else text


def plain(value: object) -> str:
    """`clean`, with typographic digits and dashes as their ASCII forms."""
    text = clean(value)
    return text if text.isascii() else _DASHES.sub("-", unicodedata.normalize("NFKC", text))


def read_name(value: object) -> str:
    name = unicodedata.normalize("NFC", clean(value))
    if not any(map(str.isalpha, name)) or _ERROR.fullmatch(name):
        raise BadValue("The name is missing. Fill it in.", "Falta o nome. Preencha-o.")
    if len(name) > _MAX_NAME:
        raise BadValue(
            f"The name has more than {_MAX_NAME} characters. Shorten it.",
            f"O nome tem mais de {_MAX_NAME} caracteres. Encurte-o.",
        )
    return name


def read_document(value: object, expect: Literal["cpf", "cnpj"] | None = None) -> str:
    """A CPF or CNPJ, bare and upper-case, with lost zeros restored. `expect` settles one that is both."""
    text = _LABEL.sub("", _whole_number(plain(value)).upper())
    if not text:
        raise BadValue("The CPF or CNPJ is missing. Fill it in.", "Falta o CPF ou CNPJ. Preencha-o.")
    bare = _MARKS.sub("", text)
    cpf = cnpj = bare
    if text.isdigit():  # Only a number loses zeros: a masked document that is short was mistyped.
        cpf = bare.zfill(11)
        # One mistyped CPF in a hundred passes as a padded CNPJ, but hardly with a branch number below 10.
        if expect == "cnpj" or len(bare) > 11 or bare.zfill(14)[8:11] == "000":
            cnpj = bare.zfill(14)
    if bare.isascii() and bare.isalnum():
        checks = [(cpf, is_valid_cpf), (cnpj, is_valid_cnpj)]
        for document, is_valid in reversed(checks) if expect == "cnpj" else checks:
            if is_valid(document):
                return document
    raise BadValue(
        "This is not a valid CPF or CNPJ. Check its digits.",
        "O CPF ou CNPJ não é válido. Confira os dígitos.",
    )


def read_phone(value: object) -> str | None:
    """The number with 55 and its area code, or None for an empty cell. Of several, the first mobile."""
    text = _whole_number(plain(value))
    if whole := _valid_phone(text):
        return whole
    if not re.search("[1-9]", text):
        return None
    phones = [phone for part in _PHONE.findall(text) if (phone := _valid_phone(part))]
    if not phones:
        raise BadValue(
            "This is not a Brazilian phone with its area code. Write it as (81) 98765-0001.",
            "O telefone não é um número brasileiro com DDD. Escreva-o como (81) 98765-0001.",
        )
    return max(phones, key=len)


def _valid_phone(text: str) -> str | None:
    phone = normal_phone(text)
    return phone if phone and _brazilian_phones().fullmatch(phone) else None


@cache
def _brazilian_phones() -> re.Pattern[str]:
    """Landlines and mobiles, by libphonenumber's patterns. Its own check tries ten other kinds first."""
    brazil: Any = PhoneMetadata.metadata_for_region("BR")
    mobile, landline = brazil.mobile.national_number_pattern, brazil.fixed_line.national_number_pattern
    return re.compile(f"55(?:{mobile}|{landline})")


def _whole_number(text: str) -> str:
    """Undo what a spreadsheet does to digits that it takes for a number."""
    if text.isdigit():
        return text
    if match := _SCIENTIFIC.fullmatch(text):
        digits = match[1] + (match[2] or "")
        if len(digits) != int(match[3]) + 1:
            raise BadValue(
                "The number was saved in scientific notation and lost digits. Send the XLSX instead.",
                "O número foi salvo em notação científica e perdeu dígitos. Envie o arquivo XLSX.",
            )
        return digits
    return match[1] if (match := _ZERO_DECIMALS.fullmatch(text)) else text
