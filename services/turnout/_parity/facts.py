"""The facts in a reply: what must not change when its wording does."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import NamedTuple

from turnout._parity.number_words import in_digits
from turnout._privacy.patterns import EMAIL, PIX, UUID, compact


class Fact(NamedTuple):
    """One fact, with its value in a single spelling."""

    kind: str
    value: str


_MONTHS = (
    "janeiro|january|jan",
    "fevereiro|february|fev|feb",
    "mar[çc]o|march|mar",
    "abril|april|abr|apr",
    "maio|may|mai",
    "junho|june|jun",
    "julho|july|jul",
    "agosto|august|ago|aug",
    "setembro|september|sept|set|sep",
    "outubro|october|out|oct",
    "novembro|november|nov",
    "dezembro|december|dez|dec",
)
_SCALES = {
    "bilh(?:[ãa]o|[õo]es)|billion": 10**9,
    "milh(?:[ãa]o|[õo]es)|million": 10**6,
    "mil|thousand|k": 10**3,
}
_UNITS = {
    "%|por ?cento|per ?cent": "percent",
    "x|×|vez(?:es)?|parcelas?|presta[çc](?:[ãa]o|[õo]es)|instal{1,2}ments?|times": "instalments",
    "minutos?|minutes?|min": "minutes",
    "dias?|days?": "days",
    "semanas?|weeks?": "weeks",
    "m[êe]s|meses|months?": "months",
    "anos?|years?": "years",
    "centavos?|cents?": "cents",
}
_CURRENCIES = {
    r"R\$|BRL|reais|real": "BRL",
    r"US\$|\$|USD|d[óo]lar(?:es)?|dollars?": "USD",
    "€|EUR|euros?": "EUR",
}

_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})\b"
_DAY = r"(?P<day>\d\d?)(?:[º°]|st|nd|rd|th)?"
_YEAR = r"(?:\.?(?:,? (?:de )?|[/-])(?P<year>(?:19|20)\d\d|(?<=/)\d\d)\b)?"
_DIGITS = r"\d{1,30}+(?:[.,]\d{1,30}+){0,9}+"
_AFTER_AN_ORDINAL = rf" (?:parcela|presta[çc][ãa]o|instal{{1,2}}ment|(?:de|of) {_MONTH})\b"

# In order of precedence: what one pattern takes, the later ones do not see.
_VERBATIM_PATTERNS = (
    ("verbatim", PIX),
    ("link", r"\b(?:https?://|www\.)[^\s<>\"\[\]\x00]+"),
    ("email", EMAIL),
    ("link", r"(?<![\w.-])(?:[\w-]++\.)+(?:(?-i:[a-z]{2,6})/[^\s<>\"\[\]\x00]+|(?:com|net|org|br|io|app)\b)"),
    ("verbatim", UUID),
)
_PATTERNS = (
    ("date", r"(?<![\w-])(?P<year>\d{4})[/-](?P<month>\d\d)[/-](?P<day>\d\d)(?:T|\b)"),
    ("date", r"(?<![\w.-])(?P<day>\d\d?)([/.-])(?P<month>\d\d?)\2(?P<year>\d{4}|\d\d)\b"),
    ("date", r"(?<![\w./-])(?P<day>\d\d?)/(?P<month>\d\d?)(?![\w/])"),
    ("date", rf"\b{_DAY}(?: de | of |[ /-]){_MONTH}{_YEAR}"),
    ("date", rf"\b(?!(?-i:may|out|set) ){_MONTH}\.? {_DAY}\b{_YEAR}"),
    ("date", rf"\b{_MONTH}(?: de |[ /])(?P<year>\d{{4}})\b"),
    (
        "time",
        r"(?<![\w.,])(?P<hour>\d\d?)(?:[:h](?P<minute>\d\d)(?::(?P<second>\d\d))?(?:h|min|Z)?"
        r"| ?(?:h|hs|horas?|hours?)|(?= ?[ap]m\b))(?: ?(?P<half>[ap])m)?\b",
    ),
    (
        "digits",
        r"(?<![\w.,$-])(?<!\$ )(?:\d{3}[ -]\d{3}|\d{4,9}-\d{3,9}|\d[\d./]{8,16}-\d\d)(?![\w-]|[.,]\d)",
    ),
    (
        "quantity",
        r"(?:(?<![\w-])(?P<sign>-))?(?:(?<![a-z])(?P<currency>R\$|US\$|\$|€|BRL|USD|EUR) ?(?P<inner_sign>-)?"
        r"|(?<![^\W_])(?<![a-z][-_])|(?<=\dx))"
        rf"(?P<number>{_DIGITS})[ºª]?"
        rf"(?: ?(?P<scale>{'|'.join(_SCALES)})\b)?"
        rf"(?: ?(?P<unit>{'|'.join([*_UNITS, *_CURRENCIES])})(?![^\W\d_]|(?<=\$) ?\d)|(?![^\W_]|-[a-z]))",
    ),
    ("word", r"\w++(?:-\w++)*+"),
)


def facts(text: str) -> frozenset[Fact]:
    """The amounts, numbers, percentages, dates, times, links, e-mails and codes that `text` states."""
    return frozenset(fact for kind, match in _matches(text) for fact in _read(kind, match))


def amounts_differ(one: str, other: str) -> bool:
    """Whether either text states an amount of money that the other does not."""
    return not (amounts(one) <= facts(other) and amounts(other) <= facts(one))


def amounts_conflict(one: str, other: str) -> bool:
    """Whether each does, so that it is no mere omission."""
    return not (amounts(one) <= facts(other) or amounts(other) <= facts(one))


def amounts(text: str) -> set[Fact]:
    quantities = (match for kind, match in _matches(text) if kind == "quantity")
    return {fact for match in filter(_is_money, quantities) for fact in _quantity(match)}


def _is_money(match: re.Match[str]) -> bool:
    if match["currency"] or match["unit"]:
        return bool(match["currency"]) or _meaning(match["unit"], _UNITS) in ("", "cents")
    text, start, end = match.string, match.start(), match.end()
    beside = text[max(start - 2, 0) : start] + text[end : end + 2]
    has_cents = re.search(r"[.,]\d\d$", match["number"]) is not None
    return has_cents or any(unicodedata.category(sign) == "Sc" for sign in beside)


def _matches(text: str) -> list[tuple[str, re.Match[str]]]:
    found: list[tuple[str, re.Match[str]]] = []
    rest = " ".join(text.replace("\u2212", "-").replace("\n", " | ").split())
    rest = _take(_VERBATIM_PATTERNS, rest, found)
    _take(_PATTERNS, in_digits(rest, ordinal_before=_AFTER_AN_ORDINAL), found)
    return found


def _take(patterns: Iterable[tuple[str, str]], text: str, found: list[tuple[str, re.Match[str]]]) -> str:
    """Add what the patterns find, and return the rest of the text."""
    for kind, pattern in patterns:
        found += ((kind, match) for match in re.finditer(pattern, text, re.I))
        text = re.sub(pattern, "\x00", text, flags=re.I)
    return text


def _read(kind: str, match: re.Match[str]) -> Iterator[Fact]:
    text = match[0]
    if kind == "quantity":
        yield from _quantity(match)
    elif kind == "date":
        yield Fact(kind, _date(match.groupdict()))
    elif kind == "time":
        yield Fact(kind, _time(match))
    elif kind == "link":
        # The host ignores letter case; the path does not.
        link = text.rstrip(".,;:!?)}'’”»…*_~`/")
        yield Fact(kind, re.sub(r"^(?:\w+://)?[^/?#]*", lambda host: host[0].lower(), link))
    elif kind == "email":
        yield Fact(kind, text.lower())
    elif kind == "digits":
        yield _whole_number(compact(text))
    elif kind == "verbatim" or any(map(str.isdigit, text)):
        yield Fact("code", text.strip("_"))


def _meaning(word: str | None, table: dict[str, str] | dict[str, int]) -> str:
    return next((str(value) for words, value in table.items() if re.fullmatch(words, word or "", re.I)), "")


def _date(parts: dict[str, str | None]) -> str:
    names = {words: number for number, words in enumerate(_MONTHS, 1)}
    month = _meaning(parts["month"], names) or parts["month"]
    year, day = parts.get("year") or "-", parts.get("day")
    return f"{'20' if len(year) == 2 else ''}{year}-{month:0>2}" + (f"-{day:0>2}" if day else "")


def _time(match: re.Match[str]) -> str:
    hour = int(match["hour"])
    if match["half"]:
        hour = hour % 12 + (12 if match["half"].lower() == "p" else 0)
    seconds = f":{match['second']}" if int(match["second"] or 0) else ""
    return f"{hour:02}:{match['minute'] or '00'}{seconds}"


def _whole_number(digits: str) -> Fact:
    return Fact("code" if digits.startswith("0") else "number", digits)


def _quantity(match: re.Match[str]) -> Iterator[Fact]:
    written = match["number"]
    kind = _meaning(match["unit"], _UNITS) or "number"
    currency = _meaning(match["currency"] or match["unit"], _CURRENCIES)
    if currency not in ("", "BRL"):
        yield Fact("currency", currency)
    if re.fullmatch(r"0\d\d+", match[0]):
        yield _whole_number(written)
    elif (number := _decimal(written, grouped=kind != "percent")) is None:
        yield Fact("code", match[0])
    else:
        if scale := _meaning(match["scale"], _SCALES):
            number *= int(scale)
        sign = "-" if number and (match["sign"] or match["inner_sign"]) else ""
        yield Fact(kind, sign + re.sub(r"\.0*$|(\.\d*[1-9])0+$", r"\1", f"{number:f}"))


def _decimal(written: str, *, grouped: bool) -> Decimal | None:
    """Read either convention. A lone mark before three digits groups thousands, as in 1.250."""
    thousands = re.fullmatch(r"([1-9]\d{0,2}([.,])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,](\d+))?", written)
    if thousands and grouped:
        return Decimal(f"{compact(thousands[1])}.{thousands[3] or 0}")
    return Decimal(written.replace(",", ".")) if re.fullmatch(r"\d+(?:[.,]\d+)?", written) else None
