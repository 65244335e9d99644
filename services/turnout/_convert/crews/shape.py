"""The nodes of a crew's graph, where its tasks are the same for every input."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import libcst as cst

from turnout._convert.crews.rewriting import kind_of
from turnout._convert.moving import Mover
from turnout._convert.moving.names import snake_case, unused
from turnout._convert.moving.sources import Source, find

_LONGEST_NAME = 40


@dataclass(frozen=True)
class Node:
    name: str
    is_async: bool


def nodes(crews: Sequence[Any], mover: Mover, taken: Collection[str]) -> list[Node] | None:
    """None if the tasks may depend on the inputs. The sampled `crews` alone could miss a branch."""
    shapes = {tuple((task.name, task.async_execution) for task in crew.tasks) for crew in crews}
    listed = _listed_tasks(mover)
    if len(shapes) > 1 or listed is None or len(listed) != len(crews[0].tasks):
        return None
    found: list[Node] = []
    for position, task in enumerate(crews[0].tasks):
        names = (task.name, listed[position], task.agent and task.agent.role, "task")
        name = snake_case(next(filter(None, names)))[:_LONGEST_NAME].rstrip("_")
        found.append(Node(unused(name, {*taken, *(node.name for node in found)}), task.async_execution))
    return found


def _listed_tasks(mover: Mover) -> list[str] | None:
    """The variables in the one `Crew(tasks=[...])` of the moved code, if that list never changes."""
    calls = [(source, call) for source, call in mover.moved(cst.Call) if kind_of(source, call) == "Crew"]
    if len(calls) != 1:
        return None
    source, call = calls[0]
    given = next((each.value for each in call.args if each.keyword and each.keyword.value == "tasks"), None)
    if given is None or not isinstance(listed := source.assigned(given), cst.List | cst.Tuple):
        return None
    if listed is not given and _is_changed(source, given):
        return None
    if any(isinstance(each, cst.StarredElement) for each in listed.elements):
        return None
    return [each.value.value if isinstance(each.value, cst.Name) else "" for each in listed.elements]


def _is_changed(source: Source, variable: cst.BaseExpression) -> bool:
    """Whether anything is done with the list but to assign it and to hand it to the crew."""
    scope = source.enclosing(variable, cst.FunctionDef) or source.tree
    uses = [node for node in find(scope, type(variable)) if node.deep_equals(variable)]
    parents = [source.parents[node] for node in uses]
    return any(isinstance(parent, cst.Attribute | cst.AugAssign | cst.Subscript) for parent in parents)
