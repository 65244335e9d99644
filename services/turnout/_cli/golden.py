"""`turnout golden`."""

from pathlib import Path
from typing import Annotated

import typer

from turnout._cli.output import DEFAULT_CONFIG, ConfigOption, JsonOption, Status, reporting
from turnout._release.golden.junit import write_junit
from turnout._release.golden.report import Coverage, Report
from turnout._release.output import Output

_DIFF_STYLES = {"- ": "green", "+ ": "red"}
_READS = {
    "recorded": "What the passing cases read, if anything, is now in recordings/ beside them.",
    "replayed": "Models and other reads were replayed from recordings/.",
}


def golden(
    config: ConfigOption = DEFAULT_CONFIG,
    category: Annotated[list[str] | None, typer.Option(help="Only this category. Repeatable.")] = None,
    state: Annotated[list[str] | None, typer.Option(help="Only cases that start here. Repeatable.")] = None,
    name: Annotated[list[str] | None, typer.Option(help="Only names that contain this. Repeatable.")] = None,
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write JUnit XML.")] = None,
    record: Annotated[
        bool, typer.Option("--record", help="Ask the real model, and keep its answers for later runs.")
    ] = False,
    repeat: Annotated[
        int | None, typer.Option(metavar="N", help="Play each case N times on the live model.")
    ] = None,
    pass_rate: Annotated[
        float | None, typer.Option(metavar="R", help="The share of a case's N runs that must pass.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Play the golden conversations on both engines, and fail on any difference."""
    with reporting(as_json) as out:
        from turnout._release.config import load_config
        from turnout._release.golden.modes import Mode
        from turnout._release.golden.suite import run_suite

        mode = Mode(record, repeat, pass_rate)
        report = run_suite(
            load_config(config), categories=category or (), states=state or (), names=name or (), mode=mode
        )
        if junit is not None:
            write_junit(report, junit)
        if as_json:
            out.json(report.to_dict())
        else:
            _print_failures(out, report)
            _print_summary(out, report)
    if not report.passed:
        raise typer.Exit(Status.FAIL)


def _print_failures(out: Output, report: Report) -> None:
    for case in report.failed:
        heading, *details = case.describe().split("\n")
        out.line(f"FAILED {heading}", "bold red")
        for line in details:
            out.line(line, _DIFF_STYLES.get(line.lstrip()[:2], ""))
        out.line()


def _print_summary(out: Output, report: Report) -> None:
    out.table(
        ["Category", "Passed", "Failed"],
        ([name, count["passed"], count["failed"]] for name, count in report.categories.items()),
    )
    out.line()
    out.table(["State", "Graph turns", "Edges", "Not covered"], map(_coverage_row, report.coverage))
    out.line()
    if ignored := sorted({path for case in report.cases for path in case.ignored}):
        out.line(f"Ignored differences: {', '.join(ignored)}", "yellow")
    if legacy_only := sum(case.passed and case.plays == ("legacy",) for case in report.cases):
        out.line(f"Cases that reach no routed state, and so test only legacy: {legacy_only}", "yellow")
    for case in report.cases:
        if case.passed and case.runs_failed:
            out.line(
                f"Passed in only {case.runs - case.runs_failed} of {case.runs} runs: {case.name}", "yellow"
            )
    if report.reads in _READS:
        out.line(_READS[report.reads])
    failed, turns = len(report.failed), sum(case.turns_scored for case in report.cases)
    out.line(
        f"{len(report.cases) - failed} passed, {failed} failed ({turns} turns scored)",
        "bold green" if report.passed else "bold red",
    )


def _coverage_row(coverage: Coverage) -> list[object]:
    taken = len(coverage.edges_taken)
    missed = ", ".join(f"{source} -> {target}" for source, target in coverage.edges_missed)
    return [
        coverage.state,
        coverage.turns,
        f"{taken}/{taken + len(coverage.edges_missed)}",
        (missed or None) if coverage.turns else "the whole graph",
    ]
