"""A delimited text file as one sheet."""

import csv
import re
from collections.abc import Iterator
from itertools import islice

from charset_normalizer import from_bytes

from debt_assistant.ingestion.headers import SEARCHED_ROWS, Layout
from debt_assistant.ingestion.sheets import MAX_COLUMNS, Row, Sheet, check_rows, unreadable

_LINE = re.compile(r"[^\r\n]+(?:\r{0,2}\n|\r)?|\r{0,2}\n|\r")
_FILLED = re.compile(r'[^\s;,|"]')
_HINT = re.compile(r'"?sep=(.)"?[;,]*\s*', re.IGNORECASE)


def read_csv(data: bytes) -> Sheet:
    # The least sample leaves the choice to what decodes. By its looks, a table can pass for garbled text.
    decoded = from_bytes(data, steps=1, chunk_size=1, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if decoded is None:
        raise unreadable(
            "neither a workbook nor text in UTF-8, UTF-16 or Windows-1252",
            "não é uma planilha nem um texto em UTF-8, UTF-16 ou Windows-1252",
        )
    text = str(decoded)
    if re.match(r"\s*<[!?a-z]", text, re.IGNORECASE):
        raise unreadable("an HTML or XML page", "é uma página HTML ou XML")
    check_rows(0, text.count("\n") or text.count("\r"))
    lines = _LINE.findall(text)
    if lines and _HINT.fullmatch(lines[0]):
        del lines[0]  # Excel hides it, and the headers tell the separator anyway.

    def known_headers(separator: str) -> int:
        first_rows = islice(_rows(lines, separator), SEARCHED_ROWS)
        return max((Layout(cells).score for _, cells in first_rows), default=0)

    separator = max(";,\t|", key=known_headers)
    check_rows(sum(1 for _ in _rows(lines, separator)))
    return Sheet("", _rows(lines, separator), separator)


def _rows(lines: list[str], separator: str) -> Iterator[Row]:
    start = number = 0
    while start < len(lines):
        first = start
        rest = map(lines.__getitem__, range(first, len(lines)))
        reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            for cells in reader:
                number += 1
                if _FILLED.search(lines[start]) or any(cells):
                    yield number, cells[:MAX_COLUMNS]
                start = first + reader.line_num
        except csv.Error:
            # A stray quote must not swallow the rows below it, so its line is read alone.
            number += 1
            yield number, _alone(lines[start], separator, number)
            start += 1


def _alone(line: str, separator: str, number: int) -> list[str]:
    try:
        return next(csv.reader([line.rstrip()], delimiter=separator, skipinitialspace=True))[:MAX_COLUMNS]
    except csv.Error:
        limit = csv.field_size_limit()
        raise unreadable(
            f"not a table: row {number} has a cell of more than {limit:,} characters",
            f"não é uma tabela: a linha {number} tem uma célula com mais de {limit} caracteres",
        ) from None
