"""`turnout diffs`."""

import json
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from turnout._cli.output import JsonOption, reporting
from turnout._cli.store_options import DispatcherOption, StoreOption, open_store
from turnout._core.errors import ConfigError
from turnout._parity.difference import MISSING
from turnout._release.output import Output

if TYPE_CHECKING:
    from turnout._store.differences import Differences, Export
    from turnout._store.store import Store

_EXAMPLE_CHARACTERS = 300


def diffs(
    state: Annotated[str | None, typer.Argument(help="Only this state.")] = None,
    export: Annotated[Path | None, typer.Option(metavar="DIR", help="Write golden cases here.")] = None,
    limit: Annotated[int, typer.Option(min=1, max=1000, help="The most cases to export.")] = 20,
    store: StoreOption = None,
    dispatcher: DispatcherOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show where shadow runs differed from legacy, or export those turns as golden cases."""
    with reporting(as_json) as out, closing(open_store(store)) as opened:
        from turnout._store.differences import Export, export_cases, find_differences

        _require_known(opened, state, dispatcher)
        report = (
            find_differences(opened, state, dispatcher)
            if export is None
            else export_cases(opened, export, limit=limit, state=state, dispatcher=dispatcher)
        )
        if as_json:
            out.json(asdict(report))
        elif isinstance(report, Export):
            _print_export(out, report)
        else:
            _print_differences(out, report)


def _require_known(store: "Store", state: str | None, dispatcher: str | None) -> None:
    """A mistyped state or dispatcher must not read as one with no differences."""
    from turnout._release.positions import known_routes
    from turnout._release.schema import suggest

    known = known_routes(store, dispatcher)
    if known and state is not None and state.upper() not in map(str.upper, known):
        raise ConfigError(f'No worker has reported a route for "{state}". {suggest(state, known)}')


def _print_differences(out: Output, report: "Differences") -> None:
    if not report.groups:
        out.line("No differences are on record. `turnout status` shows how many turns were shadowed.")
    several = len({group.dispatcher for group in report.groups}) > 1
    for group in report.groups:
        out.line(
            f"{f'{group.dispatcher} ' if several else ''}{group.state} {group.path}"
            f"{' (ignored)' if group.ignored else ''}  turns: {group.count}  "
            f"conversations: {group.conversations}  last: {group.last_seen}",
            "yellow" if group.ignored else "bold red",
        )
        for example in group.examples:
            out.line(f"  legacy  {_short(example.legacy)}")
            out.line(f"  graph   {_short(example.graph)}")
            out.line()
    if report.truncated:
        out.line(f"Only the newest {report.turns:,} turns that differed were read.", "yellow")


def _short(value: object) -> str:
    if value == MISSING:
        return "(no such key or item)"
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _EXAMPLE_CHARACTERS else f"{text[:_EXAMPLE_CHARACTERS]}… (--json has it all)"


def _print_export(out: Output, report: "Export") -> None:
    for path in report.written:
        out.line(path)
    out.line(f"{len(report.written)} written, {report.already_there} already there.")
    if report.left_out:
        out.line(f"Turns left out: {report.left_out}. Raise --limit for more.")
    if report.written:
        out.line("Read them before you commit them: free text can hold what masking does not know.", "yellow")
