"""From the steps' conditions to nodes and edges."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from turnout._convert.flows.steps import Condition, Join, Step, events
from turnout._convert.moving.names import snake_case, unused
from turnout._convert.moving.sources import UNKNOWN


@dataclass(frozen=True)
class Edge:
    """The target runs when all the sources have. With a label, only if the one source returned it."""

    sources: tuple[str, ...]
    target: str
    label: str | None = None


class Wiring:
    """A junction is a node with no step: where a label fans out, or a condition stands inside another."""

    def __init__(self, steps: Sequence[Step]) -> None:
        self.steps = {step.name: step for step in steps}
        self.junctions: list[str] = []
        self.edges: list[Edge] = []
        self._heard = [event for step in steps for event in events(step.condition)]
        self._stand_ins: dict[Condition, str] = {}
        self.begin = unused("begin", self.steps)
        self.finish = unused("end_of_flow" if "finish" in self.steps else "finish", self.steps)
        starts = [step for step in steps if step.is_start]
        self.first = [step.name for step in [step for step in starts if not step.condition] or starts]
        for step in steps:
            if step.condition:
                self._connect(step.condition, step.name, labels_only=step.is_start)

    def labels(self, router: str) -> list[str]:
        """Those of its labels that something listens for."""
        labels = self.steps[router].labels
        computed = [event for event in self._heard if event not in self.steps] if UNKNOWN in labels else []
        return [event for event in dict.fromkeys(self._heard) if event in labels or event in computed]

    def choices(self, node: str) -> list[str | None]:
        """Each way that a run can leave the node. None is the way with no label that anything hears."""
        if node not in self.steps or not self.steps[node].is_router:
            return [None]
        heard = self.labels(node)
        return [*heard, None] if set(self.steps[node].labels) - set(heard) or not heard else [*heard]

    def routers(self, label: str) -> list[str]:
        return [name for name in self.steps if label in self.labels(name)]

    def leaving(self, node: str) -> Iterator[Edge]:
        return (edge for edge in self.edges if node in edge.sources)

    def _connect(self, condition: Condition, target: str, *, labels_only: bool = False) -> None:
        if isinstance(condition, str):
            if condition in self.steps and not labels_only:
                self._add(Edge((condition,), target))
            if self._heard.count(condition) == 1:
                self._branch(condition, target)
            elif self.routers(condition):  # a conditional edge has one target
                self._add(Edge((self._label_junction(condition),), target))
        elif condition.kind == "or_":
            for part in condition.parts:
                self._connect(part, target, labels_only=labels_only)
        else:
            self._add(Edge(tuple(map(self._node_for, condition.parts)), target))

    def _branch(self, label: str, target: str) -> None:
        for router in self.routers(label):
            self._add(Edge((router,), target, label))

    def _label_junction(self, label: str) -> str:
        if label not in self._stand_ins:
            self._branch(label, self._junction(label))
        return self._stand_ins[label]

    def _node_for(self, condition: Condition) -> str:
        """The node that has just run whenever the condition is met."""
        if isinstance(condition, str):
            return condition if condition in self.steps else self._label_junction(condition)
        if condition not in self._stand_ins:
            self._connect(condition, self._junction(condition))
        return self._stand_ins[condition]

    def _junction(self, condition: Condition) -> str:
        word = f"_{condition.kind}" if isinstance(condition, Join) else ""
        taken = {*self.steps, *self.junctions, self.begin, self.finish}
        self.junctions.append(name := unused(snake_case(word.join(events(condition))), taken))
        self._stand_ins[condition] = name
        return name

    def _add(self, edge: Edge) -> None:
        if edge not in self.edges:
            self.edges.append(edge)
