"""What every command shares: its common options, its output and its exit status."""

import json
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from enum import IntEnum
from pathlib import Path
from typing import Annotated, TextIO

import typer
from rich.console import Console
from rich.table import Table
from rich.text import Text

from turnout._errors import ConfigError, KeyTooLong, StoreUnavailable

DEFAULT_CONFIG = Path("turnout.toml")
ConfigOption = Annotated[Path, typer.Option("--config", metavar="FILE", help="The project's turnout.toml.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON document and nothing else.")]

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_UNBOUNDED_WIDTH = 1000


class Status(IntEnum):
    """Exit statuses other than success."""

    FAIL = 1
    USAGE = 2
    HOLD = 3


class Output:
    """Writes text as it is: never as Rich markup, and never as terminal control codes."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        # A log or a pipe has no width, and wrapping there only defeats grep.
        self._console = Console(file=stream, width=None if stream.isatty() else _UNBOUNDED_WIDTH)

    def line(self, text: str = "", style: str = "") -> None:
        self._console.print(_literal(text, style), soft_wrap=True)

    def table(self, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        table = Table(box=None, pad_edge=False)
        for heading in headings:
            table.add_column(heading, overflow="fold")
        for row in rows:
            table.add_row(*(_literal("-" if cell is None else str(cell)) for cell in row))
        self._console.print(table)

    def json(self, document: object) -> None:
        print(json.dumps(document, indent=2), file=self._stream)


def _literal(text: str, style: str = "") -> Text:
    return Text(_CONTROL.sub(lambda found: ascii(found[0])[1:-1], text), style)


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
