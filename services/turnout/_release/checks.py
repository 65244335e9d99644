"""One line of a release decision, and the checks that `gate` and `promote` share."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from turnout._core.errors import ConfigError
from turnout._release.config import Config
from turnout._release.golden.report import Report

Result = Literal["pass", "hold", "fail"]


@dataclass(frozen=True)
class Check:
    """`subject` is the state or file that it is about. A hold means that there is not enough evidence yet.

    `next_step` tells the operator what to do. Every hold and every fail has one, and a pass has None.
    """

    name: str
    subject: str | None
    result: Result
    evidence: str
    next_step: str | None

    def __post_init__(self) -> None:
        if (self.result == "pass") == bool(self.next_step):
            raise ValueError(f'Check "{self.name}": give a next step for a hold or a fail, and for no pass.')


def passed(name: str, subject: str | None, evidence: str) -> Check:
    return Check(name, subject, "pass", evidence, None)


def held(name: str, subject: str | None, evidence: str, next_step: str) -> Check:
    return Check(name, subject, "hold", evidence, next_step)


def failed(name: str, subject: str | None, evidence: str, next_step: str) -> Check:
    return Check(name, subject, "fail", evidence, next_step)


def moment(at: float) -> str:
    """A Unix time, as a next step gives it."""
    return f"{datetime.fromtimestamp(at, UTC):%Y-%m-%d %H:%M} UTC"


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


def unplayed_golden_checks(config: Config) -> Iterator[Check]:
    """What is wrong with the suite that shows without playing it, such as that there is none."""
    from turnout._release.golden.cases import load_cases

    try:
        load_cases(config)
    except ConfigError as error:
        yield from golden_checks(error, [])


def golden_checks(report: Report | ConfigError, states: Iterable[str]) -> Iterator[Check]:
    if isinstance(report, ConfigError):
        then = "Put that right, and run `turnout golden` until it passes. Every gate and promotion needs it."
        yield failed("golden suite", None, f"it cannot run: {report}", then)
        return
    told = f"{len(report.cases) - len(report.failed)} of {len(report.cases)} conversations pass"
    if report.passed:
        yield passed("golden suite", None, told)
    else:
        told += "".join(f'; the first that fails is "{case.name}"' for case in report.failed[:1])
        then = "Run `turnout golden` to see what differs, and fix the graph or the case."
        yield failed("golden suite", None, told, then)
    covered = {coverage.state: coverage for coverage in report.coverage}
    for state in states:
        if (of := covered[state]).turns:
            edges = f"{len(of.edges_taken)} of its {len(of.edges_taken) + len(of.edges_missed)} edges"
            yield passed("golden coverage", state, f"{of.turns} turns ran on its graph, and took {edges}")
        else:
            then = f"Add a golden case with `state: {state}`."
            if report.failed:
                then = f"Fix the failing cases, which may stop before {state}. If none goes there, add one."
            yield failed("golden coverage", state, "no golden case reaches its graph", then)
