"""What the sample says of each state, for `turnout diffs` and the console."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from turnout._release.judging import JudgeUnavailable
from turnout._release.noise.fields import count_fields
from turnout._release.noise.rates import Rate
from turnout._release.noise.verdicts import Verdicts
from turnout._release.noise.window import Record, Window
from turnout._store.differences import Example
from turnout._store.samples import SampledRun, last_sampled
from turnout._store.store import Store

_ENOUGH = 1_000
_EXAMPLES = 3


@dataclass(frozen=True)
class FieldNoise:
    """How often a field differs from legacy's answer. `baseline` is None if legacy was not played again."""

    path: str
    graph: Rate
    baseline: Rate | None


@dataclass(frozen=True)
class JudgedWording:
    """Of the sampled runs, those with other words: how many are `unjudged`, and how many `different`.

    The `examples` were judged different or, while nothing is judged, are any.
    """

    reworded: Rate
    unjudged: int
    different: Rate
    examples: tuple[Example, ...]

    @property
    def wholly_unjudged(self) -> bool:
        return self.unjudged > 0 and not self.different.of


@dataclass(frozen=True)
class Parting:
    """A place at which the graph's first new model request parts from legacy's."""

    path: str
    runs: int
    example: Example


@dataclass(frozen=True)
class StateSample:
    """`sampled` of the latest `runs`. `not_judged` says why a judge that was wanted gave no verdict."""

    dispatcher: str
    state: str
    runs: int
    sampled: int
    baseline_plays: int
    baseline_unfinished: int
    fields: tuple[FieldNoise, ...]
    wording: JudgedWording
    baseline_wording: JudgedWording | None
    not_judged: str | None
    requests: tuple[Parting, ...]

    @property
    def is_telling(self) -> bool:
        """Whether it adds anything to the differences themselves."""
        return bool(self.baseline_plays or self.wording.reworded.count or self.requests)

    @property
    def rows(self) -> list[tuple[str, Rate | None, Rate | None]]:
        """What differs, with its rate in the graph's runs and in legacy's own. None was not measured."""
        rows: list[tuple[str, Rate | None, Rate | None]] = [
            (field.path, field.graph, field.baseline) for field in self.fields
        ]
        ours, own = self.wording, self.baseline_wording
        if ours.reworded.count or (own and own.reworded.count):
            rows.append(("wording alone", ours.reworded, own.reworded if own else None))
            judged = [each.different if each and each.different.of else None for each in (ours, own)]
            rows.append(("meaning, of the wording that was judged", judged[0], judged[1]))
        return rows


def read_samples(
    store: Store,
    state: str | None = None,
    dispatcher: str | None = None,
    *,
    verdicts: Verdicts | None = None,
    to_judge: int = 0,
    size: int | None = None,
) -> list[StateSample]:
    """Each state's last day in shadow, and earlier hours up to 1,000 runs. Stored verdicts are shown too."""
    found = []
    for (name, own), last in sorted(last_sampled(store, dispatcher).items()):
        if state is None or own.upper() == state.upper():
            window = Record(store, name, own, last).window(_ENOUGH, size)
            not_judged = _judge(window, verdicts, to_judge) if verdicts else None
            found.append(_state_sample(name, own, window, not_judged))
    return found


def _judge(window: Window, verdicts: Verdicts, count: int) -> str | None:
    try:
        for runs in (window.graph, window.floor):
            for run in _reworded(runs)[:count]:
                verdicts.differs(run, [pair for pair in run.pairs if pair.passed])
    except JudgeUnavailable as error:
        return str(error)
    return None


def _state_sample(dispatcher: str, state: str, window: Window, not_judged: str | None) -> StateSample:
    graph, floor = window.graph, window.floor
    ours, own = count_fields(graph), count_fields(floor)
    fields = (
        FieldNoise(path, Rate(ours[path], len(graph)), Rate(own[path], len(floor)) if floor else None)
        for path in sorted(ours | own, key=lambda path: (-ours[path], path))
    )
    return StateSample(
        dispatcher,
        state,
        window.runs,
        len(graph),
        len(window.baseline),
        len(window.baseline) - len(floor),
        tuple(fields),
        _wording(graph),
        _wording(floor) if floor else None,
        not_judged,
        _partings(graph),
    )


def _reworded(runs: Iterable[SampledRun]) -> list[SampledRun]:
    return [run for run in runs if any(pair.passed for pair in run.pairs)]


def _wording(runs: Sequence[SampledRun]) -> JudgedWording:
    reworded = _reworded(runs)
    judged = [run for run in reworded if all(pair.same is not None for pair in run.pairs if pair.passed)]
    different = sum(any(pair.same is False for pair in run.pairs) for run in judged)
    pairs = (pair for run in runs for pair in run.pairs if pair.same is False or (pair.passed and not judged))
    examples = tuple(dict.fromkeys(Example(pair.legacy, pair.other) for pair in pairs))[:_EXAMPLES]
    return JudgedWording(
        Rate(len(reworded), len(runs)), len(reworded) - len(judged), Rate(different, len(judged)), examples
    )


def _partings(runs: Iterable[SampledRun]) -> tuple[Parting, ...]:
    by_path = defaultdict(list)
    for request in (run.request for run in runs if run.request):
        by_path[request.path].append(Example(request.legacy, request.graph))
    found = (Parting(path, len(examples), examples[0]) for path, examples in by_path.items())
    return tuple(sorted(found, key=lambda parting: (-parting.runs, parting.path)))
