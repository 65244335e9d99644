"""One line of a release decision, and the checks that `gate` and `promote` share."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from turnout._core.errors import ConfigError
from turnout._release.config import Config
from turnout._release.golden.report import Report

Result = Literal["pass", "hold", "fail"]


@dataclass(frozen=True)
class Check:
    """`subject` is the state or file that it is about. A hold means that there is not enough evidence yet."""

    name: str
    subject: str | None
    result: Result
    evidence: str


def overall(checks: Iterable[Check]) -> Result:
    """A fail outranks a hold."""
    order: tuple[Result, ...] = ("pass", "hold", "fail")
    return max((check.result for check in checks), key=order.index, default="pass")


def play_golden(config: Config) -> Report | ConfigError:
    """The suite as it is now, or why it cannot run."""
    from turnout._release.golden.suite import run_suite

    try:
        return run_suite(config)
    except ConfigError as error:
        return error


def golden_checks(report: Report | ConfigError, states: Iterable[str]) -> Iterator[Check]:
    if isinstance(report, ConfigError):
        yield Check("golden suite", None, "fail", f"it cannot run: {report}")
        return
    red = [case.name for case in report.failed]
    told = f"{len(report.cases) - len(red)} of {len(report.cases)} conversations pass"
    first = f'; the first that fails is "{red[0]}"' if red else ""
    yield Check("golden suite", None, "pass" if report.passed else "fail", told + first)
    covered = {coverage.state: coverage for coverage in report.coverage}
    for state in states:
        of = covered[state]
        edges = f"{len(of.edges_taken)} of {len(of.edges_taken) + len(of.edges_missed)} edges"
        none = "no case reaches its graph" + (
            ", perhaps as it fails first. Run `turnout golden`" if red else ""
        )
        told = f"{of.turns} turns on its graph, over {edges}" if of.turns else none
        yield Check("golden coverage", state, "pass" if of.turns else "fail", told)
