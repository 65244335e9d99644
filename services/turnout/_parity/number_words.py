"""Writes Portuguese and English number words as digits."""

import re
from decimal import Decimal

from turnout._privacy.patterns import compact


def _numbered(words: str, first: int, step: int = 1) -> dict[str, int]:
    spellings = enumerate(words.upper().split())
    return {word: first + at * step for at, each in spellings for word in each.split("/")}


_BELOW_20 = _numbered(
    "zero um/uma/one dois/duas/two tres/three quatro/four cinco/five seis/six sete/seven oito/eight "
    "nove/nine dez/ten onze/eleven doze/twelve treze/thirteen catorze/quatorze/fourteen quinze/fifteen "
    "dezesseis/dezasseis/sixteen dezessete/dezassete/seventeen dezoito/eighteen dezenove/dezanove/nineteen",
    first=0,
)
_TENS = _numbered(
    "vinte/twenty trinta/thirty quarenta/forty cinquenta/fifty sessenta/sixty setenta/seventy "
    "oitenta/eighty noventa/ninety",
    first=20,
    step=10,
)
_HUNDREDS = _numbered(
    "cento duzentos/duzentas trezentos/trezentas quatrocentos/quatrocentas quinhentos/quinhentas "
    "seiscentos/seiscentas setecentos/setecentas oitocentos/oitocentas novecentos/novecentas",
    first=100,
    step=100,
)
_SCALES = {
    word: 1000**power
    for word, power in _numbered("mil/thousand milhao/milhoes/million bilhao/bilhoes/billion", 1).items()
}
_ORDINALS = _numbered(
    "primeira/primeiro/first segunda/second terceira/third quarta/fourth quinta/fifth sexta/sixth "
    "setima/seventh oitava/eighth nona/ninth decima/tenth eleventh twelfth",
    first=1,
)
_HALF = Decimal("0.5")

_Read = tuple[Decimal, int]
"""A value, and the position after its last word."""


def in_digits(text: str, *, ordinal_before: str) -> str:
    """`text` has single spaces. "Segunda via" and "um momento" count nothing, and stay as they are.

    An ordinal is read only where the pattern `ordinal_before` follows it.
    """
    tokens = list(re.finditer(r"\w++(?:[.,]\d++)*+|\S", text))
    words = _Words([compact(token[0]) if token[0].isalpha() else token[0] for token in tokens])
    counted = re.compile(ordinal_before, re.IGNORECASE)
    parts, done, at = [], 0, 0
    while at < len(tokens):
        start = tokens[at].start()
        read = words.number(at)
        if words[at] in _ORDINALS and counted.match(text, tokens[at].end()):
            read = Decimal(_ORDINALS[words[at]]), at + 1
        if read is None or re.fullmatch(r"\w-", text[max(start - 2, 0) : start]):
            at += 1
            continue
        value, at = read
        parts += [text[done:start], f"{value.normalize():f}"]
        done = tokens[at - 1].end()
    return re.sub(r"(?<=\d) (?:v[íi]rgula|point) (?=\d)", ",", "".join([*parts, text[done:]]), flags=re.I)


class _Words:
    """Each reader takes a position, and gives None if nothing of its kind starts there."""

    def __init__(self, words: list[str]) -> None:
        self._words = words

    def __getitem__(self, at: int) -> str:
        return self._words[at] if 0 <= at < len(self._words) else ""

    def number(self, start: int) -> _Read | None:
        """Groups with falling scales, so that "entre mil e dois mil" stays two numbers."""
        total, end, last_scale, at = Decimal(0), start, None, start
        while group := self._scaled(at, first=at == start):
            count, scale, after = group
            if last_scale and (count * scale >= last_scale or (self[end] == "," and count * scale < 100)):
                break
            total, end, last_scale = total + count * scale, after, scale
            if half := self._phrase(end, "E MEIO", "E MEIA", "AND A HALF"):
                if scale == 1 and self[half] in _SCALES:
                    return (total + _HALF) * _SCALES[self[half]], half + 1
                return total + _HALF * scale, half
            if scale == 1:
                break
            at = end + (self[end] in ("E", "AND", ","))
        return None if end == start or (end == start + 1 and self._is_no_number(start)) else (total, end)

    def _is_no_number(self, at: int) -> bool:
        """For a word on its own: an article, December, or the end of "por cento"."""
        word = self[at]
        if _BELOW_20.get(word) == 1:
            return not self._phrase(at + 1, "POR CENTO", "PERCENT", "PER CENT", "VIRGULA")
        if word == "DEZ":
            day = self[at - 2] if self[at - 1] in ("DE", "/", "-") else self[at - 1]
            year = self[at + 2] if self[at + 1] in ("DE", "/") else self[at + 1]
            is_day = re.fullmatch(r"[0-3]?\d[ºO]?", day) or day in _BELOW_20 or day in _TENS
            return bool(is_day or re.fullmatch(r"(19|20)\d\d", year))
        return word == "CENTO"

    def _scaled(self, at: int, *, first: bool) -> tuple[Decimal, int, int] | None:
        """A count, its scale or 1, and the position after them."""
        count = self._below_1000(at)
        if re.fullmatch(r"[1-9][0-9]{0,2}", self[at]) and self[at + 1] in _SCALES:
            count = Decimal(self[at]), at + 1
        elif (after := self._phrase(at, "MEIO", "HALF A")) and self[after] in _SCALES:
            count = _HALF, after
        if count:
            value, after = count
            return (value, _SCALES[self[after]], after + 1) if self[after] in _SCALES else (value, 1, after)
        # "1,25 mil" has a count of its own, and "milhões de clientes" has none.
        if first and self[at] in _SCALES and not self[at].endswith("OES") and not self[at - 1][-1:].isdigit():
            return Decimal(1), _SCALES[self[at]], at + 1
        return None

    def _below_1000(self, at: int) -> _Read | None:
        small = self._below_100(at)
        if self[at] == "CEM":
            return Decimal(100), at + 1
        if self[at] in _HUNDREDS and not self._ends_a_percentage(at):
            value, end = Decimal(_HUNDREDS[self[at]]), at + 1
        elif self[at] == "HUNDRED" and not self[at - 1].isdigit():
            value, end = Decimal(100), at + 1
        elif small and (after := self._phrase(small[1], "HUNDRED", "- HUNDRED")):
            value, end = small[0] * 100, after
        else:
            return small
        rest = self._below_100(end + (self[end] in ("E", "AND", "-")))
        return (value + rest[0], rest[1]) if rest and self[rest[1]] != "HUNDRED" else (value, end)

    def _ends_a_percentage(self, at: int) -> bool:
        """As in "dez por cento e vinte dias", and not in "fecho por cento e vinte"."""
        before = self[at - 2]
        counts = before[-1:].isdigit() or before in ("CEM", "MEIO") or self._below_100(at - 2) is not None
        return self[at] == "CENTO" and self[at - 1] == "POR" and counts

    def _below_100(self, at: int) -> _Read | None:
        if self[at] not in _TENS:
            return (Decimal(_BELOW_20[self[at]]), at + 1) if self[at] in _BELOW_20 else None
        last = at + 1 + (self[at + 1] in ("E", "-"))
        unit = _BELOW_20.get(self[last], 0)
        return (
            (Decimal(_TENS[self[at]] + unit), last + 1)
            if 0 < unit < 10
            else (Decimal(_TENS[self[at]]), at + 1)
        )

    def _phrase(self, at: int, *phrases: str) -> int | None:
        """The position after the one of these that starts here."""
        for words in map(str.split, phrases):
            if self._words[at : at + len(words)] == words:
                return at + len(words)
        return None
