"""Inputs to verify a crew on, chosen so that the code that builds it takes its several branches."""

from __future__ import annotations

import ast
import inspect
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import libcst as cst

from turnout._convert import inputs
from turnout._convert.crews.building import Builder
from turnout._convert.moving import Mover
from turnout._convert.moving.sources import conditions, find
from turnout._convert.target import Target

_MOST_TESTED = 8
_PLACEHOLDER = re.compile(r"\{([A-Za-z_][A-Za-z0-9_-]*)\}")


def sample_arguments(target: Target, builder: Builder) -> list[dict[str, Any]]:
    """The user's own first. Then ordinary ones; empty and odd ones; and each changed alone."""
    ordinary = {each.name: _ordinary(each) for each in builder.parameters}
    found = [ordinary | given for given in target.inputs] or [ordinary]
    ordinary = found[0]
    found += inputs.variants(ordinary)
    optional = {each.name for each in builder.parameters if each.default is not each.empty}
    found.append({name: value for name, value in ordinary.items() if name not in optional})
    found += [ordinary | {each.name: inputs.empty(ordinary[each.name])} for each in builder.parameters]
    tested = dict.fromkeys(_tested(Path(target.module.__file__ or ""), builder))
    found += [ordinary | {name: value} for name, value in list(tested)[:_MOST_TESTED]]
    return distinct(found)


def sample_answers(mover: Mover) -> list[str]:
    """The texts that moved code tests for, since that may be a crew's answer."""
    tests = conditions(lambda kind: [node for _, node in mover.moved(kind)])
    texts = (each for test in tests for each in find(test, cst.SimpleString))
    return list(dict.fromkeys(filter(None, (str(each.evaluated_value) for each in texts))))[:_MOST_TESTED]


def placeholders(crew: Any) -> list[str]:
    """The inputs that the crew's texts name, and those that its `before_kickoff` functions ask for."""
    agents = [*crew.agents, *(task.agent for task in crew.tasks if task.agent)]
    texts = [
        text for task in crew.tasks for text in (task.description, task.expected_output, task.output_file)
    ]
    texts += [text for agent in agents for text in (agent.role, agent.goal, agent.backstory)]
    asked, supplied = _Asked(), set[str]()
    for callback in crew.before_kickoff_callbacks:
        with suppress(Exception):  # playing the crew will say what is wrong
            supplied.update(callback(asked) or ())
    named = [name for text in texts for name in _PLACEHOLDER.findall(text or "") if name not in supplied]
    return list(dict.fromkeys([*asked.missed, *named]))


def distinct(found: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    return [each for position, each in enumerate(found) if each not in found[:position]]


class _Asked(dict[str, Any]):
    def __init__(self) -> None:
        self.missed: list[str] = []

    def __missing__(self, name: str) -> Any:
        self.missed.append(name)
        return inputs.sample(name)

    def get(self, name: str, default: Any = None) -> Any:
        return self[name]


def _ordinary(parameter: inspect.Parameter) -> Any:
    """A default such as a model's name may be the only value that works."""
    default = parameter.default
    if default is not parameter.empty and default:
        return default
    if parameter.annotation is not parameter.empty:
        return inputs.sample(parameter.name, parameter.annotation)
    unstated = list if inputs.is_history(parameter.name) else str
    return inputs.sample(parameter.name, unstated if default in (parameter.empty, None) else type(default))


def _tested(file: Path, builder: Builder) -> Iterator[tuple[str, Any]]:
    """Each parameter with the values that the module compares it with."""
    names = {each.name for each in builder.parameters}
    for test in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(test, ast.Compare):
            subject, sides = [test.left, *test.comparators], [test.left, *test.comparators]
        elif isinstance(test, ast.Match):
            subject, sides = [test.subject], [case.pattern for case in test.cases]  # type: ignore[misc]
        else:
            continue
        nodes = [node for side in subject for node in ast.walk(side)]
        used = names & {getattr(node, "id", getattr(node, "attr", "")) for node in nodes}
        values = [node.value for side in sides for node in ast.walk(side) if isinstance(node, ast.Constant)]
        for value in values:
            near = [value - 1, value, value + 1] if type(value) in (int, float) else [value]  # type: ignore[operator]
            for parameter in builder.parameters:
                if parameter.name in used and (value is None or type(value) is type(_ordinary(parameter))):
                    yield from ((parameter.name, each) for each in near)
