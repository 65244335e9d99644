"""The sheets of an XLSX workbook. Its size is checked on the archive, before any XML is parsed."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import Any
from zipfile import ZipFile

from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.stylesheet import Stylesheet
from openpyxl.xml.constants import ARC_STYLE, SHARED_STRINGS
from openpyxl.xml.functions import fromstring

from debt_assistant.ingestion.batch import FileRefused
from debt_assistant.ingestion.cells import Cells, shared_strings
from debt_assistant.ingestion.sheets import MAX_UNPACKED_BYTES, Row, Sheet, check_rows, too_large, unreadable
from service_commons.delivery import MB

# Worksheets are streamed, a row at a time, and these parts are held whole.
_MAX_PART_BYTES = {"sharedStrings.xml": 64 * MB, "styles.xml": 16 * MB, "workbook.xml": 16 * MB}
_MAX_ROW_BYTES = 16 * MB
_ROW_END = re.compile(rb"</(?:\w+:)?row>|<row [^<>]*/>")
_VALUE = re.compile(rb"[^>]</(?:\w+:)?[vt]>")


def read_workbook(data: bytes) -> list[Sheet]:
    with _reading(), warnings.catch_warnings(action="ignore"):  # about styles, which do not matter here
        archive = ZipFile(BytesIO(data))
        _check_limits(archive)
        reader: Any = ExcelReader(BytesIO(data), read_only=True, keep_links=False)
        reader.read_manifest()
        reader.read_workbook()
        styles = archive.read(ARC_STYLE) if ARC_STYLE in archive.namelist() else b"<styleSheet/>"
        tree: Any = fromstring(styles)
        stylesheet: Any = Stylesheet.from_tree(tree)
        part = reader.package.find(SHARED_STRINGS)
        strings = shared_strings(archive.open(part.PartName[1:])) if part else []
        cells = Cells(strings, stylesheet.date_formats, reader.wb.epoch)
        return [
            Sheet(sheet.name, _rows(cells, archive, link.target), hidden=sheet.state not in (None, "visible"))
            for sheet, link in reader.parser.find_sheets()
            if "chartsheet" not in link.Type
        ]


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except FileRefused:
        raise
    except Exception as error:  # zipfile, zlib, the XML parser and openpyxl each raise their own kinds.
        raise unreadable("a damaged or incomplete workbook", "está danificado ou incompleto") from error


def _check_limits(archive: ZipFile) -> None:
    parts = archive.infolist()
    if "content.xml" in archive.namelist():
        raise unreadable("an OpenDocument (.ods) file", "está no formato OpenDocument (.ods)")
    if not any(part.filename.endswith("workbook.xml") for part in parts):
        raise unreadable("a ZIP archive that is not an XLSX workbook", "é um ZIP que não é uma planilha XLSX")
    _check_size(sum(part.file_size for part in parts), MAX_UNPACKED_BYTES)
    rows = 0
    for part in parts:
        _check_size(part.file_size, _MAX_PART_BYTES.get(part.filename.rpartition("/")[2], MAX_UNPACKED_BYTES))
        if "worksheets/" not in part.filename:
            continue
        with archive.open(part) as xml:
            rest = b""
            while chunk := xml.read(MB):
                *whole, rest = _ROW_END.split(rest + chunk)
                rows += sum(1 for row in whole if _VALUE.search(row))
                check_rows(rows)
                _check_size(len(rest), _MAX_ROW_BYTES)


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise too_large(f"{limit // MB} MB once unpacked", f"{limit // MB} MB depois de descompactado")


def _rows(cells: Cells, archive: ZipFile, part: str) -> Iterator[Row]:
    with _reading(), archive.open(part) as xml:
        yield from cells.rows(xml)
