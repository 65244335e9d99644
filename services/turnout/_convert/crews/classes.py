"""A `@CrewBase` class as a plain one, with what its YAML says written into it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import libcst as cst
import yaml

from turnout._convert.literals import literal
from turnout._convert.moving import modules, secrets
from turnout._convert.moving.sources import Source, find, home_of
from turnout._convert.refusals import Refusal

_FILES = {"agents_config": "config/agents.yaml", "tasks_config": "config/tasks.yaml"}
_MADE_ONCE = ("agent", "task", "tool", "llm", "callback")
_MARKS = (*_MADE_ONCE, "crew", "before_kickoff", "after_kickoff", "output_json", "output_pydantic")
# For a YAML key whose text names members of the class: the mark that those have.
_NAMES = {"agent": "agent", "context": "task", "tools": "tool", "llm": "llm", "step_callback": "callback"}
# CrewAI looks these up, and then its Task discards what it found.
_IGNORED = ("output_json", "output_pydantic")


@dataclass(frozen=True)
class Option:
    """A keyword argument: its source, its value where that is known, and where the user wrote it."""

    name: str
    code: str
    value: Any = None
    file: str | None = None
    line: int | None = None


def crewai_name(source: Source, node: cst.CSTNode) -> str | None:
    """What CrewAI itself calls the class or function that this expression names."""
    value = source.value(node)
    return getattr(value, "__name__", None) if modules.is_crewai(home_of(value)) else None


class CrewClass:
    def __init__(self, source: Source, node: cst.ClassDef, helpers: Mapping[str, str]) -> None:
        self._source, self._node, self._helpers = source, node, helpers
        self._members = {
            member.name.value: (member, mark)
            for member in node.body.body
            if isinstance(member, cst.FunctionDef | cst.ClassDef)
            for decorator in member.decorators
            if (mark := crewai_name(source, decorator.decorator)) in _MARKS
        }
        self._read: set[cst.CSTNode] = set()
        self._refusals: list[Refusal] = []

    def entry(self, node: cst.BaseExpression) -> list[Option] | None:
        """The options in `self.agents_config["name"]`."""
        attribute, keys = self._path(node)
        if attribute is None or len(keys) != 1:
            return None
        file, document, lines = self._yaml(attribute.attr.value)
        if not isinstance(entry := document.get(keys[0]), dict):
            return None
        self._read.add(attribute)
        found = [
            Option(key, self._code(key, value), value, str(file), lines.get((keys[0], key)))
            for key, value in entry.items()
            if value is not None and key not in _IGNORED
        ]
        advice = "A secret is never copied. Read it from the environment in Python, and convert again."
        self._refusals += [
            Refusal(f"the secret in {each.name}", each.file, each.line, advice)
            for each in found
            if secrets.is_in(each.value, each.name)
        ]
        return found

    def setting(self, node: cst.Subscript) -> cst.BaseExpression | None:
        """The value of `self.agents_config["name"]["role"]`, where it is read."""
        _, keys = self._path(node)
        is_written = getattr(self._source.parents[node], "target", None) is node
        entry = self.entry(node.value) if len(keys) == 2 and not is_written else None
        return next((cst.parse_expression(each.code) for each in entry or () if each.name == keys[1]), None)

    def implied(self, kind: str, call: cst.Call) -> list[Option]:
        """The options that the decorators give to what a method returns."""
        method = self._source.enclosing(call, cst.FunctionDef)
        name = method.name.value if method else ""
        if kind == "Task" and name in self._marked("task"):
            return [Option("name", literal(name))]
        if kind != "Crew" or name not in self._marked("crew"):
            return []
        self._read.add(self._members[name][0])
        hooks = {mark: self._marked(mark) for mark in ("before_kickoff", "after_kickoff")}
        return [
            Option(f"{mark}_callbacks", f"[{', '.join(f'self.{name}' for name in names)}]")
            for mark, names in hooks.items()
            if names
        ]

    def kind_made_by(self, call: cst.Call) -> str | None:
        """`Task` for `self.research()`, where that method has `@task`."""
        owner, _, name = self._source.code(call.func).partition(".")
        marks = (mark for mark in ("agent", "task", "crew") if owner == "self" and name in self._marked(mark))
        return next(map(str.title, marks), None)

    def as_plain_class(self, updated: cst.ClassDef) -> cst.ClassDef:
        pairs = zip(self._node.body.body, updated.body.body, strict=True)
        body = [self._member(written, now) for written, now in pairs if not self._is_wiring(written)]
        marks = zip(self._node.decorators, updated.decorators, strict=True)
        others = [now for was, now in marks if crewai_name(self._source, was.decorator) != "CrewBase"]
        return updated.with_changes(decorators=others, body=updated.body.with_changes(body=body))

    def refusals(self) -> Iterator[Refusal]:
        """Only once every call in the class has been rewritten."""
        source = self._source
        yield from self._refusals
        for node in find(self._node, cst.Attribute):
            if node.attr.value in _FILES and node not in self._read:
                advice = 'The YAML is written into the code. Read it as `["name"]` or `["name"]["key"]`.'
                yield source.refusal(node, source.code(node), f"{advice} The name must be in the file.")
            elif node.attr.value == "get_mcp_tools":
                yield source.refusal(node, "get_mcp_tools", "Load them with langchain-mcp-adapters.")
        has_hooks = self._marked("before_kickoff") or self._marked("after_kickoff")
        for name in self._marked("crew") if has_hooks else ():
            if (method := self._members[name][0]) not in self._read:
                yield source.refusal(
                    method, name, "Call Crew(...) in this method, so that it gets the hooks."
                )

    def _marked(self, mark: str) -> list[str]:
        return [name for name, (_, has) in self._members.items() if has == mark]

    def _member(self, written: Any, now: Any) -> Any:
        mark = next((mark for member, mark in self._members.values() if member is written), None)
        if mark is None:
            return now
        once = [cst.Name(self._helpers["once"])] if mark in _MADE_ONCE else []
        decorators = []
        for was, decorator in zip(written.decorators, now.decorators, strict=True):
            is_mark = crewai_name(self._source, was.decorator) == mark
            decorators += (
                [decorator.with_changes(decorator=name) for name in once] if is_mark else [decorator]
            )
        now = now.with_changes(decorators=decorators)
        return self._with_members(now) if mark == "crew" else now

    def _with_members(self, method: cst.FunctionDef) -> cst.FunctionDef:
        """`@crew` sets `self.tasks` and `self.agents` before the method runs."""
        used = {self._source.code(node) for node in find(self._node, cst.Attribute)}
        tasks, agents = (", ".join(f"self.{name}()" for name in self._marked(m)) for m in ("task", "agent"))
        lines = [f"self.tasks = [{tasks}]"] if used & {"self.tasks", "self.agents"} else []
        if "self.agents" in used:
            lines.append(f"self.agents = {self._helpers['staff']}(self.tasks, [{agents}])")
        body: list[Any] = list(method.body.body)
        if isinstance(method.body, cst.SimpleStatementSuite):
            body = [cst.SimpleStatementLine(body)]
        start = int(method.get_docstring() is not None)
        body[start:start] = map(cst.parse_statement, lines)
        return method.with_changes(body=cst.IndentedBlock(body))

    def _is_wiring(self, statement: cst.CSTNode) -> bool:
        match statement:
            case cst.SimpleStatementLine(body=[cst.Assign(targets=[cst.AssignTarget(cst.Name(name))])]):
                return name in _FILES
            case cst.SimpleStatementLine(body=[cst.AnnAssign(target=cst.Name(name))]):
                return name in (*_FILES, "agents", "tasks")
        return False

    def _path(self, node: cst.BaseExpression) -> tuple[cst.Attribute | None, list[Any]]:
        """`self.tasks_config["a"]["b"]` as the attribute and its keys."""
        match node:
            case cst.Attribute(value=cst.Name("self"), attr=cst.Name(name)) if name in _FILES:
                return node, []
            case cst.Subscript(slice=[cst.SubscriptElement(cst.Index(cst.SimpleString() as key))]):
                attribute, keys = self._path(node.value)
                return attribute, [*keys, key.evaluated_value]
        return None, []

    def _yaml(self, attribute: str) -> tuple[Path, dict[str, Any], dict[tuple[str, str], int]]:
        """The file, its content, and the line of each entry's keys."""
        live = vars(self._source.module).get(self._node.name.value)
        file = self._source.file.parent / str(getattr(live, attribute, _FILES[attribute]))
        try:
            text = file.read_text("utf-8")
            document, tree = yaml.safe_load(text), yaml.compose(text, yaml.SafeLoader)
        except (OSError, ValueError, yaml.YAMLError) as error:
            advice = f"It cannot be read: {' '.join(str(error).split())}"
            self._refusals.append(Refusal(attribute, str(file), None, advice))
            return file, {}, {}
        if tree is None or not isinstance(document, dict):
            return file, {}, {}
        entries = [(name, entry) for name, entry in tree.value if isinstance(entry, yaml.MappingNode)]
        lines = {
            (name.value, key.value): key.start_mark.line + 1 for name, e in entries for key, _ in e.value
        }
        return file, document, lines

    def _code(self, key: str, value: Any) -> str:
        if key not in _NAMES:
            return literal(value)
        if isinstance(value, list):
            return f"[{', '.join(self._code(key, each) for each in value)}]"
        if value not in self._marked(_NAMES[key]):
            return literal(value)
        return f"self.{value}()"
