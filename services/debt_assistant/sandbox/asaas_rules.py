"""What the Asaas sandbox refuses, and the PIX codes that it makes."""

import re
from binascii import crc_hqx
from datetime import date
from typing import Any

from brutils import is_valid_cnpj, is_valid_cpf

Json = dict[str, Any]

_ACCOUNT_FIELDS = ("name", "email", "mobilePhone", "incomeValue", "address", "addressNumber", "province")
_COMPANY_TYPES = ("MEI", "LIMITED", "INDIVIDUAL", "ASSOCIATION")


class Refusal(Exception):
    def __init__(self, code: str, status: int = 400) -> None:
        self.code = code
        self.status = status


def require(condition: object, code: str, status: int = 400) -> None:
    if not condition:
        raise Refusal(code, status)


def check_person(body: Json) -> None:
    document = body.get("cpfCnpj") or ""
    require(body.get("name"), "invalid_name")
    require(document.isascii() and (is_valid_cpf(document) or is_valid_cnpj(document)), "invalid_object")
    if phone := body.get("mobilePhone"):
        require(re.fullmatch(r"[1-9]{2}9[0-9]{8}", phone) and len(set(phone[2:])) > 1, "invalid_mobilePhone")


def check_account(body: Json) -> None:
    for name in _ACCOUNT_FIELDS:
        require(body.get(name), f"invalid_{name}")
    check_person(body)
    require(re.fullmatch(r"[^@\s]+@[^@\s]+\.[^@\s]+", body["email"]), "invalid_email")
    # There is no list of CEPs here: those below 01000-000, and 99999-999, stand for the unknown ones.
    cep = (body.get("postalCode") or "").replace("-", "")
    require(re.fullmatch(r"(?!00|9{8})[0-9]{8}", cep), "invalid_postalCode")
    if len(body["cpfCnpj"]) == 11:
        require(body.get("birthDate"), "invalid_birthDate")
    else:
        require(body.get("companyType") in _COMPANY_TYPES, "invalid_companyType")


def check_charge(body: Json, today: date) -> None:
    require(body.get("billingType") == "PIX", "invalid_billingType")
    require(isinstance(body.get("value"), int | float) and body["value"] >= 5, "invalid_value")
    require(date.fromisoformat(body["dueDate"]) >= today, "invalid_dueDate")
    require(len(body.get("description") or "") <= 500, "invalid_description")


def check_webhook(body: Json) -> None:
    token = body.get("authToken") or ""
    require(body.get("url") and body.get("email") and body.get("events"), "invalid_object")
    require(32 <= len(token) <= 255 and not re.search(r"(.)\1{4}", token), "invalid_authToken")


def br_code(charge_id: str) -> str:
    """Well formed, but no bank can pay it: its address is under example.com."""
    account = _field("00", "br.gov.bcb.pix") + _field("25", f"pix.example.com/qr/cobv/{charge_id}")
    fields = {
        "00": "01",
        "01": "12",
        "26": account,
        "52": "0000",
        "53": "986",
        "58": "BR",
        "59": "SANDBOX SEM VALOR",
        "60": "Recife",
        "62": _field("05", "***"),
    }
    code = "".join(_field(number, value) for number, value in fields.items()) + "6304"
    return f"{code}{crc_hqx(code.encode(), 0xFFFF):04X}"


def _field(number: str, value: str) -> str:
    return f"{number}{len(value):02d}{value}"
