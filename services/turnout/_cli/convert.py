"""`turnout convert`."""

from __future__ import annotations

import sys
from dataclasses import asdict
from pathlib import Path, PurePath
from typing import Annotated

import typer

from turnout._cli.output import JsonOption, Status, reporting
from turnout._convert import process
from turnout._convert.given import read_inputs
from turnout._convert.refusals import Failed
from turnout._convert.report import Found, Job, Report
from turnout._core.errors import ConfigError
from turnout._release.output import Output


def convert(
    source: Annotated[
        str | None,
        typer.Argument(
            metavar="[MODULE:NAME]",
            help="A Crew, a @CrewBase class, a Flow class, or a function or Class.method that returns "
            "a crew or runs one. Without it, list what is here.",
        ),
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="FOLDER", help="The package to write.")] = None,
    check: Annotated[bool, typer.Option("--check", help="Write nothing; verify the package again.")] = False,
    without: Annotated[
        list[str] | None, typer.Option(metavar="FEATURE", help="Leave this out, such as memory.")
    ] = None,
    inputs: Annotated[
        list[str] | None, typer.Option(metavar="JSON|FILE", help="Inputs to verify on: an object, or a list.")
    ] = None,
    answer: Annotated[
        list[str] | None, typer.Option(metavar="TEXT", help="An answer of the model to verify on.")
    ] = None,
    state: Annotated[str | None, typer.Option(help="The state in the route that is printed.")] = None,
    timeout: Annotated[float, typer.Option(min=0.1, max=86_400, help="Seconds for all of it.")] = 300,
    as_json: JsonOption = False,
) -> None:
    """Write a crew as a LangGraph package, and verify it. Imports your code; calls no real model or tool."""
    with reporting(as_json) as output:
        if (out or check) and not (source and out):
            raise ConfigError("Name both ends: turnout convert shop.crew:build --out shop/support")
        job = Job(
            spec=source and _spec(source),
            out=str(out) if out else None,
            check=check,
            without=[name.strip() for each in without or () for name in each.split(",")],
            inputs=inputs or [],
            answers=answer or [],
            state=state,
        )
        read_inputs(job.inputs)  # a mistake shows before crewai is imported
        what = job.spec.partition(":")[0] if job.spec else "each module that holds a crew"
        Output(sys.stderr).line(f"Importing {what}. No real model or tool is called.", "dim")
        try:
            result = process.run(job, timeout)
        except Failed as failed:
            result = asdict(Report("failed", problems=str(failed).splitlines()))
        if as_json:
            output.json(result)
        elif "found" in result:
            _print_listing(output, [Found(**each) for each in result["found"]])
        else:
            _print_report(output, Report(**result), job)
    is_stopped = source and any(each["problems"] for each in result.get("found", ()))
    if is_stopped or result.get("verdict", "identical") != "identical":
        raise typer.Exit(Status.FAIL)


def _spec(source: str) -> str:
    """`shop/crew.py:build`, as a shell completes it, is `shop.crew:build`."""
    module, _, name = source.rpartition(":")
    if not (module and all(part.isidentifier() for part in name.split(".", 1))):
        raise ConfigError(f'"{source}" names no crew. Write MODULE:NAME; `turnout convert` lists them.')
    if module.endswith(".py"):
        module = ".".join(PurePath(module.replace("\\", "/")).with_suffix("").parts).removeprefix("src.")
    return f"{module}:{name}"


def _print_listing(output: Output, found: list[Found]) -> None:
    for each in found:
        verdict, style = ("stopped by:", "yellow") if each.problems else ("ready", "green")
        place = f" ({each.kind}, {each.file}:{each.line})" if each.file else ""
        output.line(f"{each.spec}{place}: {verdict}", style)
        for problem in each.problems:
            output.line(f"  {problem}")
    if ready := [each.spec for each in found if not each.problems]:
        output.line(f"\nNext: turnout convert {ready[0]} --out FOLDER")
    elif not found:
        output.line("No crew or flow was found below this folder.")


def _print_report(output: Output, report: Report, job: Job) -> None:
    if report.written:
        output.line(f"Wrote {len(report.written)} files to {job.out}.")
    headlines = {
        "identical": f"The graph is identical in {report.runs} runs against crewai {report.crewai}.",
        "different": f"The graph differs from the original, against crewai {report.crewai}.",
        "unverified": f"The graph could not be verified against crewai {report.crewai}.",
        "refused": "Refused. Nothing was written.",
        "failed": "Failed.",
    }
    output.line(headlines[report.verdict], "bold green" if report.verdict == "identical" else "bold red")
    for problem in report.problems:
        output.line(problem)
    if report.verdict == "identical":
        output.line(
            f"Compared {report.requests} requests on a scripted model: {', '.join(report.scenarios)}."
        )
        output.line("Tools, callbacks and effects were stand-ins, so their bodies have not been tried.")
        if failed := report.runs - report.finished:
            output.line(f"In {failed} of the runs, both sides failed after doing the same.")
    if report.verdict == "identical" and any("Not verified" in note for note in report.notes):
        output.line("Some of your code was reached by no run, so nothing vouches for it.", "bold yellow")
    for note in report.notes:
        output.line(f"note: {note}", "yellow")
    if report.verdict == "identical" and not job.check:
        if report.intended:
            output.line("\n".join(["\nIntended differences:", *(f"- {each}" for each in report.intended)]))
        output.line(f"\nAdd this route, and check where its inputs come from:\n\n{report.route}")
