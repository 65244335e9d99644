"""Due dates, day first. A column that was written month first is refused whole."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, timedelta
from functools import lru_cache

from debt_assistant.ingestion.batch import BadValue, FileRefused
from debt_assistant.ingestion.values import plain

_YEARS = range(1980, 2100)
_SERIAL_ZERO = date(1899, 12, 30)
_MONTHS = {
    name: number
    for names in (
        "jan fev mar abr mai jun jul ago set out nov dez",
        "jan feb mar apr may jun jul aug sep oct nov dec",
    )
    for number, name in enumerate(names.split(), 1)
}
_TIME = r"(?:(?:,? |t)\d\d?:\d\d.*)?"
_MARK = r"(?: de | ?[-/.] ?|\. de |\./| )"
_DAY_FIRST = re.compile(rf"(\d\d?){_MARK}(\d\d?|[a-zç]{{3,9}}){_MARK}(\d{{4}}|\d\d){_TIME}", re.ASCII)
_YEAR_FIRST = re.compile(rf"(\d{{4}})(?:[-/.](\d\d?)[-/.](\d\d?)|(\d\d)(\d\d)){_TIME}", re.ASCII)
_SERIAL = re.compile(r"(\d{5})(?:[.,]\d+)?", re.ASCII)


@lru_cache(maxsize=8192, typed=True)
def read_date(cell: object) -> date:
    text = plain(cell).lower()
    if not text:
        raise BadValue("The due date is missing. Fill it in.", "Falta o vencimento. Preencha-o.")
    day = _parse(text)
    if day is None or day.year not in _YEARS:
        raise BadValue(
            f"This is not a date from {_YEARS[0]} to {_YEARS[-1]}. Write it day first, as in 25/03/2026.",
            f"A data não existe ou não está entre {_YEARS[0]} e {_YEARS[-1]}. Escreva-a como 25/03/2026.",
        )
    return day


def _parse(text: str) -> date | None:
    with suppress(ValueError):
        if match := _DAY_FIRST.fullmatch(text):
            day, month, year = match.groups()
            century = 0 if len(year) == 4 else 1900 if int(year) >= _YEARS[0] % 100 else 2000
            return date(century + int(year), _MONTHS.get(month[:3]) or int(month), int(day))
        if match := _YEAR_FIRST.fullmatch(text):
            return date(*(int(part) for part in match.groups() if part))
        if match := _SERIAL.fullmatch(text):
            return _SERIAL_ZERO + timedelta(int(match[1]))
    return None


def check_day_first(cells: Iterable[tuple[int, object]], column: str) -> None:
    """Refuse a column whose dates would be read with day and month swapped. A typo costs only its row."""
    first_rows: dict[object, int] = {}
    for row, cell in cells:
        first_rows.setdefault(cell, row)
    typed = [
        (int(match[1]), int(match[2]), row, match[0])
        for cell, row in first_rows.items()
        if (match := _DAY_FIRST.fullmatch(plain(cell).lower())) and match[2].isdigit()
    ]
    day_first = sum(0 < second <= 12 < first for first, second, _, _ in typed)
    month_first = [(row, text) for first, second, row, text in typed if 0 < first <= 12 < second <= 31]
    if len(month_first) > min(day_first, 2 + day_first // 10):
        row, text = month_first[0]
        raise FileRefused(
            f'Row {row}, column "{column}": "{text[:10]}" has the month first, so the other dates are '
            "ambiguous. Write them all day first, as in 25/03/2026.",
            f'Linha {row}, coluna "{column}": "{text[:10]}" tem o mês antes do dia, e as outras datas ficam '
            "ambíguas. Escreva todas com o dia primeiro, como em 25/03/2026.",
        )
    # An English Excel turns 10/03 into October 3rd, and leaves 25/03 as text.
    converted = [cell for cell in first_rows if isinstance(cell, date)]
    if day_first == len(typed) >= 5 and len(converted) >= 5 and all(day.day <= 12 for day in converted):
        raise FileRefused(
            f'Column "{column}": only days up to 12 became dates and the others are text, so day and month '
            "were probably swapped. Export the file again, or send the original CSV.",
            f'Coluna "{column}": só os dias até 12 viraram datas e os outros são texto, então dia e mês '
            "devem ter sido trocados. Exporte o arquivo de novo ou envie o CSV original.",
        )
