"""What a conversion asks for and what it comes to, as the command and its process exchange them."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Job:
    """With no `spec`, list what is here. With no `out`, say only whether `spec` would convert."""

    spec: str | None = None
    out: str | None = None
    check: bool = False
    without: list[str] = field(default_factory=list)
    inputs: list[str] = field(default_factory=list)  # as typed: JSON, or a file's name
    answers: list[str] = field(default_factory=list)
    state: str | None = None


@dataclass
class Report:
    """`problems` are the first difference, the refusals, or the failure.

    "unverified" means that no run of the original reached its end, or that `problems` are beyond any run.
    """

    verdict: Literal["identical", "different", "unverified", "refused", "failed"]
    crewai: str = ""
    problems: list[str] = field(default_factory=list)
    written: list[str] = field(default_factory=list)
    runs: int = 0
    finished: int = 0
    requests: int = 0
    scenarios: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    intended: list[str] = field(default_factory=list)
    route: str = ""


@dataclass
class Found:
    """Something that the listing found. With no `problems`, nothing is known to stop it from converting."""

    spec: str
    kind: str
    file: str
    line: int
    problems: list[str] = field(default_factory=list)
    verdict: Literal["ready", "refused", "failed"] = "ready"
