"""Scenes of the simulated week: five phases, each behind its gate, and then no legacy."""

from debt_assistant.conversation.answer import NEGOTIATION, STATES
from debt_assistant.conversation.langgraph.negotiation.state import NegotiationState
from debt_assistant.demo.stage import SceneFailed, confirm, with_a_fault
from debt_assistant.demo.week import Phase, Week
from debt_assistant.terminal import show
from turnout import RollbackEvent, ShadowEvent, TurnEvent
from turnout.release import Check

_CAREFUL, _SHORT = ("shadow", "50%", "true"), ("shadow", "true")
_RIGHT, _WRONG = "R$ 450,00", "R$ 405,00"


def shadow_difference(week: Week) -> None:
    """Phase 1: NEGOTIATION runs in shadow, with a planted misquote"""

    def misquote(state: NegotiationState) -> NegotiationState:
        outcome = state["outcome"]
        return {"outcome": {**outcome, "message": outcome["message"].replace(_RIGHT, _WRONG)}}

    week.usual_traffic(hours=3)
    week.release(with_a_fault(NEGOTIATION, NegotiationState, misquote))
    _promote(week, "shadow", "pass")
    mark = week.play(2, [week.customers.asker] * 24)
    found = [each for run in week.events(ShadowEvent, mark) if not run.match for each in run.differences]
    for difference in found[:1]:
        show(f"    legacy: {difference.legacy}\n    graph:  {difference.graph}", "cyan")
    confirm(any(_WRONG in str(each.graph) for each in found), "shadow found the difference")
    confirm(_engines(week, mark) == {"legacy"}, "no debtor saw it: legacy gave every reply")
    _promote(week, "50%", "fail")
    show("The graph is fixed.")
    week.release()
    week.play(1)
    week.play(2, [week.customers.asker] * 24)
    _promote(week, "50%", "pass")


def bad_canary(week: Week) -> None:
    """A bad release reaches the canary: the graph is made to crash on instalments"""

    def crash(state: NegotiationState) -> NegotiationState:
        if "3x" in state["user_input"]:
            raise RuntimeError("a crash planted by the demo")
        return {}

    week.release(with_a_fault(NEGOTIATION, NegotiationState, crash))
    mark = week.play(4, [week.customers.asker] * 120)
    rollbacks, turns = week.events(RollbackEvent, mark), week.events(TurnEvent, mark)
    for rollback in rollbacks:
        show(f"    guard: {rollback.reason}", "cyan")
    off = week.app.standing(NEGOTIATION).summary == "legacy"
    confirm(len(rollbacks) == 1 and off, "the guard rolled it back by itself")
    crashes = sum(turn.fell_back for turn in turns)
    confirm(crashes > 0 and not any(t.failed for t in turns), f"legacy answered all {crashes} crashed turns")
    _promote(week, None, "fail")
    week.release()
    confirm(week.set(NEGOTIATION, "50%").succeeded, "the graph is fixed, and an operator sets 50% again")
    week.play(24, [week.customers.asker] * 280)
    _promote(week, "true", "pass")


def patient_gate(week: Week) -> None:
    """Phase 2 has to wait for its gate"""
    _gate(week, 2, "hold")
    confirm(week.drill(NEGOTIATION).passed, "a rollback drill passed")
    _stable_day(week)
    _gate(week, 2, "pass")


def later_phases(week: Week) -> None:
    """Phases 2 to 5: shadow, then the graph, then a stable day"""
    for phase in (2, 3, 4, 5):
        if phase > 2:
            _gate(week, phase, "pass")
        states = [state for state, route in week.app.routes.items() if route.phase == phase]
        _step(week, states)
        runs = week.events(ShadowEvent, week.usual_traffic(hours=2))
        _step(week, states)
        on = all(week.app.standing(state).summary == "graph" for state in states)
        told = f"phase {phase} is on, after {len(runs)} matching shadow runs: {', '.join(states)}"
        confirm(on and bool(runs) and all(run.match for run in runs), told)
        _stable_day(week)


def no_legacy(week: Week) -> None:
    """Legacy is switched off"""
    _gate(week, "final", "pass")
    week.release(legacy=None)
    turns = week.events(TurnEvent, week.usual_traffic(hours=1.5))
    confirm(
        {turn.reason for turn in turns} == {"no_legacy"} and {turn.state for turn in turns} == set(STATES),
        f"with legacy=None, graphs answered {len(turns)} turns over all {len(STATES)} states",
    )
    paid, everything = week.customers.payments, week.events(TurnEvent)
    confirm(
        len(week.customers.asaas.charges) == paid and not any(turn.failed for turn in everything),
        f"the week's {len(everything)} turns all got a reply, and its {paid} payers one sandbox charge each",
    )
    cases = len(week.golden.cases)
    confirm(week.golden.passed, f"the golden suite is green: {cases} model-labelled conversations")


def _stable_day(week: Week) -> None:
    week.play(1)
    week.usual_traffic(hours=23.5)


def _engines(week: Week, mark: int) -> set[str]:
    return {turn.engine for turn in week.events(TurnEvent, mark)}


def _step(week: Week, states: list[str]) -> None:
    for state in states:
        promotion = week.promote(state, _SHORT)
        if promotion.result != "pass":
            _report(week, f"promote {state}", promotion.result, "pass", promotion.checks)


def _promote(week: Week, target: str | None, expected: str) -> None:
    promotion = week.promote(NEGOTIATION, _CAREFUL)
    if promotion.target != target:
        raise SceneFailed(f"promote aimed at {target}")
    command = f"promote {NEGOTIATION}" + (f" to {target}" if target else "")
    _report(week, command, promotion.result, expected, promotion.checks)


def _gate(week: Week, phase: Phase, expected: str) -> None:
    verdict = week.gate(phase)
    _report(week, f"gate {phase} ({len(verdict.checks)} checks)", verdict.result, expected, verdict.checks)


def _report(week: Week, command: str, result: str, expected: str, checks: tuple[Check, ...]) -> None:
    show(f"simulated day {week.day}: {command}: {result}", "magenta")
    for check in checks:
        if check.result != "pass":
            show(f"    {check.name}: {check.evidence}", "cyan")
    if result != expected:
        raise SceneFailed(f"{command} answers {expected}")
