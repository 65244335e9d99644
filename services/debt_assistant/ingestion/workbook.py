"""The sheets of an XLSX workbook. Its size is checked on the archive, before any XML is parsed."""

import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO
from typing import Any
from zipfile import ZipFile

from openpyxl import load_workbook

from debt_assistant.ingestion.batch import FileRefused
from debt_assistant.ingestion.sheets import (
    MAX_COLUMNS,
    MAX_UNPACKED_BYTES,
    MB,
    Formula,
    Row,
    Sheet,
    check_rows,
    too_large,
    unreadable,
)

# openpyxl streams the worksheets, a row at a time, and holds these parts whole.
_MAX_PART_BYTES = {"sharedStrings.xml": 64 * MB, "styles.xml": 16 * MB, "workbook.xml": 16 * MB}
_MAX_ROW_BYTES = 16 * MB
_ROW_END = re.compile(rb"</(?:\w+:)?row>|<row [^<>]*/>")
_VALUE = re.compile(rb"[^>]</(?:\w+:)?[vt]>")
_NO_RESULT = re.compile(rb"</(?:\w+:)?f>\s*(?!\s|<(?:\w+:)?v>[^<])")


def read_workbook(data: bytes) -> list[Sheet]:
    with _reading():
        with ZipFile(BytesIO(data)) as archive:
            lacks_results = _survey(archive)
        values = _worksheets(data, results=True)
        formulas = _worksheets(data, results=False) if lacks_results else [None] * len(values)
    return [
        Sheet(sheet.title, _rows(sheet, twin), hidden=sheet.sheet_state != "visible")
        for sheet, twin in zip(values, formulas, strict=True)
    ]


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except FileRefused:
        raise
    except Exception as error:  # zipfile, zlib, the XML parser and openpyxl each raise their own kinds.
        raise unreadable("a damaged or incomplete workbook", "está danificado ou incompleto") from error


def _survey(archive: ZipFile) -> bool:
    """Enforce the limits, and tell whether a formula may have been saved without its result."""
    parts = archive.infolist()
    if "content.xml" in archive.namelist():
        raise unreadable("an OpenDocument (.ods) file", "está no formato OpenDocument (.ods)")
    if not any(part.filename.endswith("workbook.xml") for part in parts):
        raise unreadable("a ZIP archive that is not an XLSX workbook", "é um ZIP que não é uma planilha XLSX")
    _check_size(sum(part.file_size for part in parts), MAX_UNPACKED_BYTES)
    rows, lacks_results = 0, False
    for part in parts:
        _check_size(part.file_size, _MAX_PART_BYTES.get(part.filename.rpartition("/")[2], MAX_UNPACKED_BYTES))
        if "worksheets/" not in part.filename:
            continue
        with archive.open(part) as xml:
            rest = b""
            while chunk := xml.read(MB):
                *whole, rest = _ROW_END.split(rest + chunk)
                rows += sum(1 for row in whole if _VALUE.search(row))
                lacks_results = lacks_results or any(b"f>" in row and _NO_RESULT.search(row) for row in whole)
                check_rows(rows)
                _check_size(len(rest), _MAX_ROW_BYTES)
    return lacks_results


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise too_large(f"{limit // MB} MB once unpacked", f"{limit // MB} MB depois de descompactado")


def _worksheets(data: bytes, *, results: bool) -> list[Any]:
    with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which do not matter here
        book = load_workbook(BytesIO(data), read_only=True, data_only=results, keep_links=False)
    sheets: list[Any] = list(book.worksheets)
    for sheet in sheets:
        sheet.reset_dimensions()  # Exporters often declare too few rows.
    return sheets


def _rows(sheet: Any, formulas: Any) -> Iterator[Row]:
    with _reading():
        rows = sheet.values if formulas is None else map(_with_formulas, sheet.rows, formulas.rows)
        for number, cells in enumerate(rows, 1):
            check_rows(0, number)
            yield number, cells[:MAX_COLUMNS]


def _with_formulas(results: Sequence[Any], formulas: Sequence[Any]) -> list[object]:
    # A formula whose result is the empty text has the type "str".
    return [
        Formula(formula.value)
        if formula.data_type == "f" and cell.value is None and cell.data_type != "str"
        else cell.value
        for cell, formula in zip(results, formulas, strict=True)
    ]
