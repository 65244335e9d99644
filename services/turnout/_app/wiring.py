"""The parts of a dispatcher that other layers of the library work with."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from turnout._dispatch.pipeline import Pipeline
from turnout._flags.router import Router
from turnout._flags.strays import StrayFinder
from turnout._guard.settings import Guard


@dataclass(frozen=True, slots=True)
class Wiring:
    pipeline: Pipeline
    router: Router
    states: frozenset[str] | None
    guard: Guard | None
    strays: StrayFinder

    def report(self) -> dict[str, Any]:
        """What a worker tells the store about itself, so that commands need not import the app."""
        guard, opinions = self.guard, self.router.opinions
        routes = {
            state: {
                "phase": graph.route.phase,
                "group": graph.route.group,
                "flags": list(graph.route.flags),
                "opinions": [[o.flag, o.source, o.value, o.answered] for o in opinions(state)],
            }
            for state, graph in self.pipeline.graphs.items()
        }
        return {
            "routes": routes,
            "states": sorted(self.states or ()),
            "strays": [list(stray) for stray in self.strays.find()],
            "has_legacy": self.pipeline.legacy is not None,
            "checkpoints": self.pipeline.checkpoints is not None,
            "guard": guard and {"window": guard.window_seconds, "max_failure_rate": guard.max_failure_rate},
        }
