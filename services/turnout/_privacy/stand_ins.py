"""Made-up values that behave like the real ones, for turning real turns into golden cases."""

import binascii
import hashlib
import re
import string
import unicodedata
import uuid
from contextlib import suppress
from datetime import date, timedelta
from decimal import Decimal
from typing import Any

from turnout._privacy.checksums import is_card, is_cnpj, is_cpf
from turnout._privacy.known import NAME_PARTICLES
from turnout._privacy.patterns import EMAIL, KEY_PREFIX, PIX, compact
from turnout._privacy.structure import Scalar, rewrite

_NATIONAL_PHONE = r"[1-9]{2}9?[0-9]{8}"
_PHONE = rf"{_NATIONAL_PHONE}|9?[0-9]{{8}}"
_DATES = (r"(?P<year>\d{4})-(?P<month>\d\d)-(?P<day>\d\d)", r"(?P<day>\d\d)/(?P<month>\d\d)/(?P<year>\d{4})")


class StandIns:
    """Replaces personal data with look-alikes that depend only on the value and on `secret`.

    The same value gets the same stand-in however it is written, and different codes stay different.
    Whoever has the secret can test guesses against the stand-ins, so keep it out of the export.
    """

    def __init__(self, secret: bytes) -> None:
        if not secret:
            raise ValueError("StandIns needs a secret that is not empty, such as secrets.token_bytes(32).")
        self._key = hashlib.sha256(secret).digest()

    def text(self, text: str) -> str:
        """The text with a stand-in for everything that `find` finds."""
        return str(self.value(text))

    def value(self, value: object) -> Any:
        """A copy in dicts and lists, with a stand-in of the same type for everything that `mask` hides."""
        return rewrite(value, self._for_scalar, lambda item: item)

    def _for_scalar(self, kind: str, item: Scalar) -> Scalar:
        if isinstance(item, str):
            return self._for_text(kind, item)
        if isinstance(item, date):
            return item + self._days_away(item)
        if isinstance(item, uuid.UUID):
            return self._uuid(str(item))
        if not isinstance(item, int | float | Decimal):
            return item.replace(minute=self._bytes(str(item), 1)[0] % 60)
        # A document kept as a number has lost its leading zeros.
        padded = (str(item).zfill(size) for size in (11, 14) if kind in ("cpf", "cnpj", "document"))
        digits = next((number for number in padded if is_cpf(number) or is_cnpj(number)), str(item))
        return type(item)(re.sub(r"\d+", lambda run: self._number(run[0]), digits, count=1))

    def _for_text(self, kind: str, text: str) -> str:
        value = compact(text)
        if re.fullmatch(EMAIL, text.strip()):
            return f"{self._word(text.strip().lower(), 10).lower()}@example.com"
        if re.match(PIX, text, re.IGNORECASE):
            return self._pix(text)
        if kind == "birth" and (day := self._birth_date(text)):
            return day
        if re.fullmatch(r"[0-9]{1,20}", value) or is_cnpj(value):
            return _in_format(text, self._number(value))
        if kind in ("name", "address"):
            return re.sub(r"\d{1,20}|[^\W\d_]+", self._for_word, unicodedata.normalize("NFC", text))
        prefix = re.match(rf"(?:{KEY_PREFIX}|eyJ)?", text)
        kept = prefix[0] if prefix else ""
        return kept + _in_format(text[len(kept) :], self._scramble(compact(text[len(kept) :])))

    def _for_word(self, match: re.Match[str]) -> str:
        word = compact(match[0])
        if word in NAME_PARTICLES:
            return match[0]
        if re.fullmatch(r"[0-9]+", word):
            return self._number(word)
        return _in_format(match[0], self._word(word, len(word)))

    def _number(self, number: str) -> str:
        """A one-to-one mapping that keeps length, leading zero, valid check digits and a phone's area."""
        if len(number) > 11 and (dialled := re.fullmatch(rf"(55|0)({_NATIONAL_PHONE})", number)):
            return dialled[1] + self._number(dialled[2])
        kept = len(number) - 7 if re.fullmatch(_PHONE, number) else int(len(number) > 14)
        traits = _traits(number)
        # Following a permutation until the traits return is itself a permutation, and always ends.
        while True:
            number = number[:kept] + self._permute(number[kept:])
            if _traits(number) == traits:
                return number

    def _permute(self, number: str) -> str:
        """Shift each character by a keyed hash of all the others: every step can be undone."""
        for lap in range(2):
            for at in range(len(number)):
                before, char, after = number[:at], number[at], number[at + 1 :]
                alphabet = _alphabet(char)
                if at == 0 and char.isdigit():
                    alphabet = "0" if char == "0" else alphabet[1:]
                shift = int.from_bytes(self._bytes(f"{lap}:{before}_{after}", 4))
                number = before + alphabet[(alphabet.index(char) + shift) % len(alphabet)] + after
        return number

    def _scramble(self, value: str) -> str:
        pairs = zip(map(_alphabet, value), self._bytes(value, len(value)), strict=True)
        return "".join(alphabet[byte % len(alphabet)] for alphabet, byte in pairs)

    def _word(self, seed: str, length: int) -> str:
        sounds = ("BCDFGJLMNPRSTVXZ", "AEIOU")
        noise = enumerate(self._bytes(seed, length))
        return "".join(sounds[at % 2][byte % len(sounds[at % 2])] for at, byte in noise)

    def _birth_date(self, text: str) -> str | None:
        for pattern, layout in zip(_DATES, ("%Y-%m-%d", "%d/%m/%Y"), strict=True):
            if found := re.fullmatch(pattern + r"(?P<time>[T ][\d:.+Z-]+)?", text):
                with suppress(ValueError):
                    day = date(int(found["year"]), int(found["month"]), int(found["day"]))
                    return (day + self._days_away(day)).strftime(layout) + (found["time"] or "")
        return None

    def _days_away(self, day: date) -> timedelta:
        days = 1 + int.from_bytes(self._bytes(str(day.toordinal()), 4)) % 730
        return timedelta(days if day.year < 1900 else -days)

    def _pix(self, code: str) -> str:
        """A well-formed BR Code that nobody can pay."""
        account = _fields({0: "br.gov.bcb.pix", 25: f"pix.example.com/{self._uuid(code)}"})
        fields = {0: "01", 26: account, 52: "0000", 53: "986", 58: "BR", 59: "EXEMPLO", 60: "RECIFE"}
        body = _fields({**fields, 62: _fields({5: "***"})}) + "6304"
        return f"{body}{binascii.crc_hqx(body.encode(), 0xFFFF):04X}"

    def _uuid(self, seed: str) -> uuid.UUID:
        return uuid.UUID(bytes=self._bytes(seed, 16), version=4)

    def _bytes(self, seed: str, length: int) -> bytes:
        return hashlib.shake_256(self._key + seed.encode()).digest(length)


def _traits(number: str) -> tuple[bool, ...]:
    is_phone = re.fullmatch(rf"{_PHONE}|(?=.{{12}})(?:55|0){_NATIONAL_PHONE}", number) is not None
    return is_cpf(number), is_cnpj(number), is_card(number), is_phone


def _alphabet(char: str) -> str:
    return string.digits if char in string.digits else string.ascii_uppercase


def _in_format(original: str, characters: str) -> str:
    """Write `characters` with the separators and letter case of `original`."""
    supply = iter(characters)
    written = []
    for char in unicodedata.normalize("NFC", original):
        new = "".join(next(supply, "") for _ in compact(char)) or char
        written.append(new.lower() if char.islower() else new)
    return "".join(written)


def _fields(fields: dict[int, str]) -> str:
    return "".join(f"{number:02}{len(value):02}{value}" for number, value in fields.items())
