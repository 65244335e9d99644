"""Amounts in reais. Where one cell could be read two ways, the rest of its column decides."""

import re
from collections.abc import Iterable
from decimal import ROUND_HALF_UP, Decimal
from functools import lru_cache

from debt_assistant.ingestion.batch import BadValue
from debt_assistant.ingestion.values import plain

_MAX_REAIS = 10**9
_CURRENCY = re.compile(r"R\$|BRL|REAIS|(?<!\d) | (?!\d{3}(?!\d))")
# How nearly every amount is written, which is read without the slower steps below.
_USUAL = re.compile(r"(?:R\$[ \xa0]?)?(\d{1,9}|[1-9]\d{0,2}(?:\.\d{3}){1,2}),(\d\d?)", re.ASCII)
_EITHER_WAY = re.compile(r"[1-9]\d{0,2}([.,])\d{3}", re.ASCII)
_SCIENTIFIC = re.compile(r"\d[\d.,]*E[+-]?\d+")
_SHAPES = {
    ",": re.compile(r"(\d{0,15}|[1-9]\d{0,2}(?:[. ]\d{3}){1,4})(?:,(\d{1,20}))?", re.ASCII),
    ".": re.compile(r"(\d{0,15}|[1-9]\d{0,2}(?:[, ]\d{3}){1,4})(?:\.(\d{1,20}))?", re.ASCII),
}


class MoneyColumn:
    def __init__(self, cells: Iterable[object]) -> None:
        self._decimal_marks: set[str] = set()
        for text in {cell for cell in cells if isinstance(cell, str)}:
            if _USUAL.fullmatch(text):
                self._decimal_marks.add(",")
                continue
            digits, _ = _unsigned(text)
            marks = [mark for mark, shape in _SHAPES.items() if shape.fullmatch(digits)]
            if len(marks) == 1:
                self._decimal_marks.update(marks)
        self.cents = lru_cache(maxsize=4096, typed=True)(self._cents)

    def _cents(self, cell: object) -> int | None:
        """The amount, which may be zero or negative, or None for an empty cell."""
        if type(cell) is str and (usual := _USUAL.fullmatch(cell)):
            return int(usual[1].replace(".", "")) * 100 + int(usual[2].ljust(2, "0"))
        if type(cell) in (int, float):
            reais = Decimal(str(cell))
        elif plain(cell):
            digits, sign = _unsigned(cell)
            reais = sign * self._reais(digits)
        else:
            return None
        if not reais.is_finite() or abs(reais) >= _MAX_REAIS:
            raise BadValue(
                "The amount is a billion reais or more. Check it.", "O valor chega a um bilhão. Confira-o."
            )
        return int((reais * 100).to_integral_value(ROUND_HALF_UP))

    def _reais(self, digits: str) -> Decimal:
        if match := _EITHER_WAY.fullmatch(digits):
            whole = digits.replace(match[1], "")
            # A column that shows no decimal mark is Brazilian. Three decimals are never assumed.
            if match[1] in (self._decimal_marks or {","}):
                raise BadValue(
                    f'The amount "{digits}" is ambiguous here. Write two decimals, as in {whole},00.',
                    f'O valor "{digits}" é ambíguo aqui. Use duas casas decimais, como em {whole},00.',
                )
            return Decimal(whole)
        if _SCIENTIFIC.fullmatch(digits):
            raise BadValue(
                "The amount was saved in scientific notation, which drops digits. Write it as 1.250,50.",
                "O valor foi salvo em notação científica, que perde dígitos. Escreva-o como 1.250,50.",
            )
        for shape in _SHAPES.values():
            if digits and (match := shape.fullmatch(digits)):
                return Decimal(f"0{re.sub('[., ]', '', match[1])}.{match[2] or 0}")
        raise BadValue(
            "This is not an amount in reais. Write it as 1.250,50.",
            "O valor não é uma quantia em reais. Escreva-o como 1.250,50.",
        )


def _unsigned(cell: object) -> tuple[str, int]:
    text = _CURRENCY.sub("", plain(cell).upper())
    if text == "-":  # Zero, in the accounting format.
        return "0", 1
    if match := re.fullmatch(r"\((.*)\)|-(.*)|(.*)-", text):
        return match[match.lastindex or 0], -1
    return text.removeprefix("+"), 1
