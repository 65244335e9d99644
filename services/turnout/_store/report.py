"""Reads what a worker has told the store about its routes and flags."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from turnout._core.turn import ConversationKey
from turnout._flags.decision import Decision, Opinion, decide
from turnout._flags.standing import Standing, stand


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
