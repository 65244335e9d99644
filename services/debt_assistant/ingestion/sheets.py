"""Rows of cells, whatever file they came from, and the limits on that file."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from debt_assistant.ingestion.batch import FileRefused
from service_commons.delivery import MB

MAX_UNPACKED_BYTES = 320 * MB
MAX_ROWS = 250_000
MAX_COLUMNS = 256
LAST_ROW = 1_048_576  # of any spreadsheet

Row = tuple[int, Sequence[object]]


class Formula(str):
    """The source of a formula whose result the workbook does not hold."""


@dataclass(frozen=True)
class Sheet:
    """`rows` are numbered as a spreadsheet shows them. Only a CSV has a `separator`."""

    name: str
    rows: Iterator[Row]
    separator: str | None = None
    hidden: bool = False


def too_large(english: str, portuguese: str) -> FileRefused:
    return FileRefused(
        f"The file is past the limit of {english}. Split it into smaller files.",
        f"O arquivo passa do limite de {portuguese}. Divida-o em arquivos menores.",
    )


def check_rows(filled: int, last: int = 0) -> None:
    if filled > MAX_ROWS:
        raise too_large(f"{MAX_ROWS:,} rows", f"{MAX_ROWS // 1000} mil linhas")
    if last > LAST_ROW:
        raise too_large(
            f"{LAST_ROW:,} rows, blank ones included", "linhas de uma planilha, contando as vazias"
        )


def unreadable(english: str, portuguese: str) -> FileRefused:
    return FileRefused(
        f"The file is {english}. Save the debts as XLSX or CSV, without a password.",
        f"O arquivo {portuguese}. Salve as dívidas como XLSX ou CSV, sem senha.",
    )
