"""`turnout diffs`."""

import sys
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from turnout._cli.output import DEFAULT_CONFIG, ConfigOption, JsonOption, reporting
from turnout._cli.store_options import DispatcherOption, StoreOption, find_store
from turnout._core.errors import ConfigError
from turnout._release.contrast import MASKED_ALIKE, contrast
from turnout._release.output import Output

if TYPE_CHECKING:
    from turnout._release.noise.report import StateSample
    from turnout._store.declines import Declined
    from turnout._store.differences import Differences, Example, Export
    from turnout._store.store import Store

_EXAMPLE_CHARACTERS = 600
_PARTINGS = 5


def diffs(
    state: Annotated[str | None, typer.Argument(help="Only this state.")] = None,
    export: Annotated[Path | None, typer.Option(metavar="DIR", help="Write golden cases here.")] = None,
    limit: Annotated[int, typer.Option(min=1, max=1000, help="The most cases to export.")] = 20,
    judge: Annotated[
        int, typer.Option(min=0, metavar="N", help="Judge this many reworded runs of each state.")
    ] = 100,
    config: ConfigOption = DEFAULT_CONFIG,
    store: StoreOption = None,
    dispatcher: DispatcherOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show where shadow runs differed from legacy and why graphs declined, or export golden cases."""
    with reporting(as_json) as out, closing(find_store(store, config)) as opened:
        from turnout._store.declines import list_declines
        from turnout._store.differences import export_cases, find_differences

        _require_known(opened, state, dispatcher)
        if export is not None:
            exported = export_cases(opened, export, limit=limit, state=state, dispatcher=dispatcher)
            if as_json:
                out.json(asdict(exported))
            else:
                _print_export(out, exported)
            return
        report = find_differences(opened, state, dispatcher)
        samples = _judged_samples(opened, state, dispatcher, config, judge)
        declines = list_declines(opened, state, dispatcher)
        if as_json:
            out.json(
                {
                    **asdict(report),
                    "samples": list(map(asdict, samples)),
                    "declines": list(map(asdict, declines)),
                }
            )
        else:
            _print_differences(out, report, reworded=any(each.wording.reworded.count for each in samples))
            for sample in (each for each in samples if each.is_telling):
                _print_sample(out, sample, several=len({each.dispatcher for each in samples}) > 1)
            _print_declines(out, declines)


def _judged_samples(
    store: "Store", state: str | None, dispatcher: str | None, config: Path, count: int
) -> "list[StateSample]":
    from turnout._release.config import JudgeSettings, load_config
    from turnout._release.noise.report import read_samples
    from turnout._release.noise.verdicts import Verdicts

    settings = JudgeSettings()
    if config != DEFAULT_CONFIG or config.exists():
        try:
            settings = load_config(config).settings.judge
        except ConfigError as error:  # the differences are in the store, and need no project
            Output(sys.stderr).line(f"note: nothing is judged. {error}", "yellow")
            return read_samples(store, state, dispatcher)
    return read_samples(store, state, dispatcher, verdicts=Verdicts.asking(store, settings), to_judge=count)


def _require_known(store: "Store", state: str | None, dispatcher: str | None) -> None:
    """A mistyped state or dispatcher must not read as one with no differences."""
    from turnout._release.positions import known_routes
    from turnout._release.schema import suggest

    known = known_routes(store, dispatcher)
    if known and state is not None and state.upper() not in map(str.upper, known):
        raise ConfigError(f'No worker has reported a route for "{state}". {suggest(state, known)}')


def _print_differences(out: Output, report: "Differences", *, reworded: bool) -> None:
    if not report.groups:
        but = " but those of wording, below" if reworded else ""
        out.line(f"No differences are on record{but}. `turnout status` shows how many turns were shadowed.")
    several = len({group.dispatcher for group in report.groups}) > 1
    for group in report.groups:
        out.line(
            f"{f'{group.dispatcher} ' if several else ''}{group.state} {group.path}"
            f"{' (ignored)' if group.ignored else ''}  turns: {group.count}  "
            f"conversations: {group.conversations}  last: {group.last_seen}",
            "yellow" if group.ignored else "bold red",
        )
        for example in group.examples:
            _print_example(out, example)
    if report.truncated:
        out.line(f"Only the newest {report.turns:,} turns that differed were read.", "yellow")


def _print_sample(out: Output, sample: "StateSample", *, several: bool) -> None:
    name = f"{sample.dispatcher} {sample.state}" if several else sample.state
    wording, rows = sample.wording, sample.rows
    if rows:
        out.line(f"{name}: {sample.sampled} sampled of the latest {sample.runs} shadow runs", "bold")
        out.table(["Differs in", "Legacy against graph", "Legacy against legacy"], rows)
    if sample.baseline_unfinished:
        told = f"{sample.baseline_unfinished} of {sample.baseline_plays} baseline plays are left out"
        out.line(f"{told}: they crashed, or met a write that `turnout effects --unmarked` lists.", "yellow")
    if wording.unjudged:
        why = sample.not_judged or "raise --judge to judge more."
        out.line(f"The wording of {wording.unjudged} run(s) is unjudged, which is no match: {why}", "yellow")
    if rows:
        out.line()
    if wording.examples:
        kind = "unjudged" if wording.wholly_unjudged else "judged to say something else"
        out.line(f"{name} wording, {kind}", "bold red")
        for example in wording.examples:
            _print_example(out, example)
    for parting in sample.requests[:_PARTINGS]:
        out.line(f"{name} model requests first part at {parting.path}  turns: {parting.runs}", "bold")
        _print_example(out, parting.example)


def _print_declines(out: Output, declines: "list[Declined]") -> None:
    several = len({each.dispatcher for each in declines}) > 1
    for each in declines:
        name = f"{each.dispatcher} {each.state}" if several else each.state
        out.line(f"{name} declined  sampled turns: {each.sampled}  last: {each.last_seen}", "bold")
        out.line(f"  {each.why}")


def _print_example(out: Output, example: "Example") -> None:
    both = contrast(example.legacy, example.graph)
    for engine, pieces in (("legacy", both.legacy), ("graph", both.graph)):
        text = "".join(piece.text for piece in pieces)
        out.line(f"  {engine:<7} {_short(text)}")
    if both.looks_alike:
        out.line(f"  {MASKED_ALIKE}")
    elif both.changes_are_easy_to_miss:
        changes = (
            f"{old.strip() or '(nothing)'} → {new.strip() or '(nothing)'}" for old, new in both.changes
        )
        out.line(f"  changed {_short('  |  '.join(changes))}", "bold yellow")
    out.line()


def _short(text: str) -> str:
    return text if len(text) <= _EXAMPLE_CHARACTERS else f"{text[:_EXAMPLE_CHARACTERS]}… (--json has it all)"


def _print_export(out: Output, report: "Export") -> None:
    for path in report.written:
        out.line(path)
    out.line(f"{len(report.written)} written, {report.already_there} already there.")
    if report.left_out:
        out.line(f"Turns left out: {report.left_out}. Raise --limit for more.")
    if report.written:
        out.line("Read them before you commit them: free text can hold what masking does not know.", "yellow")
