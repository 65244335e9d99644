"""Whether a state that is on its graph has earned the right to stay there."""

from __future__ import annotations

import math
from collections.abc import Iterator

from turnout._release.checks import Check
from turnout._release.config import Thresholds
from turnout._store.evidence import Counts, Evidence

_CHANCE = 0.01


def stability_checks(state: str, evidence: Evidence, limits: Thresholds) -> Iterator[Check]:
    period = evidence.period()
    yield _stable(state, evidence, period, limits)
    yield _fallbacks(state, period, limits)
    yield _handoffs(state, evidence, period)


def _stable(state: str, evidence: Evidence, period: Counts, limits: Thresholds) -> Check:
    if not limits.stable_days:
        return Check("stable", state, "pass", "stable_days is 0, so no days are asked for")
    days = evidence.graph_turns_by_day(limits.min_turns_per_day)
    on_legacy = period["legacy", "turns"] + period["no_route", "turns"]
    lost = period["ledger dropped", "turns"]
    told = f"graph turns in each of the last {len(days)} days: {', '.join(map(str, days))}"
    told += f" (each needs {limits.min_turns_per_day}); {on_legacy} sent to legacy by a flag"
    if lost:
        told += f"; the ledger dropped {lost} events"
    stable = min(days) >= limits.min_turns_per_day and not on_legacy and not lost
    if not stable:
        told += f"; keep it on its graph for {limits.stable_days} such day(s) in a row"
    return Check("stable", state, "pass" if stable else "hold", told)


def _fallbacks(state: str, period: Counts, limits: Thresholds) -> Check:
    # A graph turn that failed outright had no fallback, and is no better than one that had.
    tried = period["graph", "turns"] + period["fallback", "turns"]
    bad = period["fallback", "turns"] + period["graph", "failed"]
    if not tried:
        return Check("fallbacks", state, "pass", "no graph turns to judge")
    told = f"{bad} of {tried} graph turns fell back or failed: {bad / tried:.2%}"
    told += f" (at most {limits.max_fallback_rate:.2%})"
    if bad / tried <= limits.max_fallback_rate:
        return Check("fallbacks", state, "pass", told)
    days = max(limits.stable_days, 1)
    return Check("fallbacks", state, "fail", f"{told}; each counts for {days} day(s), even after a fix")


def _handoffs(state: str, evidence: Evidence, period: Counts) -> Check:
    # Legacy's baseline has every intent, so the turns that the graph declined count too.
    tried, handoffs = (
        sum(period[side, measure] for side in ("graph", "fallback", "declined"))
        for measure in ("turns", "handoffs")
    )
    legacy_turns, legacy_handoffs = evidence.baseline()
    told = f"{handoffs} in {tried} graph turns"
    if not legacy_turns:
        return Check("handoffs", state, "pass", f"{told}; no legacy baseline is on record, so not compared")
    chance = _chance_of_so_many(handoffs, tried, legacy_handoffs, legacy_turns)
    told += (
        f", against {legacy_handoffs} in {legacy_turns} on legacy (p = {chance:.2g}; below {_CHANCE} fails)"
    )
    return Check("handoffs", state, "fail" if chance < _CHANCE else "pass", told)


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
