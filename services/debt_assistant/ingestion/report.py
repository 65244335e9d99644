"""The rows that need the contractor's attention, as a workbook that can be corrected and imported."""

from collections.abc import Iterable
from io import BytesIO
from typing import Any

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell

from debt_assistant.ingestion.batch import Batch

_NOT_XML = dict.fromkeys({*range(32), *range(0xD800, 0xE000), 0xFFFE, 0xFFFF} - {9, 10, 13}, "\ufffd")


def rejected_report(batch: Batch) -> bytes:
    """An XLSX in Portuguese. Every cell is text, so no formula runs and no leading zero is lost."""
    book = Workbook(write_only=True)
    page = book.create_sheet("Linhas a conferir")
    headers = None
    for row in sorted(batch.rejected + batch.warnings, key=lambda row: (row.sheet, row.row)):
        if headers != (own := batch.headers.get(row.sheet, ())):
            headers = own
            _append(page, ("Aba", "Linha", "Coluna", "Motivo", *headers))
        _append(page, (row.sheet, str(row.row), row.column, row.for_customer or row.reason, *row.cells))
    if headers is None:
        _append(page, ("Nenhuma linha foi rejeitada.",))
    saved = BytesIO()
    book.save(saved)
    return saved.getvalue()


def _append(page: Any, texts: Iterable[str]) -> None:
    cells = [WriteOnlyCell(page, text.translate(_NOT_XML)) for text in texts]
    for cell in cells:
        cell.data_type, cell.number_format = "s", "@"
    page.append(cells)
