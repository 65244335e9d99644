"""Inputs and answers to verify a Flow on, chosen so that its routers take their several branches."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import libcst as cst

from turnout._convert import inputs
from turnout._convert.flows.classes import FlowClass
from turnout._convert.flows.steps import Method, events
from turnout._convert.flows.usage import usage_of
from turnout._convert.moving.sources import UNKNOWN, conditions, find

_ID = "00000000-0000-4000-8000-000000000001"  # or else each side would make up its own
_MOST = 8


def sample_inputs(flow: FlowClass, given: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """The user's own, or else ordinary ones; empty and odd ones; each value that the steps test for."""
    found = [*given] or [_ordinary(flow)]
    ordinary = found[0]
    tested: list[Any] = [value for value in literals(flow.methods.values()) if isinstance(value, str)][:_MOST]
    numbers = [value for value in literals(flow.methods.values()) if not isinstance(value, str)][:_MOST]
    tested += [True, False, *(near for number in numbers for near in (number - 1, number, number + 1))]
    found += inputs.variants(ordinary)
    for value in tested:
        kinds = (int, float) if type(value) is int else (type(value),)
        found.append(ordinary | {name: value for name in ordinary if type(ordinary[name]) in kinds})
    declared = flow.model.model_fields.get("id") if flow.model else None
    same_id = {"id": _ID} if declared is None or declared.annotation is str else {}
    return [same_id | each for position, each in enumerate(found) if each not in found[:position]]


def sample_answers(flow: FlowClass) -> list[str]:
    """Texts that the steps test for, and so perhaps look for in an answer; and labels, which may be one."""
    tested = [value for value in literals(flow.methods.values()) if isinstance(value, str)]
    is_computed = any(UNKNOWN in step.labels for step in flow.steps)
    heard = [event for step in flow.steps for event in events(step.condition) if event not in flow.methods]
    return list(dict.fromkeys([*tested[:_MOST], *(heard if is_computed else ())]))


def literals(methods: Iterable[Method]) -> list[Any]:
    """The texts and numbers in these methods' conditions, keys aside."""
    return list(dict.fromkeys(value for method in methods for value in _literals(method) if value != ""))


def _literals(method: Method) -> Iterator[Any]:
    for test in conditions(lambda kind: find(method.node, kind)):
        found: list[Any] = [*find(test, cst.SimpleString), *find(test, cst.Integer), *find(test, cst.Float)]
        yield from (node.evaluated_value for node in found if not _is_key(method, node))


def _is_key(method: Method, node: cst.CSTNode) -> bool:
    parent = method.source.parents[node]
    match method.source.parents[parent]:
        case cst.Call(func=cst.Attribute(attr=cst.Name("get"))):
            return True
    return isinstance(parent, cst.Index)


def _ordinary(flow: FlowClass) -> dict[str, Any]:
    """A value for each field that steps read and none writes, and for each text that steps only tidy."""
    usages = [usage_of(step, flow.methods) for step in flow.steps]
    declared = flow.model.model_fields if flow.model else {}
    texts = {f"state.{name}" for name, field in declared.items() if field.annotation is str}
    made = {name for each in usages for name in each.writes - (each.tidies & texts)}
    used = {name for each in usages for name in each.reads} - made
    names = sorted({name.removeprefix("state.") for name in used if name.startswith("state.")} - {"id"})
    if flow.model is None:
        return {name: inputs.sample(name, str) for name in names if not hasattr(dict, name)}
    fields = {name: declared[name] for name in names if name in declared}
    return {
        name: field.default if _is_telling(field.default) else inputs.sample(name, field.annotation)
        for name, field in fields.items()
    }


def _is_telling(default: object) -> bool:
    """A default such as a file's name may be the only value that works."""
    return isinstance(default, str | int | float) and bool(default)
