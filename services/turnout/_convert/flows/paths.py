"""Every way through a Flow, for each choice of its routers, going round no loop twice."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import combinations

from turnout._convert.flows.wiring import Edge, Wiring


@dataclass(frozen=True)
class Path:
    """
    Attributes:
        after: For each node that runs, the nodes that certainly finish before it starts.
        done: Those nodes, in the order in which a Flow turns to them.
        arrivals: The edges that were followed. A node that is the target of two is started twice.
        ends: The nodes after which nothing more starts.
    """

    after: dict[str, frozenset[str]] = field(default_factory=dict)
    done: tuple[str, ...] = ()
    arrivals: tuple[Edge, ...] = ()
    ends: tuple[str, ...] = ()

    def up_to(self, edge: Edge) -> frozenset[str]:
        """All that has finished when the edge is followed."""
        return frozenset(edge.sources).union(*(self.after[source] for source in edge.sources))

    def in_parallel(self, one: str, other: str) -> bool:
        return one != other and one not in self.after[other] and other not in self.after[one]

    def parallel_pairs(self) -> Iterator[tuple[str, str]]:
        return (pair for pair in combinations(self.done, 2) if self.in_parallel(*pair))


def paths(wiring: Wiring) -> Iterator[Path]:
    def onward(path: Path, waiting: list[str]) -> Iterator[Path]:
        if not waiting:
            feeding = {source for edge in path.arrivals for source in edge.sources}
            yield replace(path, ends=tuple(node for node in path.done if node not in feeding))
            return
        node, done = waiting[0], (*path.done, waiting[0])
        for label in wiring.choices(node):
            ready = [edge for edge in wiring.leaving(node) if set(edge.sources) <= set(done)]
            followed = [edge for edge in ready if edge.label in (None, label)]
            started = {edge.target: path.up_to(edge) for edge in followed if edge.target not in path.after}
            # A Flow runs a step's routers, then its listeners, and only then what the routers chose.
            routers = [name for name in started if name in wiring.steps and wiring.steps[name].is_router]
            others = [name for name in started if name not in routers]
            queue = [*routers, *waiting[1:], *others] if label else [*routers, *others, *waiting[1:]]
            yield from onward(Path(path.after | started, done, (*path.arrivals, *followed)), queue)

    return onward(Path(dict.fromkeys(wiring.first, frozenset())), wiring.first)
