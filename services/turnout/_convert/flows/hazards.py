"""The shapes that a Flow plays in one way and a graph in another. Each is refused."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

from turnout._convert.flows import habits
from turnout._convert.flows.paths import Path
from turnout._convert.flows.steps import Join, Method, Step
from turnout._convert.flows.usage import usage_of
from turnout._convert.flows.wiring import Edge, Wiring
from turnout._convert.refusals import Refusal


def hazards(wiring: Wiring, paths: Sequence[Path], methods: Mapping[str, Method]) -> Iterator[Refusal]:
    for path in paths:
        for first, second in combinations(path.arrivals, 2):
            if first.target == second.target:
                yield from _started_twice(wiring, path, first, second)
        for edge in path.arrivals:
            yield from _racing_results(wiring, path, edge)
    usage = {name: usage_of(step, methods) for name, step in wiring.steps.items()}
    pairs = {tuple(sorted(pair)) for path in paths for pair in path.parallel_pairs() if {*pair} <= {*usage}}
    for one, other in sorted(pairs):
        for name in sorted(usage[one].writes & usage[other].writes):
            yield wiring.steps[other].refusal(
                "parallel steps that change one field",
                f"{one} and {other} both change self.{name}. In a Flow they share one object, and in "
                "LangGraph each has a copy. Give each a field of its own, or write this part by hand "
                "with a reducer, such as Annotated[list, operator.add].",
            )
        for writer, reader in ((one, other), (other, one)):
            for name in sorted(usage[writer].writes & usage[reader].reads - usage[reader].writes):
                yield wiring.steps[reader].refusal(
                    "parallel steps that change one field",
                    f"{reader} reads self.{name} while {writer} changes it. In LangGraph it would see "
                    f"the earlier value. Have {reader} listen to {writer}, which becomes an edge.",
                )


def _started_twice(wiring: Wiring, path: Path, first: Edge, second: Edge) -> Iterator[Refusal]:
    step = _step_behind(wiring, first.target)
    both = f"{_name(first)} and {_name(second)}"
    if not (path.up_to(first) <= path.up_to(second) or path.up_to(second) <= path.up_to(first)):
        yield step.refusal(
            "or_ as a race",
            f"{both} run in parallel. A Flow starts {step.name} after the faster, and LangGraph waits for "
            "both. Use and_, which becomes add_edge([...], ...), or race them in one node with asyncio.wait.",
        )
        return
    fires_once = _is_or(step) and not (step.is_router or step.is_start)
    is_loop = step.name in path.up_to(second) and not {*second.sources} & {*wiring.steps} - _routers(wiring)
    if fires_once and not (is_loop and habits.label_repeats_or()):
        yield step.refusal(
            "or_ over steps that both run",
            f"{both} both happen. This Flow runs {step.name} once, and LangGraph's edges would run it twice. "
            "Listen to the one that you mean, or choose with a router, which becomes add_conditional_edges.",
        )


def _racing_results(wiring: Wiring, path: Path, edge: Edge) -> Iterator[Refusal]:
    step = wiring.steps.get(edge.target)
    if step and step.reads_result and any(path.in_parallel(*pair) for pair in combinations(edge.sources, 2)):
        yield step.refusal(
            "the argument of and_",
            f"A Flow gives {step.name} the result of whichever of {_name(edge)} ends last. "
            "Keep the results in the state, and read them there.",
        )


def _step_behind(wiring: Wiring, node: str) -> Step:
    while node not in wiring.steps:
        node = next(wiring.leaving(node)).target
    return wiring.steps[node]


def _is_or(step: Step) -> bool:
    return isinstance(step.condition, Join) and step.condition.kind == "or_"


def _routers(wiring: Wiring) -> set[str]:
    return {name for name, step in wiring.steps.items() if step.is_router}


def _name(edge: Edge) -> str:
    return f'the label "{edge.label}" of {edge.sources[0]}' if edge.label else ", ".join(edge.sources)
