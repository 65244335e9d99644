"""Everything that the page shows, read from the store."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from turnout._console.charts import Chart, draw
from turnout._console.project import Project
from turnout._core.errors import ConfigError
from turnout._flags.decision import Opinion
from turnout._flags.standing import Standing
from turnout._flags.values import flag_name
from turnout._guard.monitor import ACTION as AUTOMATIC
from turnout._release.gate import Verdict
from turnout._release.noise.report import StateSample, read_samples
from turnout._release.noise.wording import JUDGES_ERROR
from turnout._release.status import MigrationStatus, StateStatus, read_status
from turnout._release.status_report import describe_origin, never_reported, status_document
from turnout._store.declines import Declined, list_declines
from turnout._store.differences import Differences, find_differences
from turnout._store.runtime_flags import PastChange, history
from turnout._store.schema import EVERY_DISPATCHER
from turnout._store.store import Store
from turnout._store.traffic import Traffic, read_series
from turnout._store.unmarked import Unmarked, list_unmarked

STEP_BY_HOURS = {24: 1, 168: 6}
_SAMPLE = 1_000
_TELLING_RUNS = 3
_ALREADY_SAFE = "Legacy answers it now, so there is nothing to press. Set it again once the cause is fixed."


@dataclass(frozen=True)
class Row:
    """One state of one dispatcher. `holders` has the change behind each of the store's opinions."""

    dispatcher: str
    status: StateStatus
    holders: dict[Opinion, PastChange]
    automatic_rollback: PastChange | None

    @property
    def standing(self) -> Standing | None:
        return self.status.positions[0].standing if self.status.positions else None

    @property
    def settable(self) -> bool:
        return any(each.standing.reason not in ("no_route", "no_legacy") for each in self.status.positions)

    @property
    def live(self) -> bool:
        """Whether its graph runs on any worker, or will again when a drill ends."""
        standings = [each.standing for each in self.status.positions]
        drilling = any(opinion.source == "drill" for each in standings for opinion in each.opinions)
        return self.settable and (drilling or any(each.summary != "legacy" for each in standings))


@dataclass(frozen=True)
class Alert:
    title: str
    detail: str = ""
    urgent: bool = True
    at: float | None = None


@dataclass(frozen=True)
class Overview:
    """`gates` is text when they cannot be shown. `charted` is the row that `charts` are of."""

    status: MigrationStatus
    alerts: list[Alert]
    rows: list[Row]
    charted: Row | None
    charts: list[Chart]
    differences: Differences
    samples: list[StateSample]
    unmarked: list[Unmarked]
    gates: list[Verdict] | str
    history: list[PastChange]
    declines: list[Declined]


def read_overview(
    store: Store, project: Project, dispatcher: str | None, hours: int, chart: tuple[str, str]
) -> Overview:
    """`chart` is the dispatcher and state to chart. Without a match, the one that most needs watching."""
    # Before the flags: a form must never claim to have seen a change that its page does not show.
    changes = history(store, None, dispatcher)
    status = read_status(store, dispatcher, hours, project.app)
    rows = [
        _row(each.routing.name, state, changes)
        for each in status.dispatchers
        for state in sorted(each.states, key=lambda state: (state.phase is None, state.phase))
    ]
    charted = max(
        rows, key=lambda row: ((row.dispatcher, row.status.state) == chart, *_interest(row)), default=None
    )
    charts = []
    if charted:
        step = STEP_BY_HOURS[hours]
        charts = draw(read_series(store, charted.dispatcher, charted.status.state, hours, step), step)
    gates: list[Verdict] | str
    try:
        gates = project.gates(store, dispatcher)
    except ConfigError as error:
        gates = str(error)
    samples = read_samples(store, None, dispatcher, size=_SAMPLE)
    since = time.time() - hours * 3600
    unmarked, declines = (
        list_unmarked(store, dispatcher, since),
        list_declines(store, None, dispatcher, since),
    )
    alerts = sorted(_alerts(status, rows, samples, unmarked), key=lambda alert: not alert.urgent)
    differences = find_differences(store, None, dispatcher)
    return Overview(
        status, alerts, rows, charted, charts, differences, samples, unmarked, gates, changes, declines
    )


def _row(dispatcher: str, state: StateStatus, changes: Sequence[PastChange]) -> Row:
    latest = {
        ("drill" if change.action in ("drill", "restore") else "store", change.flag): change
        for change in reversed(changes)
        if change.dispatcher in (dispatcher, EVERY_DISPATCHER)
    }
    holders = {
        opinion: change
        for position in state.positions
        for opinion in position.standing.opinions
        if (change := latest.get((opinion.source, opinion.flag))) and change.after == opinion.value
    }
    # From the history, as the Set form's `seen` is: workers may have yet to report it.
    own = latest.get(("store", flag_name(state.state)))
    return Row(dispatcher, state, holders, own if own and own.action == AUTOMATIC else None)


def _interest(row: Row) -> tuple[bool, bool, int]:
    traffic = row.status.traffic
    canary = row.standing is not None and row.standing.reason == "canary"
    return row.automatic_rollback is not None, canary, traffic.graph.turns + traffic.legacy.turns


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


def _alerts(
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
        if failed := traffic.graph.failed + traffic.legacy.failed:
            told = f"{name} failed {failed} turn(s) in {status.hours} h"
            yield Alert(told, "No engine could answer them safely.", urgent=False)
        if any(each.standing.reason == "shadow" for each in row.status.positions):
            sample = sampled.get((row.dispatcher, row.status.state))
            yield from _shadow_alerts(name, traffic, sample, status.hours)
    if unmarked:
        told = f"{len(unmarked)} write(s) that no @effect covers were seen in {status.hours} h"
        yield Alert(told, "A crash or a redelivery can repeat them. See Unmarked writes.", urgent=False)
    if warning := never_reported(status):
        yield Alert(*warning)
    for each in status.dispatchers:
        if each.effects_in_doubt or each.effects_owed:
            yield Alert(
                f"{each.effects_in_doubt} effect(s) in doubt and {each.effects_owed} owed "
                f"in {each.routing.name}",
                "Rolling back does not settle them. List and settle them with `turnout effects`.",
            )
        if not each.routing.live:
            yield Alert(
                describe_origin(each.routing), "A change is stored, and applies when a worker starts."
            )
    for problem in status_document(status)["problems"]:
        if problem != status.app_problem:
            title, _, detail = problem.partition(". ")
            yield Alert(title.removesuffix("."), detail, urgent=False)
