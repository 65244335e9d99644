"""The text of a Flow's `graph.py`."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence

from turnout._convert.flows import habits
from turnout._convert.flows.paths import Path
from turnout._convert.flows.steps import Step, events
from turnout._convert.flows.wiring import Wiring
from turnout._convert.moving.names import Ref, unused

_HELPERS = (
    "OTHERWISE",
    "Output",
    "State",
    "Steps",
    "branch",
    "junction",
    "outcome",
    "result_of",
    "sync_too",
    "with_saved",
)
NAMES = (*_HELPERS, "END", "START", "StateGraph", "builder", "graph", "state", "steps")


class GraphWriter:
    """`rivals` are steps that end the Flow in parallel, and `rounds` is how often a loop may go round."""

    def __init__(self, wiring: Wiring, paths: Sequence[Path], rivals: Sequence[str], rounds: int) -> None:
        self._wiring, self._paths, self._rivals, self._rounds = wiring, paths, rivals, rounds
        reached = {node for path in paths for node in path.done}
        self.steps = [step for name, step in wiring.steps.items() if name in reached]
        self._junctions = [name for name in wiring.junctions if name in reached]
        self._edges = [edge for edge in wiring.edges if {*edge.sources, edge.target} <= reached]

    def text(self, origin: str, flow: Ref, model: Ref | None, *, persists: bool) -> str:
        wiring, classes = self._wiring, [flow, *([model] if model else [])]
        taken = {*NAMES, *(each.code for each in classes)}
        functions = {name: unused(name, taken) for name in (*wiring.steps, wiring.finish)}
        is_parallel = any(any(path.parallel_pairs()) for path in self._paths)
        result = f"outcome({_arguments('state', self._rivals)})"
        lines = [
            f'"""Converted from {origin}. Each node runs one method of `{flow.code}`."""',
            "from langgraph.graph import END, START, StateGraph",
            *(line for each in classes for line in each.imports),
            f"from .stepping import {', '.join(_HELPERS)}",
            f"steps = Steps({', '.join(each.code for each in classes)})",
            *(self._node(step, functions[step.name], flow.code) for step in self.steps),
            f"def {functions[wiring.finish]}(state: State) -> State:",
            f"    return with_saved({result})" if persists else f"    return {result}",
            "builder = StateGraph(State, output_schema=Output)",
            f'builder.add_node("{wiring.begin}", steps.begin)',
        ]
        for step in self.steps:
            action = f"sync_too({functions[step.name]})" if step.is_async else functions[step.name]
            lines.append(f'builder.add_node("{step.name}", {action})')
        lines += [f'builder.add_node("{name}", junction)' for name in self._junctions]
        waits = ", defer=True" if is_parallel else ""
        lines += [f'builder.add_node("{wiring.finish}", {functions[wiring.finish]}{waits})', ""]
        lines += [
            *self._wires(),
            "",
            f"graph = builder.compile().with_config(recursion_limit={self._limit()})",
        ]
        return "\n".join([*lines, ""])

    def _node(self, step: Step, function: str, flow: str) -> str:
        given = f", result_of({_arguments('state', self._givers(step))})" if step.takes_result else ""
        head, run = ("async def", "await steps.arun") if step.is_async else ("def", "steps.run")
        return (
            f"{head} {function}(state: State) -> State:\n    return {run}({flow}.{step.name}, state{given})"
        )

    def _givers(self, step: Step) -> list[str]:
        """The steps whose result this one may be given."""
        wiring, givers, hearers = self._wiring, [], [step]
        for hearer in hearers:
            for event in events(hearer.condition):
                givers += [event] if event in wiring.steps else []
                for router in map(wiring.steps.__getitem__, wiring.routers(event)):
                    if router.is_start or (not step.is_router and habits.label_is_passed()):
                        givers.append(router.name)
                    elif router not in hearers:
                        hearers.append(router)
        return list(dict.fromkeys(givers))

    def _wires(self) -> Iterator[str]:
        wiring = self._wiring
        ends = {node for path in self._paths for node in path.ends}
        yield f'builder.add_edge(START, "{wiring.begin}")'
        yield from (f'builder.add_edge("{wiring.begin}", "{name}")' for name in wiring.first)
        for node in dict.fromkeys(node for path in self._paths for node in path.done):
            leaving = [edge for edge in self._edges if edge.sources[-1] == node]
            for edge in leaving:
                sources = json.dumps(edge.sources if len(edge.sources) > 1 else node, ensure_ascii=False)
                yield from [] if edge.label else [f'builder.add_edge({sources}, "{edge.target}")']
            if labels := [f'{edge.label!r}: "{edge.target}"' for edge in leaving if edge.label]:
                if None in wiring.choices(node):
                    labels.append(f"OTHERWISE: {repr(wiring.finish) if node in ends else 'END'}")
                yield f'branch(builder, "{node}", {{{", ".join(labels)}}})'
            elif node in ends:
                yield f'builder.add_edge("{node}", "{wiring.finish}")'
        yield f'builder.add_edge("{wiring.finish}", END)'

    def _limit(self) -> int:
        """Enough for every node, with `begin`, `finish` and the step that finds nothing left to do."""
        loops = any(edge.target in path.up_to(edge) for path in self._paths for edge in path.arrivals)
        return (len(self.steps) + len(self._junctions)) * (self._rounds + 1 if loops else 1) + 3


def _arguments(first: str, names: Sequence[str]) -> str:
    return ", ".join([first, *map(repr, names)])
