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
from turnout._release.noise.checks import shadow_checks
from turnout._release.noise.verdicts import Verdicts
from turnout._release.noise.window import Record
from turnout._release.rollout import TIMEOUT_SECONDS, Rollout, roll_out
from turnout._release.schema import suggest
from turnout._release.status import current_reports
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
        # Runs from before a rollback vouched for the very graph that was rolled back.
        record = Record(store, app.name, state, time.time(), changed_at(store, runtime.epoch(flags)))
        verdicts = Verdicts.asking(store, config.settings.judge)
        checks += shadow_checks(record, app.routes[state], verdicts, limits)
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
        return Check("no drill", None, "hold", "a drill is running; run again when it ends")
    if any(runtime.unread_by(standing, flags) for standing in standings):
        return Check("workers agree", None, "hold", "a worker has not yet read the latest change; run again")
    if len(summaries := {standing.summary for standing in standings}) > 1:
        told = f"they stand at {' and '.join(sorted(summaries))}; `turnout status` shows which flag differs"
        return Check("workers agree", None, "hold", told)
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
    yield _enough("canary size", state, told, passes=here >= needed)
    for reading in canary.read(step, guard["max_failure_rate"]):
        if reading.worse >= canary.PROMOTE_AT:
            told = f"{reading}: evidence {reading.worse:.3g} that it is worse at this share"
            told += "; wait for more traffic, or step down with `turnout set`"
            yield Check("this step", state, "hold", told)
    for reading in canary.read(tallies, guard["max_failure_rate"]):
        if reading.worse >= canary.ROLL_BACK_AT:
            yield Check("canary", state, "fail", f"{reading}: evidence {reading.worse:.3g} that it is worse")
        else:
            told = f"{reading}: evidence {reading.safe:.3g} that it is safe (at least {reading.needs:g})"
            if total := canary.conversations_to_pass(reading, tallies, guard["max_failure_rate"]):
                told += f"; at these rates that takes about {total} conversations on the graph"
            yield _enough("canary", state, told, passes=reading.is_safe)


def _enough(name: str, state: str, told: str, *, passes: bool) -> Check:
    return (
        Check(name, state, "pass", told) if passes else Check(name, state, "hold", f"{told}; run again later")
    )
