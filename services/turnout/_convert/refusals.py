"""What cannot be converted, by name, file and line."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True, order=True)
class Refusal:
    """`feature` is the name that the user wrote, and `advice` says why it stops here and what to do."""

    feature: str
    file: str | None
    line: int | None
    advice: str

    def __str__(self) -> str:
        place = "".join(f"{part}:" for part in (self.file, self.line) if part)
        return f"{place} {self.feature}: {self.advice}".lstrip()


class Refused(Exception):
    """Nothing is written, for each of these reasons."""

    def __init__(self, *refusals: Refusal) -> None:
        self.refusals = tuple(dict.fromkeys(refusals))
        super().__init__("\n".join(map(str, self.refusals)))


class Failed(Exception):
    """The source or the package could not even be tried. The message gives place, cause and next step."""
