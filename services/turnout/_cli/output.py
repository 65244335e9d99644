"""What every command shares: its common options, its output and its exit status."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from enum import IntEnum
from pathlib import Path
from typing import Annotated

import typer

from turnout._core.errors import ConfigError, KeyTooLong, StoreUnavailable
from turnout._release.output import Output

DEFAULT_CONFIG = Path("turnout.toml")
ConfigOption = Annotated[Path, typer.Option("--config", metavar="FILE", help="The project's turnout.toml.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON document and nothing else.")]


class Status(IntEnum):
    """Exit statuses other than success."""

    FAIL = 1
    USAGE = 2
    HOLD = 3


@contextmanager
def reporting(as_json: bool = False) -> Iterator[Output]:
    """Run a command's body: what the app prints goes to stderr, and a known error is a plain message."""
    output = Output(sys.stdout)
    try:
        with redirect_stdout(sys.stderr):
            yield output
    except (ConfigError, KeyTooLong, StoreUnavailable) as error:
        Output(sys.stderr).line(f"error: {error}", "red")
        if as_json:
            output.json({"error": str(error)})
        raise typer.Exit(Status.FAIL if isinstance(error, StoreUnavailable) else Status.USAGE) from None
