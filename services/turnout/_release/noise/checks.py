"""The checks that `promote` and `gate` make of shadow runs."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace

from turnout._dispatch.route import Route
from turnout._parity.compare import free_wording
from turnout._release.checks import Check, held, moment, overall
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
        told = (
            f"{recent.runs} of {needed} comparisons so far, and {recent.differ} differ{_not_compared(recent)}"
        )
        then = f"Keep it in shadow until {needed - recent.runs} more turn(s) have been compared."
        if record.since:
            first = moment(math.ceil(record.since / 3600) * 3600)
            then += f" It was rolled back, so only turns from {first} on count."
        return [held("shadow", route.state, told, then)]
    return _widening(record, recent, lambda window: _weigh_window(window, route, verdicts, limits))


def _weigh_window(window: Window, route: Route, verdicts: Verdicts, limits: Thresholds) -> list[Check]:
    """For a window that has `min_shadow_runs`. The judge is asked only once the rest has passed."""
    fields = weigh_fields(window, limits, plays_baseline=route.baseline > 0)
    checks = [fields.as_check("shadow", route.state, _not_compared(window))]
    wording = Wording(window, verdicts, limits, failed_too="message" in fields.excused)
    rules = free_wording(route.compare)
    if fields.result != "pass" or not (rules or wording.reworded(window.graph).count):
        return checks
    found = _too_few(window, limits) or wording.weigh()
    if found.unjudged and "meaning" not in rules:
        found = _opting_out(found, limits)
    return [*checks, found.as_check("wording", route.state)]


def _not_compared(window: Window) -> str:
    return f"; the graph declined {window.declined} more, which were not compared" if window.declined else ""


def _opting_out(unjudged: Finding, limits: Thresholds) -> Finding:
    if limits.accept_unjudged:
        return Finding("pass", f"accept_unjudged is set, so this does not hold it: {unjudged.evidence}", None)
    how = "Or, to go on without a verdict, set accept_unjudged = true under [gate]."
    return replace(unjudged, next_step=f"{unjudged.next_step} {how}")


def wording_checks(record: Record, route: Route, verdicts: Verdicts, limits: Thresholds) -> list[Check]:
    """For a state that is past shadow under "meaning": its last shadow runs, judged."""
    if "meaning" not in free_wording(route.compare):
        return []
    last = last_sampled(record.store, record.dispatcher).get((record.dispatcher, record.state), record.now)
    record = replace(record, now=min(last, record.now))

    def weigh(window: Window) -> list[Check]:
        found, needed = Wording(window, verdicts, limits).weigh(), _needed_in_sample(limits)
        if found.result == "pass" and len(window.graph) < needed:
            told = f"{len(window.graph)} of {needed} shadow runs are on record"
            then = f"Run `turnout set {route.state} shadow`, and promote it again once there are enough."
            found = _opting_out(Finding("hold", told, then), limits)
        return [found.as_check("wording", route.state)]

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
        "needed: the rest were stored by an earlier release, or erased",
        "Upgrade the workers, and keep it in shadow.",
        unjudged=True,
    )
