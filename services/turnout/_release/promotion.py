"""One step up the ladder, when the evidence allows."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any

from turnout._core.errors import ConfigError
from turnout._flags.decision import Opinion
from turnout._flags.standing import Standing, reach, stand
from turnout._flags.values import flag_name, parse
from turnout._guard import canary, visits
from turnout._release.checks import Check, Result, golden_checks, overall, play_golden
from turnout._release.config import Config, Thresholds
from turnout._release.golden.report import Report
from turnout._release.rollout import TIMEOUT_SECONDS, Rollout, roll_out
from turnout._release.schema import suggest
from turnout._release.status import current_reports
from turnout._store.evidence import Evidence
from turnout._store.report import reported_standing
from turnout._store.runtime_flags import (
    Change,
    RuntimeFlags,
    Superseded,
    changed_at,
    current_flags,
    history,
    is_off,
)
from turnout._store.store import Store

if TYPE_CHECKING:
    from turnout._app.dispatcher import Dispatcher

_SHADOW_DAYS = 30


@dataclass(frozen=True)
class Promotion:
    """`target` is None when there is no step to take. `rollout` is set once the step is stored."""

    state: str
    current: str
    target: str | None
    checks: tuple[Check, ...]
    rollout: Rollout | None = None

    @property
    def result(self) -> Result:
        return "fail" if self.rollout and not self.rollout.succeeded else overall(self.checks)


def promote(
    config: Config,
    app: Dispatcher,
    store: Store,
    name: str,
    change: Change,
    *,
    dry_run: bool = False,
    timeout: float = TIMEOUT_SECONDS,
    golden: Report | ConfigError | None = None,
) -> Promotion:
    state = next((state for state in app.routes if flag_name(state) == flag_name(name.strip())), None)
    if state is None:
        raise ConfigError(f'"{name}" has no route. {suggest(name, app.routes)}')
    flags = app.routes[state].flags
    runtime = current_flags(store, app.name)
    reports, _ = current_reports(app, store)
    standings = [reported_standing(each, state) for each in reports]
    current = standings[0].summary
    if obstacle := _obstacle(store, app.name, flags, runtime, standings):
        return Promotion(state, current, None, (replace(obstacle, subject=state),))
    target = next((rung for rung in config.settings.promote.ladder if _height(rung) > _height(current)), None)
    if target is None:
        return Promotion(state, current, None, (Check("ladder", state, "pass", f"{current} is the top"),))

    limits = config.settings.gate.for_state(state)
    checks = list(_free_to_move(state, Opinion(flags[0], "store", target), standings))
    mode, share = _height(current)
    if mode == _height("true")[0]:
        checks += _canary_checks(store, app.name, state, runtime.epoch(flags), share, reports[0], limits)
    elif mode == _height("shadow")[0]:
        checks.append(_shadow_check(store, app.name, state, runtime.epoch(flags), limits))
    if overall(checks) == "pass":  # the slow check goes last, since cron asks often
        checks += golden_checks(golden or play_golden(config), [state])
    if dry_run or overall(checks) != "pass":
        return Promotion(state, current, target, tuple(checks))
    change = replace(change, dispatcher=app.name, evidence={"checks": list(map(asdict, checks))})
    try:
        rollout = roll_out(
            store, {flags[0]: target}, change, timeout, unless_changed=(flags, runtime.change_id)
        )
    except Superseded:
        late = Check("unchanged", state, "hold", "its flags changed while the evidence was read; run again")
        return Promotion(state, current, target, (*checks, late))
    return Promotion(state, current, target, tuple(checks), rollout)


def _height(value: str) -> tuple[int, float]:
    """Of a flag value, or of a standing's summary."""
    (rule,) = parse({"legacy": "false", "graph": "true"}.get(value, value)) or ()
    return reach(rule)


