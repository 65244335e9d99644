"""Whether the differences that shadow runs found are few enough, or no more than legacy's own noise."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from collections.abc import Set as AbstractSet
from dataclasses import KW_ONLY, dataclass, replace

from turnout._release.checks import Check, Result
from turnout._release.config import Thresholds
from turnout._release.noise.rates import Excess, Rate
from turnout._release.noise.window import UNFINISHED, Window
from turnout._store.samples import AMOUNT, SIZE, SampledRun

START_AGAIN = (
    "Read `turnout diffs`, and fix the graph. Then roll the state back and set it to shadow again, "
    "which starts the count afresh."
)
MORE_RUNS = "Keep it in shadow until more turns have been compared."
NEVER_NOISE = UNFINISHED | {AMOUNT}
MOSTLY = 0.5
_NAMED = 5


@dataclass(frozen=True)
class Finding:
    """`excused` are the fields that were put down to noise. `unjudged` is a hold for lack of verdicts."""

    result: Result
    evidence: str
    next_step: str | None
    _: KW_ONLY
    excused: AbstractSet[str] = frozenset()
    unjudged: bool = False

    def as_check(self, name: str, state: str, more: str = "") -> Check:
        return Check(name, state, self.result, self.evidence + more, self.next_step)


def count_fields(runs: Sequence[SampledRun]) -> Counter[str]:
    return Counter(field for run in runs for field in run.fields)


def weigh_fields(window: Window, limits: Thresholds, *, plays_baseline: bool) -> Finding:
    share = window.match / window.runs
    told = f"{window.match} of {window.runs} comparisons match: {share:.2%}"
    short = f"{told} (it needs {limits.min_shadow_match:.2%})"
    if share >= limits.min_shadow_match:
        return Finding("pass", short, None)
    if not (plays_baseline or window.baseline):
        hint = 'If the model only words its replies differently, use Route(compare="meaning", baseline=0.1).'
        return Finding("fail", short, f"{START_AGAIN} {hint}")
    if len(window.graph) < min(limits.min_shadow_runs, SIZE) or not window.graph:
        return Finding("hold", f"{short}; only {len(window.graph)} were kept to look at", MORE_RUNS)
    if not (grave := _having(window.graph, NEVER_NOISE)).is_allowed(limits):
        kinds = _named(count_fields(window.graph).keys() & NEVER_NOISE)
        return Finding("fail", f"{short}; {grave} differ in what is never noise ({kinds})", START_AGAIN)
    if not window.floor:
        return no_floor(window, short)
    found = _against_the_floor(window.graph, window.floor, limits)
    return replace(found, evidence=f"{told}; {found.evidence}")


def no_floor(window: Window, told: str) -> Finding:
    unknown = f"{told}; how often legacy differs from itself is not known"
    if window.baseline:
        why = f"all {len(window.baseline)} baseline plays crashed or met an unmarked write"
        then = "Run `turnout effects --unmarked`, and mark what it lists with @effect."
        return Finding("hold", f"{unknown}, as {why}", then)
    then = "Read `turnout diffs`, and keep it in shadow with a Route(baseline=) of 0.1 or more."
    return Finding("hold", f"{unknown}, as no baseline play is on record", then)


def _against_the_floor(
    graph: Sequence[SampledRun], floor: Sequence[SampledRun], limits: Thresholds
) -> Finding:
    ours, own = count_fields(graph), count_fields(floor)
    noisy = {
        field: Excess(Rate(count, len(graph)), Rate(own[field], len(floor)), limits)
        for field, count in sorted(ours.items(), key=lambda item: (-item[1], item[0]))
        if own[field] and field not in NEVER_NOISE
    }
    excused = {field for field, excess in noisy.items() if excess.result == "pass"}
    if (rest := _having(graph, ours.keys() - excused)).is_allowed(limits):
        together = Excess(_having(graph, excused), _having(floor, excused), limits)
        if together.seen > together.margin:
            return _not_shown(f"{_named(excused)}, taken together", together)
        each = [_excuse(field, excess) for field, excess in noisy.items() if field in excused][:_NAMED]
        told = "; ".join([*each, f"{rest} sampled runs differ elsewhere"])
        return Finding("pass", told, None, excused=excused)
    doubts = {field: excess for field, excess in noisy.items() if field not in excused}
    quiet = ours.keys() - noisy.keys()
    if not (unexplained := _having(graph, quiet)).is_allowed(limits):
        doubts[_named(quiet)] = Excess(unexplained, Rate(0, len(floor)), limits)
    return _not_shown(*max(doubts.items(), key=lambda doubt: (doubt[1].result == "fail", doubt[1].seen)))


def _excuse(field: str, excess: Excess) -> str:
    told = f"{field} is within legacy's own noise: {excess}"
    if excess.floor.share > MOSTLY and field != "message":
        told += ', though so much noise can hide a fault: if it is text, give it the rule "meaning"'
    return told


def _not_shown(what: str, excess: Excess) -> Finding:
    if excess.result == "fail":
        return Finding("fail", f"{what} differs beyond legacy's own noise: {excess}", START_AGAIN)
    return Finding("hold", f"{what} is not shown to be within legacy's own noise: {excess}", excess.next_step)


def _having(runs: Sequence[SampledRun], fields: AbstractSet[str]) -> Rate:
    return Rate(sum(not run.fields.isdisjoint(fields) for run in runs), len(runs))


def _named(fields: AbstractSet[str]) -> str:
    more = f" and {len(fields) - _NAMED} more" if len(fields) > _NAMED else ""
    return ", ".join(sorted(fields)[:_NAMED]) + more
