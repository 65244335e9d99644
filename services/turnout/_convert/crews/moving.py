"""Moving code that builds crews, so that it builds the runtime's."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from functools import partial
from pathlib import Path

from turnout._convert.crews.rewriting import HELPERS, rewrite
from turnout._convert.moving import Mover, Ref

_SAME_NAME = ("Agent", "Task", "Crew", "LLM", "Process", "TaskOutput", "CrewOutput", "AgentFinish", *HELPERS)
_SUBSTITUTES = {
    **{name: Ref.to(".runtime", name) for name in _SAME_NAME},
    "BaseAgent": Ref.to(".runtime", "Agent"),
    "LiteAgentOutput": Ref.to(".runtime", "AgentOutput"),
}


def mover(
    out: Path,
    without: Collection[str],
    reserved: Collection[str] = (),
    taken: Collection[str] = (),
    substitutes: Mapping[str, Ref] | None = None,
) -> Mover:
    return Mover(
        out,
        reserved={"graph", "runtime", "wording", *reserved},
        substitutes={**_SUBSTITUTES, **(substitutes or {})},
        taken=taken,
        rewrite=partial(rewrite, without=without),
    )
