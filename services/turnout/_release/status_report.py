"""What `turnout status` prints when there is a store."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from turnout._flags.standing import Standing
from turnout._flags.strays import Stray
from turnout._flags.values import ACCEPTED
from turnout._release.output import Output
from turnout._release.rollout_report import how_to_lift

if TYPE_CHECKING:
    from turnout._release.status import DispatcherStatus, MigrationStatus, Report, Routing, StateStatus
    from turnout._store.traffic import EngineTraffic, Traffic

_WITHOUT_WORKERS = {
    "app": "flags are the store's and this command's environment",
    "last_report": "flags are the store's and those that its last worker reported",
    "none": "its routes are not known",
}


def invalid_flags(standings: Iterable[Standing]) -> list[str]:
    invalid = dict.fromkeys(o for standing in standings for o in standing.opinions if not o.valid)
    return [f"{opinion} is not valid, and counts as false. {ACCEPTED}" for opinion in invalid]


def ignored_settings(reports: Iterable[Report], fleet: Iterable[Report]) -> list[str]:
    """What `reports` found that nobody in `fleet` reads: services often share one environment or file."""
    flags = {flag for each in fleet for route in each["routes"].values() for flag in route["flags"]}
    # A worker of an earlier release does not look for strays.
    strays = dict.fromkeys(Stray(*stray) for each in reports for stray in each.get("strays", ()))
    return [stray.describe(flags) for stray in strays if stray.name not in flags]


def describe_origin(routing: Routing) -> str:
    if routing.live:
        return f"{routing.name}: {len(routing.live)} live worker(s)"
    return f"{routing.name}: no live worker; {_WITHOUT_WORKERS[routing.origin]}"


def status_document(status: MigrationStatus) -> dict[str, Any]:
    """The same keys as with no store, and more."""
    found = status.dispatchers
    return {
        "name": found[0].routing.name if len(found) == 1 else None,
        "hours": status.hours,
        "store": status.store,
        "dispatchers": [
            {
                "name": each.routing.name,
                "flags_from": each.routing.origin,
                "ever_reported": each.routing.ever_reported,
                "workers": [worker.label for worker in each.routing.live],
                "silent": [worker.label for worker in each.routing.silent],
                "effects_in_doubt": each.effects_in_doubt,
                "effects_owed": each.effects_owed,
            }
            for each in found
        ],
        "states": [_state_document(each.routing.name, state) for each in found for state in each.states],
        "problems": [
            *(problem for each in found for problem in _problems(each)),
            *filter(None, [status.app_problem]),
        ],
    }


def never_reported(status: MigrationStatus) -> tuple[str, str] | None:
    """The warning for a store that may be the wrong one, and what to do."""
    unheard = [each.routing.name for each in status.dispatchers if not each.routing.ever_reported]
    if status.dispatchers and not unheard:
        return None
    of = f" of {', '.join(unheard)}" if len(unheard) < len(status.dispatchers) else ""
    check = f"Check that {status.store} is the workers' own store, or start a worker."
    return f"No worker{of} has ever reported here", check


def print_status(out: Output, status: MigrationStatus, store_option: str = "") -> None:
    if warning := never_reported(status):
        out.line(". ".join(warning), "yellow")
    for number, each in enumerate(status.dispatchers):
        if number:
            out.line()
        out.line(describe_origin(each.routing), "bold")
        _print_flags(out, each.states)
        _print_traffic(out, each.states, status.hours)
        out.line(f"\nEffects in doubt: {each.effects_in_doubt}. Owed: {each.effects_owed}.")
        if each.effects_in_doubt or each.effects_owed:
            out.line(f"List and settle them with `turnout effects{store_option}`.", "yellow")
        for problem in _problems(each):
            out.line(problem, "yellow")
    if status.app_problem:
        out.line(f"\nThe app was not read: {status.app_problem}", "yellow")


def _state_document(dispatcher: str, state: StateStatus) -> dict[str, Any]:
    standings = [{**asdict(position.standing), "workers": position.workers} for position in state.positions]
    return {
        "dispatcher": dispatcher,
        "state": state.state,
        "phase": state.phase,
        "group": state.group,
        **next(iter(standings), {}),
        "disagreeing": standings[1:],
        "traffic": asdict(state.traffic),
    }


def _problems(status: DispatcherStatus) -> list[str]:
    states = status.states
    return [
        *(f"Workers disagree on the flags of {state.state}." for state in states if len(state.positions) > 1),
        *(f"Silent for {worker.quiet_for:.0f} s: {worker.label}." for worker in status.routing.silent),
        *(
            f"The ledger dropped {state.traffic.unrecorded} events of {state.state}, so its counts are low."
            for state in states
            if state.traffic.unrecorded
        ),
        *invalid_flags(position.standing for state in states for position in state.positions),
        *status.ignored_settings,
    ]


def _print_flags(out: Output, states: Sequence[StateStatus]) -> None:
    rows = [(state, position) for state in states for position in state.positions]
    out.table(
        ["State", "Phase", "Standing", "Workers", "Decided by"],
        (
            [s.state, s.phase, p.standing.summary, p.workers, p.standing.decided_by or p.standing.reason]
            for s, p in rows
        ),
    )
    for state, opinion in dict.fromkeys((s.state, o) for s, p in rows for o in p.standing.held_back_by):
        out.line(f"{state} is held back by {opinion}. {how_to_lift(opinion)}")


def _print_traffic(out: Output, states: Sequence[StateStatus], hours: int) -> None:
    answered = [(s.state, s.traffic) for s in states if s.traffic.legacy.turns or s.traffic.graph.turns]
    out.line(f"\n{'Turns' if answered else 'No turns'} in the last {hours} h", "bold")
    if answered:
        out.table(
            ["State", "Legacy", "Graph", "Fallbacks", "Handoffs", "Failed"]
            + [f"{engine} p50/p95" for engine in ("Legacy", "Graph")],
            (
                [
                    state,
                    traffic.legacy.turns,
                    traffic.graph.turns,
                    traffic.fallbacks,
                    traffic.legacy.handoffs + traffic.graph.handoffs,
                    traffic.legacy.failed + traffic.graph.failed,
                    _latency(traffic.legacy),
                    _latency(traffic.graph),
                ]
                for state, traffic in answered
            ),
        )
        _print_shapes(out, answered)
    shadowed = [(s.state, s.traffic) for s in states if any(asdict(s.traffic.shadow).values())]
    if shadowed:
        out.line(f"\nShadow runs in the last {hours} h", "bold")
        out.table(
            ["State", "Match rate", "Match", "Differ", "Skipped", "Dropped", "Model calls replayed"],
            (_shadow_row(state, traffic) for state, traffic in shadowed),
        )
    for state, traffic in shadowed:
        if traffic.shadow.declined:
            out.line(f"{state}: the graph declined {traffic.shadow.declined} more, which were not compared.")
        if traffic.shadow_reworded:
            told = f"{state}: {traffic.shadow_reworded} of the matches have other words than legacy's"
            out.line(f"{told}. `turnout diffs` shows whether they say the same.", "yellow")


def _print_shapes(out: Output, answered: Sequence[tuple[str, Traffic]]) -> None:
    rows = [(state, of.declined, of.hops, of.pauses, of.resumes) for state, of in answered]
    if rows := [row for row in rows if any(row[1:])]:
        out.line("\nAmong those", "bold")
        out.table(["State", "Declined", "Hops", "Paused", "Resumed"], rows)
    if hops := sum(of.hops for _, of in answered):
        turns = sum(of.legacy.turns + of.graph.turns for _, of in answered)
        out.line(f"A turn that hops is counted in each of its states. Customers took {turns - hops} turn(s).")
    if declining := [state for state, of in answered if of.declined]:
        out.line(f"Not fully on, for declining: {', '.join(declining)}. `turnout diffs` shows why.", "yellow")


def _latency(traffic: EngineTraffic) -> str | None:
    if traffic.p50 is None or traffic.p95 is None:
        return None
    return "/".join(f"{s * 1000:.{int(s < 0.01)}f}" for s in (traffic.p50, traffic.p95)) + " ms"


def _shadow_row(state: str, traffic: Traffic) -> list[object]:
    runs, calls = traffic.shadow, traffic.model_calls
    replayed = f"{_rate(calls.replayed, calls.total)} of {calls.total}" if calls.total else None
    match_rate = _rate(runs.match, runs.match + runs.differ)
    return [state, match_rate, runs.match, runs.differ, runs.skipped, runs.dropped, replayed]


def _rate(count: int, total: int) -> str | None:
    # Rounded down, so that one difference in thousands does not read as 100%.
    return f"{count * 1000 // total / 10:g}%" if total else None
