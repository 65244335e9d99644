"""A Flow's steps, read from its source: what starts each, and which labels a router gives."""

from __future__ import annotations

import inspect
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from typing import Literal

import libcst as cst

from turnout._convert.moving import modules
from turnout._convert.moving.sources import UNKNOWN, Source, find, home_of
from turnout._convert.refusals import Refusal, Refused

TRIGGERS = ("start", "listen", "router")


@dataclass(frozen=True)
class Join:
    kind: Literal["and_", "or_"]
    parts: tuple[Condition, ...]


Condition = str | Join


@dataclass(frozen=True)
class Method:
    source: Source
    node: cst.FunctionDef

    @property
    def name(self) -> str:
        return self.node.name.value

    def refusal(self, feature: str, advice: str) -> Refusal:
        """Placed at the first decorator, which is where a step's condition stands."""
        return self.source.refusal((*self.node.decorators, self.node)[0], feature, advice)


@dataclass(frozen=True)
class Step(Method):
    """`labels` are what a router can return: None stands for no label, and UNKNOWN for a computed one."""

    condition: Condition | None
    is_start: bool
    is_router: bool
    labels: tuple[object, ...]

    @property
    def is_async(self) -> bool:
        return self.node.asynchronous is not None

    @property
    def takes_result(self) -> bool:
        given = self.node.params
        count = len([*given.posonly_params, *given.params]) + isinstance(given.star_arg, cst.Param)
        return count > 1 and not self.is_start

    @property
    def reads_result(self) -> bool:
        parameters = {each.name.value for each in find(self.node.params, cst.Param)[1:]}
        used = {name.value for name in find(self.node.body, cst.Name) if self.source.is_variable(name)}
        return self.takes_result and bool(parameters & used)

    @property
    def returns_value(self) -> bool:
        return any(each.value for each in _returns(self))


def crewai_name(source: Source, node: cst.CSTNode) -> str | None:
    """The name of the CrewAI function that this decorator or call uses, under whatever alias."""
    node = node.decorator if isinstance(node, cst.Decorator) else node
    function = source.value(node.func if isinstance(node, cst.Call) else node)
    is_theirs = inspect.isfunction(function) and modules.is_crewai(home_of(function))
    return function.__name__ if is_theirs else None


def step_of(method: Method) -> Step | None:
    source = method.source
    calls = [each.decorator for each in method.node.decorators if isinstance(each.decorator, cst.Call)]
    marks = [(kind, call) for call in calls if (kind := crewai_name(source, call)) in TRIGGERS]
    if not marks:
        return None
    given = [
        argument.value
        for _, call in marks
        for argument in call.args
        if argument.keyword is None or argument.keyword.value == "condition"
    ]
    if len(given) > 1:
        raise Refused(method.refusal(method.name, "It has two conditions. Join them with or_ or and_."))
    kinds = {kind for kind, _ in marks}
    return Step(
        source,
        method.node,
        condition=_condition(source, given[0]) if given else None,
        is_start="start" in kinds,
        is_router="router" in kinds,
        labels=tuple(dict.fromkeys(_labels(method))) if "router" in kinds else (),
    )


def events(condition: Condition | None) -> Iterator[str]:
    """The steps and labels that a condition names."""
    if isinstance(condition, Join):
        for part in condition.parts:
            yield from events(part)
    elif condition:
        yield condition


def _condition(source: Source, node: cst.BaseExpression) -> Condition:
    if isinstance(node, cst.Call) and (kind := crewai_name(source, node)) in ("and_", "or_"):
        parts = tuple(_condition(source, argument.value) for argument in node.args)
        return Join("and_" if kind == "and_" else "or_", parts) if len(parts) > 1 else parts[0]
    if isinstance(text := _constant(source, node), str):
        return text
    if isinstance(node, cst.Name) and isinstance(source.bindings(node)[-1].node, cst.FunctionDef):
        return node.value
    if isinstance(node, cst.Attribute) and callable(source.value(node)):  # a base class's step
        return node.attr.value
    advice = "The condition is computed. Write its steps and labels out in the decorator."
    raise Refused(source.refusal(node, source.code(node), advice))


def _constant(source: Source, node: cst.BaseExpression) -> object:
    """The text that a literal, a constant or an enum's member stands for. Else None or UNKNOWN."""
    node = source.assigned(node) if isinstance(node, cst.Name) else node
    if isinstance(node, cst.SimpleString | cst.ConcatenatedString):
        return node.evaluated_value or UNKNOWN
    if isinstance(node, cst.Name) and node.value == "None":
        return None
    if not isinstance(node, cst.Name | cst.Attribute):
        return UNKNOWN
    value = source.value(node)
    if isinstance(node, cst.Attribute) and isinstance(owner := source.value(node.value), type | Enum):
        value = getattr(owner, node.attr.value, UNKNOWN)
    value = value.value if isinstance(value, Enum) else value
    return value if isinstance(value, str) else UNKNOWN


def _labels(router: Method) -> Iterator[object]:
    waiting = [each.value for each in _returns(router)]
    while waiting:
        value = waiting.pop(0)
        if isinstance(value, cst.IfExp):
            waiting[:0] = [value.body, value.orelse]
        else:
            yield value and _constant(router.source, value)
    if not _always_leaves(router.node.body):
        yield None


def _returns(method: Method) -> list[cst.Return]:
    found = find(method.node, cst.Return)
    return [each for each in found if method.source.enclosing(each, cst.FunctionDef) is method.node]


def _always_leaves(node: cst.CSTNode | None) -> bool:
    match node:
        case cst.IndentedBlock() | cst.SimpleStatementSuite() | cst.SimpleStatementLine():
            return _always_leaves(node.body[-1])
        case cst.If():
            return _always_leaves(node.body) and _always_leaves(node.orelse)
        case cst.Else():
            return _always_leaves(node.body)
    return isinstance(node, cst.Return | cst.Raise)
