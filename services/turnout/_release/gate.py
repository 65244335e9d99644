"""May this phase start? May legacy be removed?"""

from __future__ import annotations

import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from turnout._core.errors import ConfigError
from turnout._release.checks import (
    Check,
    Result,
    failed,
    golden_checks,
    held,
    moment,
    overall,
    passed,
    play_golden,
)
from turnout._release.config import Config
from turnout._release.golden.report import Report
from turnout._release.noise.checks import wording_checks
from turnout._release.noise.verdicts import Verdicts
from turnout._release.noise.window import Record
from turnout._release.schema import suggest
from turnout._release.stability import stability_checks
from turnout._release.status import current_reports
from turnout._runtime.text import as_text
from turnout._store.evidence import DAY, Evidence, last_drill, states_seen
from turnout._store.report import reported_standing
from turnout._store.runtime_flags import changed_at, current_flags
from turnout._store.store import Store

if TYPE_CHECKING:
    from turnout._app.dispatcher import Dispatcher

Phase = int | Literal["final"]

_STATUS = re.compile(r"(?im)^[^\w\n]*_*status[*_ \t]*(?:[:|=]|$)[\W_]*([^\W_]+)(.*)")
# Comments, struck-out words, unticked boxes, and the tick of a ticked one.
_UNSAID = re.compile(r"(?s:<!--.*?-->)|~~.*?~~|\[ \].*|\[[xX]\]")
_DOUBTED = re.compile(r"(?i)supersed|deprecat|reject|propos|withdraw|draft|pending|\?")
_REPLACED = re.compile(r"(?im)^[^\w\n]*superseded by\b[^\w\n]*\w.*")
_NO_STORE = (
    "no store is set, so there is no record to read",
    "Set TURNOUT_STORE_URL, or pass --store, to name the store that the workers use.",
)
_DECLINED = ("declined", "turns")
WORKER_BEHIND = (
    "a worker has not yet read the latest change to its flags",
    "Run this again in a few seconds. If it lasts, `turnout status` shows which worker is behind.",
)


@dataclass(frozen=True)
class Verdict:
    phase: Phase
    checks: tuple[Check, ...]

    @property
    def result(self) -> Result:
        return overall(self.checks)


def phases(config: Config, app: Dispatcher) -> list[int]:
    return sorted({route.phase for route in app.routes.values()} | set(config.settings.phases))


def run_gate(
    config: Config,
    app: Dispatcher,
    store: Store | None,
    phase: Phase,
    *,
    golden: Report | ConfigError | None = None,
    now: float | None = None,
    verdicts: Verdicts | None = None,
) -> Verdict:
    """Every check, with its evidence. `golden` is a run of the suite to use, if one has just been made.

    Without `verdicts`, the configured judge is asked.
    """
    checks = list(checks_but_golden(config, app, store, phase, time.time() if now is None else now, verdicts))
    checks += golden_checks(golden or play_golden(config), states_of(app, phase))
    return Verdict(phase, tuple(checks))


def states_of(app: Dispatcher, phase: Phase) -> list[str]:
    return [route.state for route in app.routes.values() if phase in ("final", route.phase)]


def checks_but_golden(
    config: Config,
    app: Dispatcher,
    store: Store | None,
    phase: Phase,
    now: float,
    verdicts: Verdicts | None = None,
) -> Iterator[Check]:
    """A gate's checks without those that play the golden suite, which are slow."""
    known, gate = phases(config, app), config.settings.gate
    if phase != "final" and phase not in known:
        raise ConfigError(f"No route is in phase {phase}. Name one of {', '.join(map(str, known))} or final.")
    if unrouted := gate.states.keys() - app.routes.keys():
        state = min(unrouted)
        raise ConfigError(
            f'{config.path}: [gate.states] names "{state}", which has no route. {suggest(state, app.routes)}'
        )
    earlier = [route.state for route in app.routes.values() if phase == "final" or route.phase < phase]
    own = states_of(app, phase)

    yield from _fully_on(config, app, store, earlier, now)
    for state in earlier:
        if store is None:
            yield held("stable", state, *_NO_STORE)
        else:
            limits = gate.for_state(state)
            evidence = Evidence(store, app.name, state, now, max(limits.stable_days, 1))
            yield from stability_checks(state, evidence, limits)
            route, verdicts = app.routes[state], verdicts or Verdicts.asking(store, config.settings.judge)
            since = changed_at(store, current_flags(store, app.name).epoch(route.flags))
            yield from wording_checks(Record(store, app.name, state, now, since), route, verdicts, limits)
    if phase == "final":
        days = max(gate.for_state(state).stable_days for state in ["", *own])
        yield _all_routed(app, store, now, max(days, 1))
    for number, needs in sorted(config.settings.phases.items()):
        if phase == "final" or number <= phase:
            yield from (_accepted(config.folder, name) for name in needs.requires)
    if any(gate.for_state(state).require_drill for state in [*earlier, *own] or [""]):
        yield _drilled(app, store, [*own, *earlier])


