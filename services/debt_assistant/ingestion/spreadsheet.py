"""Debts from a CSV or XLSX file as people save them. The content tells which it is, never the name."""

import re
import sys
from collections import Counter
from collections.abc import Iterator

from debt_assistant.ingestion import notes
from debt_assistant.ingestion.batch import BadValue, Batch, Debt, FileRefused, Progress
from debt_assistant.ingestion.csv_file import read_csv
from debt_assistant.ingestion.headers import SEARCHED_ROWS, Layout, words
from debt_assistant.ingestion.sheets import Row, Sheet, check_rows, too_large, unreadable
from debt_assistant.ingestion.table import Table
from debt_assistant.ingestion.values import cell_text, clean
from service_commons.delivery import MAX_BYTES, MB

_PROGRESS_ROWS = 5_000
_FIGURES = re.compile(r"\d{3}")


def read_spreadsheet(data: bytes, progress: Progress | None = None) -> Batch:
    """Every visible sheet that has the needed headers. Raises `FileRefused` if no row can be trusted.

    `progress` counts each row twice over: half when it is read, and half when it is checked.
    """
    reader = _Reader(progress)
    for sheet in _sheets(data):
        if sheet.hidden or re.search(r"\ba pagar\b", words(sheet.name)) or not reader.read(sheet):
            reader.batch.skipped_sheets.append(sheet.name)
    if not reader.batch.headers:
        raise reader.closest.refusal()
    reader.batch.notes.extend(notes.unknown_statuses(reader.unknown_statuses))
    return reader.batch


def _sheets(data: bytes) -> list[Sheet]:
    if len(data) > MAX_BYTES:
        raise too_large(f"{MAX_BYTES // MB} MB", f"{MAX_BYTES // MB} MB")
    if not data.strip():
        raise unreadable("empty", "está vazio")
    if data.startswith(b"PK\x03\x04"):
        from debt_assistant.ingestion.workbook import read_workbook

        return read_workbook(data)
    if data.startswith(b"%PDF"):
        raise unreadable("a PDF", "é um PDF")
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        if "EncryptedPackage".encode("utf-16-le") in data:
            raise unreadable("encrypted with a password", "está protegido por senha")
        raise unreadable("in the old .xls format", "está no formato antigo .xls")
    return [read_csv(data)]


class _Reader:
    def __init__(self, progress: Progress | None) -> None:
        self.batch = Batch()
        self.closest = Layout(())
        self.unknown_statuses: Counter[str] = Counter()
        self._progress = progress
        self._rows = self._steps = 0
        self._seen: dict[Debt, tuple[str, int, int]] = {}

    def read(self, sheet: Sheet) -> bool:
        """Add the sheet's rows to the batch, or return False if it has no header."""
        for layout, rows in self._tables(sheet):
            self.batch.headers.setdefault(sheet.name, layout.headers)
            table, found = Table(sheet, layout, rows, self.batch), False
            for row in rows:
                self._step()
                if debt := table.read(row):
                    found = True
                    self._add(debt, row, sheet, table)
            self.unknown_statuses += table.unknown_statuses
            unread = (*notes.unread_money(layout, rows), *notes.unread_statuses(layout, rows))
            self.batch.notes.extend(note for note in unread if note not in self.batch.notes)
            if layout.vague_document and rows and not found:
                _check_documents(layout, rows)
        return sheet.name in self.batch.headers

    def _tables(self, sheet: Sheet) -> Iterator[tuple[Layout, list[Row]]]:
        """Each header with the rows under it. A printed report repeats its header on every page."""
        layout: Layout | None = None
        rows: list[Row] = []
        filled = ((number, cells) for number, cells in sheet.rows if any(map(clean, cells)))
        for count, (number, cells) in enumerate(filled):
            self._rows += 1
            check_rows(self._rows)
            self._step()
            if layout is None and count >= SEARCHED_ROWS:
                return
            if layout is None or not any(map(_FIGURES.search, map(cell_text, cells))):
                candidate = Layout(cells)
                if not candidate.missing:
                    candidate.check(number)
                    if layout and candidate.headers != layout.headers:
                        yield layout, rows
                        rows = []
                    layout = candidate
                    continue
                self.closest = max(self.closest, candidate, key=lambda layout: layout.score)
            if layout:
                # Most of an export's cells repeat, and sharing them keeps a wide file small in memory.
                shared = [sys.intern(cell) if type(cell) is str else cell for cell in cells]
                rows.append((number, (*shared, *[None] * (len(layout.headers) - len(cells)))))
        if layout:
            yield layout, rows

    def _add(self, debt: Debt, row: Row, sheet: Sheet, table: Table) -> None:
        number, content = row[0], hash(tuple(row[1]))
        first_sheet, first, first_content = self._seen.setdefault(debt, (sheet.name, number, content))
        identical = first != number and first_content == content
        if first_sheet != sheet.name:
            fault = BadValue(
                f'The row repeats row {first} of the sheet "{first_sheet}".',
                f'A linha repete a linha {first} da aba "{first_sheet}".',
            )
        elif identical and debt.reference:
            fault = BadValue(
                f"The row repeats row {first}, with the same reference.",
                f"A linha repete a linha {first}, com a mesma referência.",
            )
        else:
            self.batch.debts.append(debt)
            if identical:
                warning = BadValue(
                    f"Imported as another debt, although it is identical to row {first}.",
                    f"Importada como outra dívida, embora seja idêntica à linha {first}.",
                )
                self.batch.warnings.append(table.remark_on_row(warning))
            return
        self.batch.rejected.append(table.remark_on_row(fault))

    def _step(self) -> None:
        self._steps += 1
        if self._progress and self._steps % (2 * _PROGRESS_ROWS) == 0:
            self._progress(self._steps // 2)


def _check_documents(layout: Layout, rows: list[Row]) -> None:
    index = layout.columns["document"][0]
    if not any(len(re.sub(r"\W", "", clean(cells[index]))) >= 11 for _, cells in rows):
        header = layout.headers[index]
        raise FileRefused(
            f'The column "{header}" holds no CPF or CNPJ. Add a column named CPF/CNPJ.',
            f'A coluna "{header}" não traz CPF nem CNPJ. Inclua uma coluna chamada CPF/CNPJ.',
        )
