"""`debt-assistant import`."""

import json
import sys
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from debt_assistant.amounts import money
from debt_assistant.ingestion.batch import Batch, FileRefused, Progress, Rejected
from service_commons.delivery import MAX_BYTES
from turnout import ConfigError

if TYPE_CHECKING:
    from debt_assistant.records.repository import Records

_LISTED = 20


def import_file(
    file: Annotated[Path, typer.Argument(help="A CSV or XLSX file of debts.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only read the file. Needs no set-up.")] = False,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print the debts and rejected rows as JSON.")
    ] = False,
    tenant: Annotated[str, typer.Option(help="The contractor. Needed unless --dry-run.")] = "",
    report: Annotated[Path | None, typer.Option(help="Write the rejected rows to this XLSX file.")] = None,
) -> None:
    """Import a contractor's debts from a spreadsheet. Importing it again adds nothing."""
    from debt_assistant.ingestion.spreadsheet import read_spreadsheet

    tenant = tenant.strip()
    try:
        url = None if dry_run else _database_url(tenant)
        if report and (report.suffix.lower() != ".xlsx" or (report.exists() and report.samefile(file))):
            raise ConfigError("--report needs a name that ends in .xlsx and is not the imported file's.")
        with file.open("rb") as opened:
            batch = read_spreadsheet(opened.read(MAX_BYTES + 1), _progress("Read"))
        if report:
            from debt_assistant.ingestion.report import rejected_report

            report.write_bytes(rejected_report(batch))
    except (ConfigError, FileRefused, OSError) as error:
        cause = f"{error.filename}: {error.strerror}." if isinstance(error, OSError) else error
        _say(f"{cause} Nothing was imported.", err=True)
        raise typer.Exit(2) from None

    for name in batch.skipped_sheets:
        _say(f'The sheet "{name}" was skipped: it is hidden, lists payables or lacks the headers.', err=True)
    for note in batch.notes:
        _say(note.text, err=True)
    _list(batch.warnings, err=True)
    if not as_json:
        _list(batch.rejected, err=False)
    total = money(sum(debt.amount_cents for debt in batch.debts))
    _say(f"Debts: {len(batch.debts)}, worth {total}. Rejected rows: {len(batch.rejected)}.", err=as_json)
    _say(_save(url, tenant, batch) if url else "Dry run: nothing was saved.", err=as_json)
    if as_json:
        _print_json(batch)


def _database_url(tenant: str) -> str:
    from debt_assistant.settings import Settings

    url = Settings.from_environment().database_url
    if url is None:
        raise ConfigError("No database is configured. Set DEBT_DATABASE_URL, or use --dry-run.")
    if not tenant:
        raise ConfigError("Name the contractor with --tenant, or use --dry-run.")
    return url


def _save(url: str, tenant: str, batch: Batch) -> str:
    from debt_assistant.ingestion.load import load
    from debt_assistant.ingestion.matching import FILE
    from debt_assistant.records.repository import Records

    with closing(Records(url)) as records:
        loaded = load(records, tenant, FILE, batch.debts, _progress("Saved"), settled=batch.settled)
        if loaded.disputed:
            _withdraw_charges(records, tenant)
    counts = vars(loaded).copy()
    if presumed := counts.pop("presumed"):
        _say(
            f"Rows taken for a debt of the same debtor and due date, with another amount: {presumed}. "
            "If they are other debts, import all of that day's debts in one file.",
            err=True,
        )
    return f"Saved for {tenant}: {', '.join(f'{count} {kind}' for kind, count in counts.items())}."


def _withdraw_charges(records: "Records", tenant: str) -> None:
    from debt_assistant.payment.billing import withdraw_unwanted
    from debt_assistant.services import Services
    from debt_assistant.settings import Settings

    with closing(Services(Settings.from_environment(), records)) as services:
        if left := withdraw_unwanted(services, tenant):
            _say(
                f"PIX codes of suspended agreements that can still be paid: {left}. "
                "A running gateway keeps trying. Otherwise check the Asaas settings, and import again.",
                err=True,
            )


def _print_json(batch: Batch) -> None:
    debts = [
        {
            "name": debt.name,
            "document": debt.document,
            "phone": debt.phone,
            "amount_cents": debt.amount_cents,
            "due_date": debt.due_date.isoformat(),
        }
        for debt in batch.debts
    ]
    rejected = [
        {"row": row.row, "column": row.column, "reason": _reason(row, batch)} for row in batch.rejected
    ]
    sys.stdout.write(json.dumps({"debts": debts, "rejected": rejected}) + "\n")


def _reason(row: Rejected, batch: Batch) -> str:
    return f'Sheet "{row.sheet}": {row.reason}' if len(batch.headers) > 1 else row.reason


def _list(rows: list[Rejected], *, err: bool) -> None:
    for row in rows[:_LISTED]:
        sheet = f" of {row.sheet}" if row.sheet else ""
        _say(f"Row {row.row}{sheet}, {row.column}: {row.reason}", err=err)
    if len(rows) > _LISTED:
        _say(f"... and {len(rows) - _LISTED} more. --report lists them all.", err=err)


def _progress(verb: str) -> Progress:
    shown = 0

    def show(rows: int) -> None:
        nonlocal shown
        if rows - shown >= 10_000:
            shown = rows
            _say(f"{verb} {rows:,} rows...", err=True)

    return show


def _say(text: str, *, err: bool) -> None:
    typer.echo("".join(char if char.isprintable() else " " for char in text), err=err)
