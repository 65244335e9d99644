"""The checks that `promote` and `gate` make of shadow runs."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace

from turnout._dispatch.route import Route
from turnout._parity.compare import free_wording
from turnout._release.checks import Check, overall
from turnout._release.config import Thresholds
from turnout._release.noise.fields import Finding, weigh_fields
from turnout._release.noise.verdicts import Verdicts
from turnout._release.noise.window import Record, Runs, Window
from turnout._release.noise.wording import Wording
from turnout._store.samples import SIZE, last_sampled


def shadow_checks(record: Runs, route: Route, verdicts: Verdicts, limits: Thresholds) -> list[Check]:
    """May this state leave shadow?"""
    needed = max(limits.min_shadow_runs, 1)
    recent = record.window(needed)
    if recent.runs < needed:
        when = "from the first whole hour after its rollback was lifted" if record.since else "so far"
        told = f"{recent.runs} of {needed} comparisons {when}, and {recent.differ} differ"
        return [Check("shadow", route.state, "hold", f"{told}{_not_compared(recent)}; keep it in shadow")]
    return _widening(record, recent, lambda window: _weigh_window(window, route, verdicts, limits))


def _weigh_window(window: Window, route: Route, verdicts: Verdicts, limits: Thresholds) -> list[Check]:
    """For a window that has `min_shadow_runs`. The judge is asked only once the rest has passed."""
    fields = weigh_fields(window, limits, plays_baseline=route.baseline > 0)
    checks = [Check("shadow", route.state, fields.result, fields.evidence + _not_compared(window))]
    wording = Wording(window, verdicts, limits, failed_too="message" in fields.excused)
    rules = free_wording(route.compare)
    if fields.result != "pass" or not (rules or wording.reworded(window.graph).count):
        return checks
    found = _too_few(window, limits) or wording.weigh()
    if found.unjudged and "meaning" not in rules:
        found = _opting_out(found.evidence, limits)
    return [*checks, Check("wording", route.state, found.result, found.evidence)]


def _not_compared(window: Window) -> str:
    return f"; the graph declined {window.declined} more, which were not compared" if window.declined else ""


def _opting_out(unjudged: str, limits: Thresholds) -> Finding:
    if limits.accept_unjudged:
        return Finding("pass", f"accept_unjudged is set, so this does not hold it: {unjudged}")
    how = "To go on without a verdict, set accept_unjudged = true under [gate]"
    return Finding("hold", f"{unjudged.removesuffix('.')}. {how}")


def wording_checks(record: Record, route: Route, verdicts: Verdicts, limits: Thresholds) -> list[Check]:
    """For a state that is past shadow under "meaning": its last shadow runs, judged."""
    if "meaning" not in free_wording(route.compare):
        return []
    last = last_sampled(record.store, record.dispatcher).get((record.dispatcher, record.state), record.now)
    record = replace(record, now=min(last, record.now))

    def weigh(window: Window) -> list[Check]:
        found, needed = Wording(window, verdicts, limits).weigh(), _needed_in_sample(limits)
        if found.result == "pass" and len(window.graph) < needed:
            told = f"{len(window.graph)} of {needed} shadow runs are on record: put it back in shadow"
            found = _opting_out(told, limits)
        return [Check("wording", route.state, found.result, found.evidence)]

    return _widening(record, record.window(max(limits.min_shadow_runs, 1)), weigh)


def _widening(record: Runs, recent: Window, weigh: Callable[[Window], list[Check]]) -> list[Check]:
    """Telling noise from a fault can take more runs than a day brings, so a hold looks further back."""
    checks = weigh(recent)
    if overall(checks) == "hold" and (whole := record.window(math.inf)).runs > recent.runs:
        wider = weigh(whole)
        # Older runs may be of a graph that has since been mended: they can settle a doubt only in its favour.
        return checks if overall(wider) == "fail" else wider
    return checks


def _needed_in_sample(limits: Thresholds) -> int:
    return min(max(limits.min_shadow_runs, 1), SIZE)


def _too_few(window: Window, limits: Thresholds) -> Finding | None:
    needed = _needed_in_sample(limits)
    if len(window.graph) >= needed:
        return None
    return Finding(
        "hold",
        f"only {len(window.graph)} of the {window.runs} comparisons kept their wording, and {needed} are "
        "needed: the rest were stored by an earlier release, or erased. Upgrade the workers, and keep it "
        "in shadow",
        unjudged=True,
    )
