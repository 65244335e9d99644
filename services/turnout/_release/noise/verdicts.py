"""A judge's verdicts on sampled runs. Each is asked for once, and kept with its run."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from turnout._release.config import JudgeSettings
from turnout._release.judging import NO_JUDGE, Judge, JudgeUnavailable, open_judge
from turnout._store.samples import Pair, SampledRun, save_verdicts
from turnout._store.store import Store


@dataclass(frozen=True)
class Verdicts:
    """With no `judge`, `trusts_stored` takes the verdicts that a command left, whichever judge gave them."""

    judge: Judge | None
    save: Callable[[SampledRun], None] = lambda _: None
    trusts_stored: bool = False

    @classmethod
    def asking(cls, store: Store, settings: JudgeSettings) -> Verdicts:
        return cls(open_judge(settings), partial(save_verdicts, store))

    @property
    def by(self) -> str:
        return f'the judge "{self.judge.name}"' if self.judge else "the judge"

    def differs(self, run: SampledRun, pairs: Sequence[Pair]) -> bool:
        """Whether any of these pairs of the run says something else. Raises `JudgeUnavailable`."""
        if self.judge is None:
            if pairs and not self.trusts_stored:
                raise JudgeUnavailable(NO_JUDGE)
            if any(pair.same is None for pair in pairs):
                raise JudgeUnavailable(
                    "this page asks no judge. Run `turnout gate`, which keeps its verdicts."
                )
        elif new := [pair for pair in pairs if pair.judge != self.judge.name]:
            for pair in new:
                pair.same, pair.judge = self.judge.same_meaning(pair.legacy, pair.other), self.judge.name
            self.save(run)
        return not all(pair.same for pair in pairs)


STORED = Verdicts(None, trusts_stored=True)
