"""The cells of a worksheet, streamed. openpyxl's own reader builds several objects for each, and is slow."""

from collections.abc import Container, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import IO
from xml.etree.ElementTree import Element, iterparse

import defusedxml.ElementTree  # type: ignore[import-untyped]
from openpyxl.utils import column_index_from_string
from openpyxl.utils.datetime import from_excel, from_ISO8601
from openpyxl.xml.constants import SHEET_MAIN_NS

from debt_assistant.ingestion.sheets import MAX_COLUMNS, Formula, Row, check_rows

_ROW, _CELL, _VALUE, _FORMULA, _INLINE, _SHARED, _TEXT, _RUN = (
    f"{{{SHEET_MAIN_NS}}}{tag}" for tag in ("row", "c", "v", "f", "is", "si", "t", "r")
)


def shared_strings(xml: IO[bytes]) -> list[str]:
    return [_text(item) for item in _elements(xml, _SHARED)]


@dataclass(frozen=True)
class Cells:
    """A number in one of `date_styles` is a date, counted from `epoch`."""

    strings: list[str]
    date_styles: Container[int]
    epoch: datetime

    def rows(self, xml: IO[bytes]) -> Iterator[Row]:
        number = 0
        for row in _elements(xml, _ROW):
            number = int(float(row.get("r") or number + 1))
            check_rows(0, number)
            cells: list[object] = []
            column = 0
            for cell in row.findall(_CELL):
                place = cell.get("r")
                column = column_index_from_string(place.rstrip("0123456789")) if place else column + 1
                if column <= MAX_COLUMNS and len(cell):
                    if column > len(cells):
                        cells += [None] * (column - len(cells))
                    cells[column - 1] = self._value(cell)
            yield number, cells

    def _value(self, cell: Element) -> object:
        kind = cell.get("t", "n")
        if kind == "inlineStr" and (inline := cell.find(_INLINE)) is not None:
            return _text(inline)
        text = cell.findtext(_VALUE)
        if not text:
            formula = cell.findtext(_FORMULA)
            # A formula whose result is the empty text has the type "str".
            return None if formula is None or kind == "str" else Formula(f"={formula}")
        if kind == "s":
            return self.strings[int(text)]
        if kind == "n":
            number = int(text) if text.isdigit() else float(text)
            is_date = int(cell.get("s") or 0) in self.date_styles
            return _date(number, self.epoch) if is_date else number
        if kind == "b":
            return bool(int(text))
        return from_ISO8601(text) if kind == "d" else text


@lru_cache(maxsize=4096)
def _date(serial: float, epoch: datetime) -> object:
    try:
        return from_excel(serial, epoch)
    except (OverflowError, ValueError):
        return "#VALUE!"


def _elements(xml: IO[bytes], tag: str) -> Iterator[Element]:
    # defusedxml's parser is the slow one, so it reads only as far as entities could be declared.
    next(defusedxml.ElementTree.iterparse(xml, ["start"], forbid_dtd=True))
    xml.seek(0)
    for _, element in iterparse(xml):
        if element.tag == tag:
            yield element
            element.clear()


def _text(item: Element) -> str:
    """Plain text, or runs in several fonts."""
    text = item.findtext(_TEXT) or ""
    for run in item.findall(_RUN):
        text += run.findtext(_TEXT) or ""
    return text
