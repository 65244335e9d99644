"""What a worker tells the store about its routes and flags, so that commands need not import the app."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from turnout._flags.decision import Decision, Opinion, decide
from turnout._flags.standing import Standing, stand
from turnout._guard.settings import Guard
from turnout._turn import ConversationKey

if TYPE_CHECKING:
    from turnout._dispatch.dispatcher import Dispatcher


def report(dispatcher: Dispatcher) -> dict[str, Any]:
    routes = {
        state: {
            "phase": route.phase,
            "group": route.group,
            "flags": list(route.flags),
            "opinions": [[o.flag, o.source, o.value, o.answered] for o in dispatcher._router.opinions(state)],
        }
        for state, route in dispatcher.routes.items()
    }
    return {
        "routes": routes,
        "states": sorted(dispatcher.states or ()),
        "has_legacy": dispatcher.has_legacy,
        "checkpoints": dispatcher.checkpointer is not None,
        "guard": dispatcher._guard and _settings(dispatcher._guard),
    }


def _settings(guard: Guard) -> dict[str, float]:
    return {"window": guard.window_seconds, "max_failure_rate": guard.max_failure_rate}


def reported_standing(reported: Mapping[str, Any], state: str) -> Standing:
    """Where a state stands on the worker that wrote this report."""
    if state not in reported["routes"]:
        return Standing("legacy", "no_route")
    if not reported["has_legacy"]:
        return Standing("graph", "no_legacy")
    return stand(_opinions(reported, state))


def reported_decision(reported: Mapping[str, Any], key: ConversationKey, state: str) -> Decision:
    """Where the worker that wrote this report would send one turn."""
    if state not in reported["routes"]:
        return Decision("legacy", "no_route")
    if not reported["has_legacy"]:
        return Decision("graph", "no_legacy")
    return decide(_opinions(reported, state), key, state)


def _opinions(reported: Mapping[str, Any], state: str) -> list[Opinion]:
    return [Opinion(*opinion) for opinion in reported["routes"][state]["opinions"]]
