"""What needs an operator's attention."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from turnout._console.rows import Row
from turnout._release.noise.report import StateSample
from turnout._release.noise.wording import JUDGES_ERROR
from turnout._release.status import MigrationStatus
from turnout._release.status_report import describe_origin, never_reported, status_document
from turnout._store.traffic import Traffic
from turnout._store.unmarked import Unmarked

_TELLING_RUNS = 3
_WHY_FAILED = (
    "No engine could answer them safely. Search the workers' logs for turn.failed, "
    "which names the conversation and the error."
)
_ALREADY_SAFE = "Legacy answers it now, so there is nothing to press. Set it again once the cause is fixed."


@dataclass(frozen=True)
class Alert:
    """`section` is the part of the page that has more."""

    title: str
    detail: str = ""
    urgent: bool = True
    at: float | None = None
    section: str | None = None


def _shadow_alerts(name: str, traffic: Traffic, sample: StateSample | None, hours: int) -> Iterator[Alert]:
    """Customers get legacy's answer, so none is urgent."""
    runs = traffic.shadow.match + traffic.shadow.differ
    if traffic.shadow_crashes:
        told = f"{name} crashed in {traffic.shadow_crashes} of {runs} shadow run(s) in {hours} h"
        yield Alert(told, "The error is under Shadow differences.", urgent=False)
    if runs >= _TELLING_RUNS and not traffic.shadow.match and traffic.shadow_crashes < runs:
        told = f"{name} differed in all {runs} shadow runs in {hours} h"
        hint = 'See Shadow differences. If only the wording differs, use compare="meaning".'
        yield Alert(told, hint, urgent=False)
    if sample is None:
        return
    wording, own = sample.wording, sample.baseline_wording
    if wording.wholly_unjudged:
        told = f"{name} has unjudged wording in {wording.unjudged} sampled shadow run(s)"
        yield Alert(told, "They count as matches, and may say anything. Run `turnout diffs`.", urgent=False)
    elif wording.different.bounds[0] > max(JUDGES_ERROR, own.different.share if own else 0):
        told = f"{name} says something else than legacy in {wording.different} judged shadow runs"
        yield Alert(told, "See Noise and wording.", urgent=False)


def find_alerts(
    status: MigrationStatus, rows: Sequence[Row], samples: Sequence[StateSample], unmarked: Sequence[Unmarked]
) -> Iterator[Alert]:
    several = len(status.dispatchers) > 1
    sampled = {(sample.dispatcher, sample.state): sample for sample in samples}
    for row in rows:
        name = f"{row.status.state} of {row.dispatcher}" if several else row.status.state
        traffic = row.status.traffic
        if change := row.automatic_rollback:
            then = "Some workers still run its graph." if row.live else _ALREADY_SAFE
            yield Alert(f"{name} was rolled back automatically", f"{change.reason} {then}", at=change.at)
        elif row.live and traffic.fallbacks:
            told = f"{name} fell back to legacy on {traffic.fallbacks} turn(s) in {status.hours} h"
            yield Alert(told, "Its graph failed, and legacy answered instead.", urgent=False)
        if row.drill:
            drill = row.holders.get(row.drill)
            told = f"{drill.author if drill else 'Somebody'} is rehearsing a rollback. It ends by itself."
            yield Alert(f"A drill holds {name} on legacy", told, urgent=False, at=drill.at if drill else None)
        if failed := traffic.graph.failed + traffic.legacy.failed:
            told = f"{name} failed {failed} turn(s) in {status.hours} h"
            yield Alert(told, _WHY_FAILED, urgent=False)
        if any(each.standing.reason == "shadow" for each in row.status.positions):
            sample = sampled.get((row.dispatcher, row.status.state))
            yield from _shadow_alerts(name, traffic, sample, status.hours)
    if unmarked:
        told = f"{len(unmarked)} write(s) that no @effect covers were seen in {status.hours} h"
        then = (
            "A crash or a redelivery can repeat them. See Unmarked writes. "
            f"Once they are marked, this alert ends {status.hours} h after the last one."
        )
        last_seen = datetime.fromisoformat(max(write.last_seen for write in unmarked))
        yield Alert(told, then, urgent=False, at=last_seen.timestamp())
    if warning := never_reported(status):
        yield Alert(*warning)
    for each in status.dispatchers:
        if each.effects_in_doubt or each.effects_owed:
            yield Alert(
                f"{each.effects_in_doubt} effect(s) in doubt and {each.effects_owed} owed "
                f"in {each.routing.name}",
                "Rolling back does not settle them. Settle each below, or with `turnout effects`.",
                section="effects",
            )
        if each.routing.ever_reported and not each.routing.live:
            yield Alert(
                describe_origin(each.routing), "A change is stored, and applies when a worker starts."
            )
    for problem in status_document(status)["problems"]:
        if problem != status.app_problem:
            title, _, detail = problem.partition(". ")
            yield Alert(title.removesuffix("."), detail, urgent=False)
