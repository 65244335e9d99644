"""Flag sources other than the environment. They are read in the background, so routing does no I/O."""

from __future__ import annotations

import io
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Protocol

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


class FlagsFile:
    """A dotenv-style file."""

    name = "file"

    def __init__(self, path: Path) -> None:
        self._path = path.absolute()
        self._content: bytes | None = None
        self._values: dict[str, str] = {}

    def read(self, flags: Sequence[str]) -> Mapping[str, str]:
        content = self._path.read_bytes()
        if content == self._content:
            return self._values
        if self._content is not None:
            # An editor empties the file before it writes, and an empty file would lift a rollback.
            time.sleep(_SETTLE_SECONDS)
            if content != self._path.read_bytes():
                return self._values
        self._values = self._parse(as_text(content))
        self._content = content
        return self._values

    @staticmethod
    def _parse(text: str) -> dict[str, str]:
        values: dict[str, str] = {}
        for line in parse_stream(io.StringIO(text)):
            if line.key is not None and line.value is not None and FLAG_NAME.fullmatch(line.key.upper()):
                flag = line.key.upper()
                agrees = values.get(flag, line.value) == line.value
                values[flag] = line.value if agrees else f"set twice, again at line {line.original.line}"
            elif line.error or line.key is not None:
                # Skipping the line could drop a rollback, so a flag that it names gets an invalid value.
                named = (line.key if line.value is not None else None) or line.original.string
                visible = "".join(filter(str.isprintable, named))
                for flag in FLAG_NAME.findall(visible.upper()):
                    values[flag] = f"unreadable line {line.original.line}"
        return values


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
