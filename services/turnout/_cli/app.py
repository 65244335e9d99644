"""Assembles the commands. Each imports what is slow to load only when it runs."""

import os
import sys
from collections.abc import Callable
from importlib.metadata import version
from typing import Annotated

import typer

from turnout._cli import (
    audit,
    console,
    convert,
    diffs,
    effects,
    flags,
    golden,
    init,
    release,
    retention,
    routing,
)

app = typer.Typer(
    help="Move a conversational backend from CrewAI to LangGraph, one state at a time.",
    no_args_is_help=True,
    add_completion=False,
    # Rich tracebacks can show local variables, and those hold customers' messages.
    pretty_exceptions_enable=False,
)
_COMMANDS: tuple[Callable[..., None], ...] = (
    *(init.init, convert.convert, routing.status, routing.explain, routing.graph, golden.golden),
    *(flags.set_, flags.unset, flags.rollback, flags.drill, flags.history),
    *(diffs.diffs, effects.effects, retention.prune, retention.forget),
    *(release.gate, release.promote, audit.audit, console.console),
)
for _command in _COMMANDS:
    app.command(_command.__name__.rstrip("_"))(_command)


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"turnout {version('turnout')}")
        raise typer.Exit


@app.callback()
def _options(
    _version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Declare the options that come before a command."""


def main() -> None:
    """Run the command line, with the real stdout reserved for the command's own report."""
    # An app can also print through a child process, a C library or an exit hook.
    with os.fdopen(os.dup(1), "w", encoding=sys.stdout.encoding, errors="backslashreplace") as report:
        os.dup2(2, 1)
        sys.stdout = report
        try:
            app(prog_name="turnout")
        finally:
            sys.stdout = sys.stderr
