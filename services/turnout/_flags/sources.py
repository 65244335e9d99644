"""Flag sources other than the environment. They are read in the background, so routing does no I/O."""

from __future__ import annotations

import io
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from dotenv.parser import parse_stream

from turnout._flags.values import FLAG_NAME
from turnout._runtime.log import Outage
from turnout._runtime.text import as_text
from turnout._runtime.threads import Repeater

POLL_SECONDS = 0.1
_SETTLE_SECONDS = 0.05


class FlagSource(Protocol):
    """Somewhere that flags are kept. `name` is how decisions and `turnout status` refer to it.

    It is read every 0.1 s, or every `poll_seconds` if it has that attribute.
    """

    name: str

    def read(self, flags: Sequence[str]) -> Mapping[str, str]:
        """The current values of those of `flags` that are set. Raise when they cannot be read."""


class FileContent(NamedTuple):
    """Each flag's value, every name that is set, and the numbers of the lines that set nothing."""

    values: Mapping[str, str]
    names: Sequence[str] = ()
    unreadable: Sequence[int] = ()


class FlagsFile:
    """A dotenv-style file."""

    name = "file"

    def __init__(self, path: Path) -> None:
        self._path = path.absolute()
        self._bytes: bytes | None = None
        self.content = FileContent({})
        self.on_change: Callable[[], None] = lambda: None

    def read(self, flags: Sequence[str]) -> Mapping[str, str]:
        saved = self._path.read_bytes()
        if saved == self._bytes:
            return self.content.values
        if self._bytes is not None:
            # An editor empties the file before it writes, and an empty file would lift a rollback.
            time.sleep(_SETTLE_SECONDS)
            if saved != self._path.read_bytes():
                return self.content.values
        self.content = _parse(as_text(saved))
        self._bytes = saved
        self.on_change()
        return self.content.values


def _parse(text: str) -> FileContent:
    values: dict[str, str] = {}
    names, unreadable = [], []
    for line in parse_stream(io.StringIO(text, newline=None)):
        written = line.original.string
        # The parser counts the blank lines above as part of this one.
        number = line.original.line + written.removesuffix(written.lstrip()).count("\n")
        name = (line.key or "").upper()
        if line.value is not None and FLAG_NAME.fullmatch(name):
            agrees = values.get(name, line.value) == line.value
            values[name] = line.value if agrees else f"set twice, again at line {number}"
        elif line.error or line.key is not None:
            # Skipping the line could drop a rollback, so a flag that it names gets an invalid value.
            visible = "".join(filter(str.isprintable, written if line.value is None else name))
            named = FLAG_NAME.findall(visible.upper())
            values.update(dict.fromkeys(named, f"unreadable line {number}"))
            if line.value is None and not named:
                unreadable.append(number)
            elif line.value and not named:
                names.append(visible)
    return FileContent(values, [*(flag for flag in values if values[flag]), *names], unreadable)


class PolledSource:
    """The last good values of a source. `values` is None until it has answered once."""

    def __init__(self, source: FlagSource, flags: Sequence[str]) -> None:
        self.name = source.name
        self.values: Mapping[str, str] | None = None
        self._source = source
        self._flags = flags
        self._outage = Outage("flags.source", source=self.name)
        self.refresh()
        seconds = getattr(source, "poll_seconds", POLL_SECONDS)
        self._repeater = Repeater(self.refresh, seconds, f"turnout-flags-{self.name}")

    def refresh(self) -> None:
        try:
            self.values = {flag: str(value) for flag, value in self._source.read(self._flags).items()}
        except Exception as error:  # noqa: BLE001 - a source never costs a reply
            self._outage.failed(error)
        else:
            self._outage.recovered()

    def close(self) -> None:
        self._repeater.stop()
