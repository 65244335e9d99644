"""Has the texts that `compare="meaning"` let pass judged."""

from collections.abc import Iterable

from turnout._parity.difference import Difference, Rewording
from turnout._release.golden.expectations import show
from turnout._release.golden.report import FailedCheck, Mismatch
from turnout._release.judging import NO_JUDGE, Judge, JudgeUnavailable


def judge_wording(reworded: Iterable[Rewording], judge: Judge | None) -> list[FailedCheck]:
    """Wording that nobody could judge fails."""
    texts = [each for each in reworded if each.rule == "meaning"]
    if judge is None:
        reason = f"the wording differs, and {NO_JUDGE}"
    else:
        reason = f'the judge "{judge.name}" finds that these do not say the same.'
        try:
            texts = [each for each in texts if not judge.same_meaning(each.legacy, each.graph)]
        except JudgeUnavailable as error:
            reason = str(error)
    return [FailedCheck("meaning", tuple(map(as_mismatch, texts)), reason)] if texts else []


def as_mismatch(difference: Difference) -> Mismatch:
    return Mismatch(difference.path, show(difference.legacy), show(difference.graph))
