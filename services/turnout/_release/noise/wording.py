"""Whether the texts that a graph words otherwise still tell the customer the same thing."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from turnout._release.config import Thresholds
from turnout._release.judging import JudgeUnavailable
from turnout._release.noise.fields import MOSTLY, START_AGAIN, Finding, no_floor
from turnout._release.noise.rates import Excess, Rate
from turnout._release.noise.verdicts import Verdicts
from turnout._release.noise.window import Window
from turnout._store.samples import Pair, SampledRun

# A judge is slow or costs money, so it reads more of the sample only while the answer is open.
STEPS = (400, 800, 1600)
JUDGES_ERROR = 0.10
"""The share of true rewordings that a judge may fail, where no baseline has measured it."""

_READ_THEM = (
    "Read the replies in `turnout diffs`. If the judge is wrong about them, set a better one under [judge], "
    "or lower min_shadow_match."
)


@dataclass(frozen=True)
class Wording:
    """`failed_too` also judges the replies that failed their rule, for when those were put down to noise."""

    window: Window
    verdicts: Verdicts
    limits: Thresholds
    failed_too: bool = False

    def reworded(self, runs: Sequence[SampledRun]) -> Rate:
        return Rate(sum(bool(self._pairs(run)) for run in runs), len(runs))

    def weigh(self) -> Finding:
        graph, floor = self.window.graph, self.window.floor
        if not (reworded := self.reworded(graph)).count:
            return Finding("pass", f"none of {len(graph)} sampled runs passed with other words", None)
        try:
            for size in STEPS:
                finding = self._weigh(graph[:size], floor[:size])
                if finding.result != "hold" or size >= max(len(graph), len(floor)):
                    break
        except JudgeUnavailable as error:
            told = f"{reworded} sampled runs have other words than legacy's, and are not judged: {error}"
            return Finding("hold", told, "Put that right, and run this again.", unjudged=True)
        return finding

    def _weigh(self, graph: Sequence[SampledRun], floor: Sequence[SampledRun]) -> Finding:
        wrong, strict = self._different(graph), 1 - self.limits.min_shadow_match
        told = f"by {self.verdicts.by}, {wrong} sampled runs say something else"
        if wrong.is_allowed(self.limits):
            return Finding("pass", f"{told} (at most {strict:.2%} may)", None)
        ours, own = self.reworded(graph).share, self.reworded(floor).share
        # A judge errs only on what it is asked, so a graph that rewords less than legacy gets less excuse.
        excess = Excess(wrong, self._different(floor), self.limits, min(ours / own, 1) if own else 1)
        against = f"by {self.verdicts.by}, runs that say something else: {excess}"
        if excess.result == "pass" and excess.floor.share > MOSTLY:
            why = "legacy mostly differs from itself, so this shows nothing"
            return Finding("hold", f"{against}; {why}", _READ_THEM)
        if floor and (excess.result == "pass" or own >= ours * MOSTLY):
            if excess.result == "hold":
                return Finding("hold", against, excess.next_step)
            return Finding(excess.result, against, START_AGAIN if excess.result == "fail" else None)
        if wrong.bounds[0] > JUDGES_ERROR * ours + strict + (excess.floor.bounds[1] if floor else 0):
            return Finding("fail", f"{told}, which is too many to be the judge's own mistakes", START_AGAIN)
        told += f" (at most {strict:.2%} may), which could be the judge's own mistakes"
        if not floor:
            return no_floor(self.window, told)
        return Finding(
            "hold", f"{told}; legacy seldom rewords itself, so those cannot be measured", _READ_THEM
        )

    def _different(self, runs: Sequence[SampledRun]) -> Rate:
        return Rate(sum(self.verdicts.differs(run, self._pairs(run)) for run in runs), len(runs))

    def _pairs(self, run: SampledRun) -> list[Pair]:
        return [pair for pair in run.pairs if pair.passed or self.failed_too]
