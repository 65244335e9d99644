"""One of the user's modules, with its agents, tasks and crews written as the runtime takes them."""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

import libcst as cst

from turnout._convert.crews import options
from turnout._convert.crews.classes import CrewClass, Option, crewai_name
from turnout._convert.moving.names import unused
from turnout._convert.moving.sources import Source, find, is_crewai_tool
from turnout._convert.refusals import Refusal

HELPERS = ("configured", "once", "staff")
_TAKE_OUT = "Take it out of the code that the graph needs."
_INSTEAD = {
    "output": "Read a callback's argument, or `tasks_output` of the crew's result.",
    "usage_metrics": "Count tokens with LangChain's UsageMetadataCallbackHandler.",
    **dict.fromkeys(("execute_sync", "execute_task"), "Use `agent.kickoff(text)`, or a crew of one task."),
}
_TIGHT = cst.AssignEqual(cst.SimpleWhitespace(""), cst.SimpleWhitespace(""))


@dataclass(frozen=True)
class Rewritten:
    """`refusals` come with the line of the module that each belongs to, since some are in its YAML."""

    module: cst.Module
    refusals: list[tuple[int, Refusal]]


def rewrite(source: Source, without: Collection[str]) -> Rewritten:
    rewriter = _Rewriter(source, without)
    tree = source.tree.visit(rewriter)
    # The mover turns these into imports of the runtime, as it does with `Agent`.
    helpers = [f"from crewai import {name} as {alias}" for name, alias in rewriter.helpers.items()]
    body = [*tree.body, *map(cst.parse_statement, helpers)]
    return Rewritten(tree.with_changes(body=body), rewriter.refusals)


def kind_of(source: Source, call: cst.CSTNode) -> str | None:
    """Which of CrewAI's classes this call makes an instance of, if any."""
    name = crewai_name(source, call.func) if isinstance(call, cst.Call) else None
    return name if name in options.KINDS else None


