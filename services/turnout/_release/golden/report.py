"""What a golden run found, as values, as text and as JSON."""

from collections import Counter
from dataclasses import asdict, dataclass
from textwrap import indent
from typing import Any, Literal

Edge = tuple[str, str]
Check = Literal["expectations", "parity", "judge", "error", "calls", "meaning", "recording"]


@dataclass(frozen=True)
class Mismatch:
    """One field that is not as it should be. In a parity check, `expected` is what legacy gave."""

    path: str
    expected: str
    actual: str


@dataclass(frozen=True)
class FailedCheck:
    """One check that one turn failed, with its mismatches or a reason in words."""

    check: Check
    mismatches: tuple[Mismatch, ...] = ()
    reason: str = ""

    def describe(self) -> str:
        label = {"parity": "legacy", "meaning": "legacy", "recording": "recorded"}.get(self.check, "expected")
        lines = [f"{self.check}: {self.reason}"] if self.reason else []
        for item in self.mismatches:
            lines += [
                f"{self.check}: {item.path}",
                f"  - {label:8} {item.expected}",
                f"  + got      {item.actual}",
            ]
        return "\n".join(lines)


@dataclass(frozen=True)
class Failure:
    """The turn at which a play stopped."""

    play: str
    turn: int
    state: str
    engine: str
    user: str
    findings: tuple[FailedCheck, ...]

    @property
    def heading(self) -> str:
        return f'play "{self.play}", turn {self.turn}, {self.state} on {self.engine}, user: {self.user!r}'

    def describe(self) -> str:
        return "\n".join([self.heading, *(indent(finding.describe(), "  ") for finding in self.findings)])


@dataclass(frozen=True)
class CaseResult:
    """One conversation over all of its plays. `ignored` lists the paths that differed and were excused.

    Under `--repeat`, a case that passed may have `runs_failed`.
    """

    name: str
    category: str
    state: str
    file: str
    line: int
    plays: tuple[str, ...]
    turns_scored: int
    seconds: float
    failures: tuple[Failure, ...]
    ignored: tuple[str, ...]
    runs: int = 1
    runs_failed: int = 0

    @property
    def passed(self) -> bool:
        return not self.failures

    def describe(self) -> str:
        """The case's place, and the diff of each failure."""
        tally = f", in {self.runs_failed} of {self.runs} runs" if self.runs > 1 else ""
        lines = [f"{self.name} ({self.file}:{self.line}){tally}"]
        shown: dict[tuple[int, tuple[FailedCheck, ...]], Failure] = {}
        for failure in self.failures:
            first = shown.setdefault((failure.turn, failure.findings), failure)
            same = f'{failure.heading}\n  the same as in play "{first.play}"'
            lines.append(indent(failure.describe() if first is failure else same, "  "))
        return "\n".join(lines)


@dataclass(frozen=True)
class Coverage:
    """How much of one routed state's graph the run went through."""

    state: str
    turns: int
    edges_taken: tuple[Edge, ...]
    edges_missed: tuple[Edge, ...]


@dataclass(frozen=True)
class Report:
    """A whole run. It has passed only if it has cases and all of them passed."""

    cases: tuple[CaseResult, ...]
    coverage: tuple[Coverage, ...]
    reads: Literal["live", "recorded", "replayed"] = "live"

    @property
    def passed(self) -> bool:
        return bool(self.cases) and not self.failed

    @property
    def failed(self) -> list[CaseResult]:
        return [case for case in self.cases if not case.passed]

    @property
    def categories(self) -> dict[str, dict[str, int]]:
        counts = Counter((case.category, case.passed) for case in self.cases)
        return {
            name: {"passed": counts[name, True], "failed": counts[name, False]} for name, _ in sorted(counts)
        }

    def to_dict(self) -> dict[str, Any]:
        return {
            "passed": self.passed,
            "total": len(self.cases),
            "failed": len(self.failed),
            "reads": self.reads,
            "categories": self.categories,
            "coverage": [asdict(state) for state in self.coverage],
            "cases": [{"passed": case.passed, **asdict(case)} for case in self.cases],
        }
