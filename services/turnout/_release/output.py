"""Where a report is written."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import TextIO

from rich.console import Console
from rich.table import Table
from rich.text import Text

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_UNBOUNDED_WIDTH = 1000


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