class _Rewriter(cst.CSTTransformer):
    def __init__(self, source: Source, without: Collection[str]) -> None:
        self._source, self._without = source, without
        self.helpers = {name: unused(name, source.names) for name in HELPERS}
        self.refusals: list[tuple[int, Refusal]] = []
        self._classes = {
            node: CrewClass(source, node, self.helpers)
            for node in find(source.tree, cst.ClassDef)
            if any(crewai_name(source, each.decorator) == "CrewBase" for each in node.decorators)
        }

    def leave_ClassDef(self, original_node: cst.ClassDef, updated_node: cst.ClassDef) -> cst.ClassDef:
        for base in original_node.bases:
            if crewai_name(self._source, base.value) in options.KINDS:
                advice = "Its methods work on CrewAI's insides. Build a plain one in a function instead."
                self._refuse(base, f"a subclass of {self._source.code(base.value)}", advice)
        if (owner := self._classes.get(original_node)) is None:
            return updated_node
        plain = owner.as_plain_class(updated_node)
        self.refusals += [(self._source.line(original_node), each) for each in owner.refusals()]
        return plain

    def leave_Subscript(self, original_node: cst.Subscript, updated_node: cst.Subscript) -> Any:
        owner = self._owner(original_node)
        return (owner and owner.setting(original_node)) or updated_node

    def leave_Attribute(self, original_node: cst.Attribute, updated_node: cst.Attribute) -> cst.Attribute:
        """No run would show that it is missing, if it is read in the body of a tool or a callback."""
        made, name = self._source.assigned(original_node.value), original_node.attr.value
        if not isinstance(made, cst.Call):
            return updated_node
        owner = self._owner(original_node)
        kind = kind_of(self._source, made) or (owner and owner.kind_made_by(made))
        is_written = getattr(self._source.parents[original_node], "target", None) is original_node
        if kind and not is_written and options.is_lost(kind, name):
            advice = f"The graph's {kind} has none. {_INSTEAD.get(name, _TAKE_OUT)}"
            self._refuse(original_node, self._source.code(original_node), advice)
        return updated_node

    def leave_Call(self, original_node: cst.Call, updated_node: cst.Call) -> cst.BaseExpression:
        match original_node.func:
            case cst.Attribute(value=owner_class, attr=cst.Name("from_langchain")) if is_crewai_tool(
                self._source.value(owner_class)
            ):
                return updated_node.args[0].value
        if (kind := kind_of(self._source, original_node)) is None:
            return updated_node
        arguments, from_yaml, unread = list[cst.Arg](), list[Option](), list[cst.Arg]()
        owner = self._owner(original_node)
        for written, argument in zip(original_node.args, updated_node.args, strict=True):
            name = written.keyword and written.keyword.value
            entry = owner.entry(written.value) if owner and name == "config" else None
            if entry is not None:
                from_yaml = entry
            elif (name == "config" and kind in ("Agent", "Task")) or (written.star and kind != "LLM"):
                unread.append(cst.Arg(argument.value))
            elif not name or self._keeps(kind, self._option(name, written), written):
                arguments.append(argument)
        given = {argument.keyword.value for argument in arguments if argument.keyword}
        from_yaml = [each for each in from_yaml if each.name not in given]
        added = [_argument(each) for each in from_yaml if self._keeps(kind, each, original_node)]
        arguments = [*added, *arguments]
        if owner:
            arguments = list(_merged(owner.implied(kind, original_node), arguments))
        if unread:
            gone = [name for name in options.ADVISED if options.is_left_out(name, self._without)]
            arguments += [_argument(Option(name, "False")) for name in gone]
            configured = cst.Name(self.helpers["configured"])
            return cst.Call(configured, [cst.Arg(updated_node.func), *unread, *arguments])
        return updated_node.with_changes(args=arguments)

    def _option(self, name: str, argument: cst.Arg) -> Option:
        value = self._source.assigned(argument.value)
        try:
            known = ast.literal_eval(f"({self._source.code(value)})")
        except (ValueError, SyntaxError):
            known = "words" if isinstance(value, cst.FormattedString) else options.UNKNOWN
        if known is not options.UNKNOWN and value is not argument.value and not isinstance(known, str):
            known = options.UNKNOWN  # a variable's list may be filled later
        return Option(name, "", known, str(self._source.file), self._source.line(argument))

    def _keeps(self, kind: str, option: Option, where: cst.CSTNode) -> bool:
        if options.is_left_out(option.name, self._without):
            return False
        if options.is_kept(kind, option.name, option.value):
            return True
        if not options.is_idle(kind, option.name, option.value):
            refusal = Refusal(option.name, option.file, option.line, options.advice(kind, option.name))
            self.refusals.append((self._source.line(where), refusal))
        return False

    def _owner(self, node: cst.CSTNode) -> CrewClass | None:
        return next(filter(None, map(self._classes.get, self._source.ancestors(node))), None)  # type: ignore[arg-type]

    def _refuse(self, node: cst.CSTNode, feature: str, advice: str) -> None:
        self.refusals.append((self._source.line(node), self._source.refusal(node, feature, advice)))


def _argument(option: Option) -> cst.Arg:
    return cst.Arg(cst.parse_expression(option.code), cst.Name(option.name), _TIGHT)


def _merged(implied: list[Option], arguments: list[cst.Arg]) -> Iterator[cst.Arg]:
    """What the class implies comes after what the call says: a list grows, and a name stays."""
    waiting = {option.name: _argument(option) for option in implied}
    for argument in arguments:
        more = waiting.pop(argument.keyword.value, None) if argument.keyword else None
        if more and isinstance(more.value, cst.List):
            both = cst.List([cst.StarredElement(argument.value), *more.value.elements])
            yield argument.with_changes(value=both)
        else:
            yield argument
    yield from waiting.values()
