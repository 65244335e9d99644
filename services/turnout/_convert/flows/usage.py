"""Which fields of the state, and which attributes, a step reads and writes, as far as its source shows."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import libcst as cst

from turnout._convert.flows.steps import Method
from turnout._convert.moving.sources import Source, find

_BY_KEY = {"get", "setdefault", "pop"}
_MUTATORS = {"append", "extend", "insert", "remove", "pop", "clear", "sort", "reverse", "add", "discard"}
_MUTATORS |= {"update", "setdefault", "popitem"}


@dataclass
class Usage:
    """Names are as the user would write them after `self.`: "state.total", "client"."""

    reads: set[str] = field(default_factory=set)
    writes: set[str] = field(default_factory=set)
    tidies: set[str] = field(default_factory=set)  # as in `self.state.text = self.state.text.strip()`


def on_self(method: Method) -> Iterator[cst.Attribute]:
    """Each `self.something` in a method."""
    for node in find(method.node.body, cst.Attribute):
        if isinstance(node.value, cst.Name) and node.value.value == "self":
            yield node


def usage_of(step: Method, methods: Mapping[str, Method]) -> Usage:
    """Takes in the methods that the step calls."""
    usage, reached = Usage(), [step]
    for method in reached:
        for attribute in on_self(method):
            if (name := attribute.attr.value) in methods:
                reached += [] if methods[name] in reached else [methods[name]]
                continue
            node: cst.CSTNode = attribute
            if name == "state":
                node, key = _field(method.source, attribute)
                if key is None:
                    continue
                name = f"state.{key}"
            (usage.writes if _is_written(method.source, node) else usage.reads).add(name)
            assignment = method.source.enclosing(node, cst.Assign)
            if assignment and assignment.targets[0].target is not node:
                usage.tidies |= {name} if assignment.targets[0].target.deep_equals(node) else set()
    return usage


def _field(source: Source, state: cst.Attribute) -> tuple[cst.CSTNode, str | None]:
    """The expression that picks one field of the state, with that field's name."""
    match parent := source.parents[state]:
        case cst.Subscript(slice=[cst.SubscriptElement(slice=cst.Index(value=cst.SimpleString() as key))]):
            return parent, key.raw_value
        case cst.Attribute(attr=cst.Name(name)):
            match source.parents[parent]:
                case cst.Call(args=[cst.Arg(value=cst.SimpleString() as key), *_]) as call if name in _BY_KEY:
                    return (call if name == "get" else state), key.raw_value
            return parent, name
    return state, None


def _is_written(source: Source, node: cst.CSTNode) -> bool:
    parent = source.parents[node]
    match parent:
        case cst.Attribute(attr=cst.Name(name)) if name in _MUTATORS:
            return True
        case cst.Attribute() | cst.Subscript() | cst.Element() | cst.Tuple():
            return _is_written(source, parent)
    return getattr(parent, "target", None) is node
