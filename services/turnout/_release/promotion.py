"""One step up the ladder, when the evidence allows."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING

from turnout._core.errors import ConfigError
from turnout._flags.decision import Opinion
from turnout._flags.standing import Standing, reach, stand
from turnout._flags.values import CAUTION, flag_name, parse
from turnout._release.canary_checks import canary_checks
from turnout._release.checks import (
    Check,
    Result,
    failed,
    golden_checks,
    held,
    overall,
    passed,
    play_golden,
    unplayed_golden_checks,
)
from turnout._release.config import Config
from turnout._release.gate import WORKER_BEHIND, checks_but_golden, states_of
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

_ON_GRAPH = CAUTION["graph"]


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
    if obstacle := _obstacle(store, app.name, state, flags, runtime, standings):
        return Promotion(state, current, None, (obstacle, *unplayed_golden_checks(config)))
    target = next((rung for rung in config.settings.promote.ladder if _height(rung) > _height(current)), None)
    if target is None:
        return Promotion(state, current, None, (passed("ladder", state, f"{current} is the last step"),))

    limits = config.settings.gate.for_state(state)
    checks = list(_free_to_move(state, Opinion(flags[0], "store", target), standings))
    mode, share = _height(current)
    if mode == _ON_GRAPH:
        guard = reports[0].get("guard")
        checks += canary_checks(store, app.name, state, runtime.epoch(flags), share, guard, limits)
    elif mode == _height("shadow")[0]:
        # Runs from before a rollback vouched for the very graph that was rolled back.
        record = Record(store, app.name, state, time.time(), changed_at(store, runtime.epoch(flags)))
        verdicts = Verdicts.asking(store, config.settings.judge)
        checks += shadow_checks(record, app.routes[state], verdicts, limits)
    gated = config.settings.promote.require_gate and mode < _ON_GRAPH == _height(target)[0]
    checks += _last_checks(config, app, store, state, golden, gated=gated, play=overall(checks) == "pass")
    if dry_run or overall(checks) != "pass":
        return Promotion(state, current, target, tuple(checks))
    change = replace(change, dispatcher=app.name, evidence={"checks": list(map(asdict, checks))})
    try:
        rollout = roll_out(
            store, {flags[0]: target}, change, timeout, unless_changed=(flags, runtime.change_id)
        )
    except Superseded:
        late = held("unchanged", state, "its flags changed while the evidence was read", "Run this again.")
        return Promotion(state, current, target, (*checks, late))
    return Promotion(state, current, target, tuple(checks), rollout)


def _last_checks(
    config: Config,
    app: Dispatcher,
    store: Store,
    state: str,
    golden: Report | ConfigError | None,
    *,
    gated: bool,
    play: bool,
) -> list[Check]:
    """The phase's gate if `gated`, and the golden suite, which is slow and so goes last."""
    phase = app.routes[state].phase
    checks = list(checks_but_golden(config, app, store, phase, time.time())) if gated else []
    if play and overall(checks) == "pass":
        checks += golden_checks(golden or play_golden(config), states_of(app, phase) if gated else [state])
    else:
        checks += unplayed_golden_checks(config)
    if gated and (result := overall(checks)) != "pass":
        told = f"require_gate is set, so `turnout gate {phase}` must pass before {state} goes onto its graph"
        then = "Take the next steps below."
        if any(route.phase < phase for route in app.routes.values()):
            then += f" If {state} need not wait for an earlier phase, lower its Route(phase=)."
        return [Check("phase gate", state, result, told, then), *checks]
    return checks


def _height(value: str) -> tuple[int, float]:
    """Of a flag value, or of a standing's summary."""
    (rule,) = parse({"legacy": "false", "graph": "true"}.get(value, value)) or ()
    return reach(rule)


def _obstacle(
    store: Store,
    dispatcher: str,
    state: str,
    flags: Sequence[str],
    runtime: RuntimeFlags,
    standings: Sequence[Standing],
) -> Check | None:
    for flag in flags:
        if is_off(runtime.store.get(flag, "")):
            last = next(p for p in history(store, [flag], dispatcher) if not p.is_drill)
            why = f" ({last.reason})" if last.reason else ""
            lift = f"set {state} shadow" if flag == flags[0] else f"unset {flag}"
            then = f"Once the cause is fixed, run `turnout {lift}`. A promotion never undoes a rollback."
            return failed(
                "not rolled back", state, f"{flag} is off by {last.author}'s {last.action}{why}", then
            )
    if any(runtime.drill.get(flag) for flag in flags):
        return held("no drill", state, "a drill is running", "Run this again when the drill has ended.")
    if any(runtime.unread_by(standing, flags) for standing in standings):
        return held("workers agree", state, *WORKER_BEHIND)
    if len(summaries := {standing.summary for standing in standings}) > 1:
        then = "Run `turnout status` to see which flag differs, and give it one value on every worker."
        return held("workers agree", state, f"the workers have it at {' and '.join(sorted(summaries))}", then)
    if "by tenant" in summaries:
        then = f"Take each step yourself with `turnout set {state}`, or first set one value for all tenants."
        return failed("ladder", state, "its flags have rules by tenant, which a step would replace", then)
    return None


def _free_to_move(state: str, wanted: Opinion, standings: Sequence[Standing]) -> Iterator[Check]:
    others = {
        o for standing in standings for o in standing.opinions if (o.flag, o.source) != (wanted.flag, "store")
    }
    for other in sorted(others, key=str):
        if other in stand([wanted, other]).held_back_by:
            then = f'Remove {other.flag} from the flag source "{other.source}", or set it to true there.'
            if not other.answered:
                then = f'Make the flag source "{other.source}" reachable, or take it out of the dispatcher.'
            elif other.source == "store":
                then = f"Run `turnout unset {other.flag}`, if the other states that it covers may move too."
            yield failed("free to move", state, f"{other} would keep it from reaching {wanted.value}", then)