def _fully_on(
    config: Config, app: Dispatcher, store: Store | None, states: Sequence[str], now: float
) -> Iterator[Check]:
    reports, live = current_reports(app, store)
    where = f"on {live} live worker(s)" if live else "by this command's own flags, as no worker is live"
    runtime = None if store is None else current_flags(store, app.name)
    for state in states:
        flags = app.routes[state].flags
        days = max(config.settings.gate.for_state(state).stable_days, 1)
        standings = [reported_standing(each, state) for each in reports]
        evidence = store and Evidence(store, app.name, state, now, days)
        if behind := [standing for standing in standings if standing.summary != "graph"]:
            some = f"on {len(behind)} of {live} live worker(s)" if live else where
            told = f"it is {behind[0].summary} {some}: {behind[0].decided_by or 'no flag turns it on'}"
            then = f"Move {state} onto its graph for everyone: run `turnout promote {state}` for each step."
            yield failed("fully on", state, told, then)
        elif runtime and any(runtime.unread_by(standing, flags) for standing in standings):
            yield failed("fully on", state, *WORKER_BEHIND)
        elif evidence and (declined := evidence.period().at_most[_DECLINED]):
            told = f"its graph declined {declined} turn(s) in the last {days} day(s)"
            then = (
                f"Run `turnout diffs {state}` to see why, and make the graph answer such turns. "
                f"The earliest that this can pass is {moment(evidence.counts_until(_DECLINED))}."
            )
            yield failed("fully on", state, told, then)
        else:
            yield passed("fully on", state, f"it is on its graph {where}")


def _all_routed(app: Dispatcher, store: Store | None, now: float, days: int) -> Check:
    if store is None:
        return held("every state routed", None, *_NO_STORE)
    kinds = [(side, "turns") for side in ("no_route", "legacy", "graph", "fallback", "declined")]
    unrouted, until = {}, now
    for state in set(states_seen(store, app.name, now - days * DAY)) - app.routes.keys():
        evidence = Evidence(store, app.name, state, now, days)
        period = evidence.period().at_most
        if turns := sum(period[kind] for kind in kinds):
            unrouted[state], until = turns, max(until, evidence.counts_until(*kinds))
    if unrouted:
        told = ", ".join(f"{state} ({turns} turns)" for state, turns in sorted(unrouted.items()))
        then = f"Give each a Route and promote it. If they are no longer used, wait until {moment(until)}."
        return failed(
            "every state routed", None, f"seen in the last {days} day(s) with no route: {told}", then
        )
    told = f"every state seen in the last {days} day(s) has a route"
    if unseen := sorted((app.states or set()) - app.routes.keys()):
        told += f"; declared with no route, and not seen: {', '.join(unseen)}"
    return passed("every state routed", None, told)


def _accepted(folder: Path, name: str) -> Check:
    refuse = partial(failed, "decision record", name)
    listed = "`requires` under [phases] in turnout.toml"
    accept = 'Once the decision is accepted, give the file the line "Status: accepted".'
    try:
        text = _UNSAID.sub("", as_text((folder / name).read_bytes()))
    except (OSError, ValueError) as error:
        why = getattr(error, "strerror", error)
        return refuse(f"it cannot be read: {why}", f"Write the record, or correct its path in {listed}.")
    if replaced := _REPLACED.search(text):
        return refuse(replaced[0].strip(), f"Name the record that replaces it in {listed}.")
    if (status := _STATUS.search(text)) is None:
        return refuse("it gives no status", accept)
    told = f"status: {(status[1] + status[2]).strip()}"
    if status[1].lower() != "accepted" or _DOUBTED.search(status[2]):
        return refuse(told, accept)
    return passed("decision record", name, told)


def _drilled(app: Dispatcher, store: Store | None, states: Sequence[str]) -> Check:
    if store is None:
        return held("drill", None, *_NO_STORE)
    if not (drill := last_drill(store, app.name)):
        state = next(iter([*states, *app.routes]), "STATE")
        then = f"With a worker running, run `turnout drill {state}`."
        return held("drill", None, "no rollback has been rehearsed yet", then)
    told = f"{drill.state} was rolled back as a drill on {moment(drill.at)}"
    if not drill.passed:
        then = f"Find the stuck worker with `turnout status`, then run `turnout drill {drill.state}` again."
        return held("drill", None, f"{told}, and only {drill.confirmed} of {drill.workers} confirmed", then)
    return passed("drill", None, f"{told}: {drill.confirmed} worker(s) confirmed in {drill.seconds:.2f} s")
