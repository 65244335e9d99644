"""Finds amounts, percentages and instalment counts in Portuguese, in digits or in words."""

import re
import unicodedata
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

from service_commons.brazil import NUMBER_WORDS

_WORD = rf"(?:{'|'.join(NUMBER_WORDS)})\b"
_DIGITS = r"\d+(?:[.,]\d+)*"
_NUMBER = re.compile(
    rf"(?P<scaled>{_DIGITS}) ?(?:mil|k)\b(?: e (?P<rest>\d{{1,3}}\b|{_WORD}(?: e {_WORD})*))?"
    rf"|(?P<digits>\d{{1,3}}(?: \d{{3}})+(?:,\d\d)?(?![\d.,]*\d| ?x)|{_DIGITS})"
    rf"|\b(?P<words>(?:mil e \d{{1,3}}\b)|{_WORD}(?: (?:e )?{_WORD})*)"
)
_UNITS: dict[Literal["percent", "instalments", "money"], re.Pattern[str]] = {
    "percent": re.compile(r" ?%"),
    "instalments": re.compile(r" ?(?:x(?![a-z])|(?:vez|vezes|veses|parcelas?|prestac\w+|pagamentos)\b)"),
    "money": re.compile(r" ?(?:reais|real|contos?|pilas?|paus?)\b"),
}


@dataclass(frozen=True)
class Figure:
    """A number, its unit if one was written, and the text on either side."""

    kind: Literal["money", "percent", "instalments", "number"]
    value: Decimal
    before: str
    after: str

    @property
    def cents(self) -> int:
        return int(self.value * 100)


def plain(text: str) -> str:
    """Lower case, with no accents or invisible characters, and single spaces. Lines become sentences."""
    letters = (c for c in unicodedata.normalize("NFKD", text) if unicodedata.category(c) not in ("Mn", "Cf"))
    lines = "".join(letters).casefold().splitlines()
    return ". ".join(" ".join(line.split()) for line in lines if line.strip())


def figures(text: str) -> list[Figure]:
    """Every number in `text`, which must be `plain`."""
    text = re.sub(r" ?por ?cento\b", "%", text)
    found = []
    for match in _NUMBER.finditer(text):
        before, after = text[: match.start()][-40:], text[match.end() :][:40]
        unit = next((kind for kind, pattern in _UNITS.items() if pattern.match(after)), None)
        if re.search(r"\$ ?$", before):
            unit = "money"
        if unit or match[0] not in ("um", "uma"):  # On their own these two are articles.
            found.append(Figure(unit or "number", _value(match), before, after))
    return found


def _value(match: re.Match[str]) -> Decimal:
    if match["scaled"]:
        return _from_digits(match["scaled"]) * 1000 + _from_words(match["rest"] or "")
    return _from_digits(match["digits"]) if match["digits"] else _from_words(match["words"])


def _from_digits(text: str) -> Decimal:
    # Three digits after a mark are thousands: 1.200 is twelve hundred.
    *groups, last = re.split(r"[., ]", text)
    return Decimal("".join(groups) + ("." if groups and len(last) != 3 else "") + last)


def _from_words(text: str) -> Decimal:
    total = Decimal(0)
    for word in text.split():
        if word == "mil":
            total = (total or Decimal(1)) * 1000
        elif word != "e":
            total += int(word) if word.isdigit() else NUMBER_WORDS[word]
    return total
