"""Rewriting a piece of the user's code for its new module, and asking for all that it names."""

from __future__ import annotations

import inspect
import re
from types import ModuleType
from typing import TYPE_CHECKING, Any

import libcst as cst

from turnout._convert.moving import bridge, modules, secrets
from turnout._convert.moving.names import Ref
from turnout._convert.moving.sources import Imported, home_of, is_bridged, is_crewai_tool

if TYPE_CHECKING:
    from turnout._convert.moving.copies import Copy

ANY = Ref.to("typing", "Any")
_UNKNOWN_TO_LANGCHAIN = {
    "cache_function": "LangChain tools have no cache. Cache inside the function, or mark it with @query.",
    "max_usage_count": "Count the calls inside the tool, or use LangChain's ToolCallLimitMiddleware.",
    "result_schema": "Return the text that the model should see.",
    "tool_failure_policy": "Handle the error inside the tool.",
}


class Rewriter(cst.CSTTransformer):
    def __init__(self, copy: Copy) -> None:
        self.copy, self.source = copy, copy.source
        self._replaced: dict[cst.CSTNode, cst.CSTNode] = {}

    def rewrite(self, node: cst.CSTNode) -> Any:
        return node.visit(self)

    def special(self, node: cst.CSTNode) -> cst.CSTNode | None:
        """What takes the place of this node and all that is in it, if anything."""
        return self._from_module(node) if isinstance(node, cst.Attribute) else None

    def on_visit(self, node: cst.CSTNode) -> bool:
        if (replacement := self.special(node)) is not None:
            self._replaced[node] = replacement
        return replacement is None and not isinstance(node, cst.Import | cst.ImportFrom)

    def on_leave(self, original_node: cst.CSTNodeT, updated_node: cst.CSTNodeT) -> Any:
        return self._replaced.pop(original_node, None) or super().on_leave(original_node, updated_node)

    def leave_Name(self, original_node: cst.Name, updated_node: cst.Name) -> cst.BaseExpression:
        source, name = self.source, original_node.value
        if not source.is_variable(original_node):
            return updated_node
        if name == "__file__":
            return cst.Name(self.copy.old_file())
        bindings = source.bindings(original_node)
        for imported in filter(None, map(source.imported, bindings)):
            if self._target(imported) is None and modules.needs_crewai(_whole(imported)):
                return self._missing(original_node)
        is_global = all(binding.scope is source.top for binding in bindings)
        return updated_node if not is_global or self.copy.need(name) else self._missing(original_node)

    def leave_SimpleString(self, original_node: cst.SimpleString, updated_node: cst.SimpleString) -> Any:
        self.copy.mover.refusals += secrets.refusals(self.source, original_node)
        if not self.source.is_quoted_annotation(original_node):
            return updated_node

        def keep(name: re.Match[str]) -> str:
            return name[0] if self.copy.need(name[0].partition(".")[0]) else self.copy.use(ANY)

        return updated_node.with_changes(value=re.sub(r"[^\W\d][\w.]*", keep, updated_node.value))

    def leave_FormattedStringText(self, original_node: cst.FormattedStringText, updated_node: Any) -> Any:
        self.copy.mover.refusals += secrets.refusals(self.source, original_node)
        return updated_node

    def leave_Comment(self, original_node: cst.Comment, updated_node: cst.Comment) -> cst.Comment:
        self.copy.mover.refusals += secrets.refusals(self.source, original_node)
        return updated_node

    def leave_Import(self, original_node: cst.Import, updated_node: cst.Import) -> Any:
        return self._imports(original_node)

    def leave_ImportFrom(self, original_node: cst.ImportFrom, updated_node: cst.ImportFrom) -> Any:
        return self._imports(original_node)

    def leave_Call(self, original_node: cst.Call, updated_node: cst.Call) -> cst.BaseExpression:
        called = self.source.value(original_node.func)
        if is_bridged(called):
            adapter = self.copy.use(Ref.to(f".{bridge.MODULE}", bridge.ADAPTER))
            return cst.Call(cst.Name(adapter), [cst.Arg(updated_node)])
        is_decorator = modules.is_crewai(home_of(called)) and getattr(called, "__name__", "") == "tool"
        if is_decorator or is_crewai_tool(called):
            return updated_node.with_changes(
                args=list(map(self._option, original_node.args, updated_node.args))
            )
        match original_node.func, updated_node.func:
            case cst.Attribute(value=tool, attr=cst.Name("run" | "arun")), cst.Attribute() as method:
                return self._invocation(tool, method, updated_node)
        return updated_node

    def leave_Attribute(self, original_node: cst.Attribute, updated_node: cst.Attribute) -> cst.Attribute:
        kind, name = self._tool_class(original_node.value), original_node.attr
        if is_bridged(kind):
            return updated_node.with_changes(value=cst.Attribute(updated_node.value, cst.Name("inner")))
        return updated_node.with_changes(attr=self._field(name)) if kind else updated_node

    def leave_AnnAssign(self, original_node: cst.AnnAssign, updated_node: cst.AnnAssign) -> cst.AnnAssign:
        """A field of a tool's class."""
        owner = list(self.source.ancestors(original_node))[2:3]
        bases = [self.source.value(base.value) for parent in owner for base in getattr(parent, "bases", ())]
        is_field = any(map(is_crewai_tool, bases)) and not any(map(is_bridged, bases))
        if is_field and isinstance(original_node.target, cst.Name):
            return updated_node.with_changes(target=self._field(original_node.target))
        return updated_node

    def _option(self, written: cst.Arg, moved: cst.Arg) -> cst.Arg:
        return moved.with_changes(keyword=self._field(written.keyword)) if written.keyword else moved

    def _field(self, name: cst.Name) -> cst.Name:
        """What a LangChain tool calls this field of a CrewAI tool."""
        if name.value in _UNKNOWN_TO_LANGCHAIN:
            self.copy.refuse(name, name.value, _UNKNOWN_TO_LANGCHAIN[name.value])
        return cst.Name("return_direct") if name.value == "result_as_answer" else name

    def _tool_class(self, node: cst.BaseExpression) -> Any:
        """The class of the CrewAI tool that this expression gives, where the source says so."""
        made = self.source.assigned(node)
        called = self.source.value(made.func) if isinstance(made, cst.Call) else None
        return next(filter(is_crewai_tool, (type(self.source.value(node)), called)), None)

    def _invocation(self, tool: cst.BaseExpression, method: cst.Attribute, call: cst.Call) -> cst.Call:
        """CrewAI's `tool.run(a=1)` is LangChain's `tool.invoke({"a": 1})`."""
        if (kind := self._tool_class(tool)) is None or is_bridged(kind):
            return call
        body = getattr(self.source.value(tool), "func", None) or kind._run
        names = [name for name in inspect.signature(body).parameters if name != "self"]
        entries: list[cst.BaseDictElement] = []
        for position, argument in enumerate(call.args):
            if argument.star == "**":
                entries.append(cst.StarredDictElement(argument.value))
            elif argument.keyword or (position < len(names) and not argument.star):
                name = argument.keyword.value if argument.keyword else names[position]
                entries.append(cst.DictElement(cst.SimpleString(f'"{name}"'), argument.value))
            else:
                self.copy.refuse(tool, f"{self.source.code(tool)}.run", "Give it its arguments by name.")
        invoke = cst.Name(method.attr.value.replace("run", "invoke"))
        return call.with_changes(func=method.with_changes(attr=invoke), args=[cst.Arg(cst.Dict(entries))])

    def _from_module(self, node: cst.Attribute) -> cst.CSTNode | None:
        """`tools.lookup`, where the module `tools` cannot be imported any more."""
        module = self.source.value(node.value)
        if not isinstance(module, ModuleType) or isinstance(self.source.value(node), ModuleType):
            return None
        if not modules.needs_crewai(module.__name__):
            if not self._is_reached_through_crewai(node.value):
                return None
            target: Ref | None = Ref.to(module.__name__, node.attr.value)
        else:
            target = self.copy.mover.resolve(module.__name__, node.attr.value)
        parent = self.source.parents[node]
        if target and getattr(parent, "target", None) is node:
            self.copy.refuse(node, self.source.code(node), "Set it in its own module, through a function.")
        return cst.Name(self.copy.use(target)) if target else self._missing(node)

    def _is_reached_through_crewai(self, node: cst.BaseExpression) -> bool:
        while isinstance(node, cst.Attribute):
            node = node.value
        return modules.needs_crewai(home_of(self.source.value(node)))

    def _missing(self, node: cst.CSTNode) -> cst.Name:
        if not self.source.is_annotation(node):
            advice = "It cannot be had without crewai. Take it out of the code that the graph needs."
            self.copy.refuse(node, self.source.code(node), advice)
        return cst.Name(self.copy.use(ANY))

    def _target(self, imported: Imported) -> Ref | None:
        return self.copy.mover.resolve(imported.module, imported.name, move=False) if imported.name else None

    def _imports(self, statement: cst.Import | cst.ImportFrom) -> Any:
        """An import inside a function or a `try` stays where it is."""
        lines = [line for bound in self.source.imports(statement) if (line := self.copy.import_line(*bound))]
        parsed = [cst.ensure_type(cst.parse_statement(line), cst.SimpleStatementLine) for line in lines]
        return cst.FlattenSentinel([line.body[0] for line in parsed]) if lines else cst.RemoveFromParent()


def _whole(imported: Imported) -> str:
    return f"{imported.module}.{imported.name}" if imported.name else imported.module