def _obstacle(
    store: Store, dispatcher: str, flags: Sequence[str], runtime: RuntimeFlags, standings: Sequence[Standing]
) -> Check | None:
    for flag in flags:
        if is_off(runtime.store.get(flag, "")):
            last = next(p for p in history(store, [flag], dispatcher) if p.action not in ("drill", "restore"))
            why = f" ({last.reason})" if last.reason else ""
            told = f"{flag} is off by {last.author}'s {last.action}{why}; lift that with `turnout set`"
            return Check("not rolled back", None, "fail", told)
    if any(runtime.drill.get(flag) for flag in flags):
        return Check("no drill", None, "hold", "a drill is running")
    if any(runtime.unread_by(standing, flags) for standing in standings):
        return Check("workers agree", None, "hold", "a worker has not yet read the latest change")
    if len(summaries := {standing.summary for standing in standings}) > 1:
        return Check("workers agree", None, "hold", f"they stand at {' and '.join(sorted(summaries))}")
    if "by tenant" in summaries:
        return Check("ladder", None, "fail", "its flags have rules by tenant, which a step would replace")
    return None


def _free_to_move(state: str, wanted: Opinion, standings: Sequence[Standing]) -> Iterator[Check]:
    others = {
        o for standing in standings for o in standing.opinions if (o.flag, o.source) != (wanted.flag, "store")
    }
    for other in sorted(others, key=str):
        if other in stand([wanted, other]).held_back_by:
            yield Check("free to move", state, "fail", f"{other} would hold {wanted.value} back; remove it")


def _shadow_check(store: Store, dispatcher: str, state: str, epoch: int, limits: Thresholds) -> Check:
    # Runs from before a rollback vouched for the very graph that was rolled back.
    needed, since = max(limits.min_shadow_runs, 1), changed_at(store, epoch)
    match, differ = Evidence(store, dispatcher, state, time.time(), _SHADOW_DAYS).shadow_runs(needed, since)
    runs = match + differ
    if runs < needed:
        when = "from the first whole hour after its rollback was lifted" if since else "so far"
        return Check("shadow", state, "hold", f"{runs} of {needed} comparisons {when}, and {differ} differ")
    told = f"{match} of {runs} comparisons match: {match / runs:.2%} (at least {limits.min_shadow_match:.2%})"
    if match / runs < limits.min_shadow_match:
        again = "after a fix, `turnout rollback` and `turnout set` start the count again"
        return Check("shadow", state, "fail", f"{told}; see `turnout diffs`; {again}")
    return Check("shadow", state, "pass", told)


def _canary_checks(
    store: Store,
    dispatcher: str,
    state: str,
    epoch: int,
    share: float,
    report: Mapping[str, Any],
    limits: Thresholds,
) -> Iterator[Check]:
    guard = report.get("guard")
    if guard is None:
        yield Check("canary", state, "fail", "the dispatcher has guard=None, so no conversation is scored")
        return
    visits.score(store, dispatcher, time.time() - guard["window"])
    tallies = visits.read_tallies(store, dispatcher, state, epoch)
    # Evidence adds up over the steps, so without this one good step would carry a state past all the rest.
    step = [tally for tally in tallies if math.isclose(tally.share, share, rel_tol=1e-5)]
    here = sum(tally.conversations for tally in step if tally.on_graph)
    needed = max(limits.min_turns_per_day, 1)
    told = f"{here} conversations scored on the graph at this share (at least {needed})"
    if waiting := visits.waiting(store, dispatcher, state, epoch):
        told += f"; {waiting} more are scored when their window of {guard['window']:g} s closes"
    yield Check("canary size", state, "pass" if here >= needed else "hold", told)
    for reading in canary.read(step, guard["max_failure_rate"]):
        if reading.worse >= canary.PROMOTE_AT:
            told = f"{reading}: evidence {reading.worse:.3g} that it is worse at this share"
            yield Check("this step", state, "hold", told)
    for reading in canary.read(tallies, guard["max_failure_rate"]):
        if reading.worse >= canary.ROLL_BACK_AT:
            yield Check("canary", state, "fail", f"{reading}: evidence {reading.worse:.3g} that it is worse")
        else:
            told = f"{reading}: evidence {reading.safe:.3g} that it is safe (at least {reading.needs:g})"
            if total := canary.conversations_to_pass(reading, tallies, guard["max_failure_rate"]):
                told += f"; at these rates that takes about {total} conversations on the graph"
            yield Check("canary", state, "pass" if reading.is_safe else "hold", told)
