"""Scores a turn as a deepeval test case. Import this only once deepeval's telemetry is off."""

from abc import abstractmethod
from collections.abc import Iterable
from typing import Any

from deepeval.metrics import BaseMetric
from deepeval.test_case import LLMTestCase

from turnout._core.outcome import Outcome
from turnout._parity.compare import Comparison
from turnout._parity.difference import Difference
from turnout._release.config import JudgeSettings
from turnout._release.golden.cases import Expect, Step
from turnout._release.golden.expectations import unmet
from turnout._release.golden.judge import judge_turn
from turnout._release.golden.meaning import as_mismatch, judge_wording
from turnout._release.golden.report import Check, FailedCheck, Mismatch
from turnout._release.judging import Judge


class TurnTestCase(LLMTestCase):
    """A turn with its whole outcome, and how that differs from legacy's."""

    outcome: Any
    differences: Any


class _DeterministicMetric(BaseMetric):  # type: ignore[no-untyped-call]
    """Scores 1 when it finds no mismatch, else 0, and needs no model."""

    check: Check
    finding: FailedCheck
    threshold = 1.0
    async_mode = False

    @abstractmethod
    def mismatches(self, turn: TurnTestCase) -> Iterable[Mismatch]: ...

    def measure(self, test_case: LLMTestCase, *args: Any, **kwargs: Any) -> float:
        assert isinstance(test_case, TurnTestCase)
        self.finding = FailedCheck(self.check, tuple(self.mismatches(test_case)))
        self.success = not self.finding.mismatches
        self.score = float(self.success)
        self.reason = self.finding.describe()
        return self.score

    async def a_measure(self, test_case: LLMTestCase, *args: Any, **kwargs: Any) -> float:
        return self.measure(test_case)

    def is_successful(self) -> bool:
        return bool(self.success)


class ExpectationsMetric(_DeterministicMetric):  # type: ignore[no-untyped-call]
    """The outcome meets the turn's `expect`."""

    check = "expectations"

    def __init__(self, expect: Expect) -> None:
        self.expect = expect

    def mismatches(self, turn: TurnTestCase) -> Iterable[Mismatch]:
        return unmet(self.expect, turn.outcome)


class ParityMetric(_DeterministicMetric):  # type: ignore[no-untyped-call]
    """The outcome differs from legacy's only where the route allows."""

    check = "parity"

    def mismatches(self, turn: TurnTestCase) -> Iterable[Mismatch]:
        differences: Iterable[Difference] = turn.differences
        return (as_mismatch(each) for each in differences if not each.ignored)


def score_turn(
    step: Step, outcome: Outcome, comparison: Comparison, settings: JudgeSettings, judge: Judge | None
) -> list[FailedCheck]:
    """The checks that the turn fails. A judge, which costs money, sees only a turn that passes the rest."""
    test_case = TurnTestCase(
        input=_as_text(step.user),
        actual_output=_as_text(outcome.message),
        outcome=outcome,
        differences=comparison.differences,
    )
    metrics = [ExpectationsMetric(step.expect), ParityMetric()]
    for metric in metrics:
        metric.measure(test_case)
    findings = [metric.finding for metric in metrics if not metric.is_successful()]
    findings = findings or judge_wording(comparison.reworded, judge)
    criteria = step.expect.judge
    if not findings and criteria and (objection := judge_turn(test_case, criteria, settings)):
        findings.append(FailedCheck("judge", reason=objection))
    return findings


def _as_text(message: str) -> str:
    # deepeval takes "[DEEPEVAL:IMAGE:...]" for a file to load, and its judge refuses an empty reply.
    return message.replace("[DEEPEVAL:", "[DEEPEVAL :") or "(an empty message)"
