"""Whether a state that is on its graph has earned the right to stay there."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator

from turnout._release.checks import Check, failed, held, moment, passed
from turnout._release.config import Thresholds
from turnout._store.evidence import Evidence, Period

_CHANCE = 0.01
_ON_LEGACY = (("legacy", "turns"), ("no_route", "turns"))
_LOST = ("ledger dropped", "turns")
_FINISHED = (("graph", "turns"), ("fallback", "turns"))
# A graph turn that failed outright had no fallback, and is no better than one that had.
_BROKEN = (("fallback", "turns"), ("graph", "failed"))
# Legacy's baseline has every intent, so the turns that the graph declined count among its handoffs too.
_TRIED = (*_FINISHED, ("declined", "turns"))
_HANDOFFS = tuple((side, "handoffs") for side, _ in _TRIED)


def stability_checks(state: str, evidence: Evidence, limits: Thresholds) -> Iterator[Check]:
    period = evidence.period()
    yield _stable(state, evidence, period, limits)
    yield _fallbacks(state, evidence, period, limits)
    yield _handoffs(state, evidence, period)


def _stable(state: str, evidence: Evidence, period: Period, limits: Thresholds) -> Check:
    if not limits.stable_days:
        return passed("stable", state, "stable_days is 0, so no days are asked for")
    needed = limits.min_turns_per_day
    days = evidence.graph_turns_by_day()
    told = f"its graph answered at least {', '.join(map(str, days))} turns on the last {len(days)} day(s)"
    told += f", oldest first (each day needs {needed})"
    if on_legacy := sum(period.at_most[kind] for kind in _ON_LEGACY):
        told += f"; a flag sent {on_legacy} turn(s) to legacy (none is allowed)"
    if lost := period.at_most[_LOST]:
        told += f"; {lost} turn(s) went unrecorded, because the store was down or too slow"
    if min(days) >= needed and not on_legacy and not lost:
        return passed("stable", state, told)
    earliest = evidence.first_with_full_days(
        needed, max(evidence.counts_until(*_ON_LEGACY, _LOST), evidence.now)
    )
    then = f"Keep {state} on its graph for everyone, with at least {needed} turns a day."
    return held("stable", state, told, f"{then} The earliest that this can pass is {moment(earliest)}.")


def _fallbacks(state: str, evidence: Evidence, period: Period, limits: Thresholds) -> Check:
    bad, tried = _at_worst(period, _BROKEN, _FINISHED)
    if not tried:
        return passed("fallbacks", state, "no graph turns to judge")
    told = f"{bad} of {tried} graph turns fell back or failed: {bad / tried:.2%}"
    told += f" (at most {limits.max_fallback_rate:.2%} may)"
    if bad / tried <= limits.max_fallback_rate:
        return passed("fallbacks", state, told)
    then = (
        "Find the error in the workers' `turn.fell_back` and `turn.failed` log lines, and fix the graph. "
        f"These turns count until {moment(evidence.counts_until(*_BROKEN))}, but enough good ones can "
        "outweigh them sooner."
    )
    return failed("fallbacks", state, told, then)


def _handoffs(state: str, evidence: Evidence, period: Period) -> Check:
    handoffs, tried = _at_worst(period, _HANDOFFS, _TRIED)
    legacy_turns, legacy_handoffs = evidence.baseline()
    told = f"{handoffs} of {tried} graph turns were handed to a person"
    if not legacy_turns:
        return passed("handoffs", state, f"{told}; there is no legacy baseline to compare that with")
    told += f", against {legacy_handoffs} of {legacy_turns} on legacy"
    if _chance_of_so_many(handoffs, tried, legacy_handoffs, legacy_turns) >= _CHANCE:
        return passed("handoffs", state, f"{told}, which is no worse than chance explains")
    then = (
        f"Find out why the graph hands off more: run `turnout set {state} shadow`, and later read "
        f"`turnout diffs {state}`. These handoffs count until "
        f"{moment(evidence.counts_until(*_HANDOFFS))}."
    )
    return failed("handoffs", state, f"{told}, which is too many to be chance", then)


def _at_worst(
    period: Period, bad: Iterable[tuple[str, str]], among: Iterable[tuple[str, str]]
) -> tuple[int, int]:
    """The most bad turns that there can have been, and the fewest turns that they can have been among."""
    count = sum(period.at_most[kind] for kind in bad)
    return count, max(count, sum(period.at_least[kind] for kind in among))


def _chance_of_so_many(bad: int, total: int, other_bad: int, other_total: int) -> float:
    """Fisher's exact test, one-sided: how often equal rates would put at least `bad` on the first side."""
    all_bad, everything = bad + other_bad, total + other_total

    def chance(count: int) -> float:
        ways = _log_choose(total, count) + _log_choose(other_total, all_bad - count)
        return math.exp(ways - _log_choose(everything, all_bad))

    # Ten standard deviations past the mean, nothing is left to add.
    end = max(bad, all_bad * total // everything) + int(10 * math.sqrt(all_bad)) + 10
    return min(1.0, sum(map(chance, range(bad, min(total, all_bad, end) + 1))))


def _log_choose(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)
