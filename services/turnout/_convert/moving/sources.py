"""One of the user's modules as a syntax tree, with what each name in it means."""

from __future__ import annotations

import importlib
import inspect
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple, Protocol, TypeVar

import libcst as cst
from libcst import metadata
from libcst.helpers import get_full_name_for_node

from turnout._convert.moving import modules
from turnout._convert.refusals import Refusal

N = TypeVar("N", bound=cst.CSTNode)
UNKNOWN: Any = object()


class Rewritten(Protocol):
    @property
    def module(self) -> cst.Module: ...
    @property
    def refusals(self) -> Sequence[tuple[int, Refusal]]: ...


Rewrite = Callable[["Source"], Rewritten]


class Imported(NamedTuple):
    """What an import binds: a module, or with `name` something in it."""

    statement: cst.Import | cst.ImportFrom
    alias: cst.ImportAlias
    module: str
    name: str | None


class Source:
    def __init__(self, module: ModuleType, rewrite: Rewrite | None = None) -> None:
        self.module = module
        self.file = Path(module.__file__ or "").resolve()
        written = cst.parse_module(self.file.read_bytes())
        places = metadata.MetadataWrapper(written, unsafe_skip_copy=True).resolve(metadata.PositionProvider)
        self._written = written.code.splitlines()
        self._ends = [0, *(places[statement].end.line for statement in written.body)]
        rewritten = rewrite(Source(module)) if rewrite else None
        self._refusals = rewritten.refusals if rewritten else ()
        wrapper = metadata.MetadataWrapper(rewritten.module if rewritten else written)
        self.tree = wrapper.module
        self.parents = wrapper.resolve(metadata.ParentNodeProvider)
        self._lines = self.tree.code.splitlines()
        self._positions = wrapper.resolve(metadata.PositionProvider)
        self._scopes = wrapper.resolve(metadata.ScopeProvider)
        scopes = {scope for scope in self._scopes.values() if scope}
        self._accesses = {access.node: access for scope in scopes for access in scope.accesses}
        top = self._scopes[self.tree]
        assert top is not None
        self.top = top
        self.names = {name.value for name in find(self.tree, cst.Name) if self.is_variable(name)}
        self.names |= {assignment.name for assignment in top.assignments}

    def line(self, node: cst.CSTNode) -> int:
        """The node's line in the user's file, which the rewriting may have moved it from."""
        statement = self.child_of(self.tree, node)
        now = self._positions[node].start.line
        span, text = self._span(statement), self._lines[now - 1].strip()
        expected = span.stop - 1 - (self._positions[statement].end.line - now)
        lines = {number: self._written[number - 1] for number in span}
        first = self.code(node).strip().partition("\n")[0]
        found = [number for number, line in lines.items() if line.strip() == text]
        found = found or [number for number, line in lines.items() if first in line]
        return min(found or span or [now], key=lambda number: abs(number - expected))

    def refusals_in(self, statement: cst.CSTNode) -> list[Refusal]:
        return [refusal for line, refusal in self._refusals if line in self._span(statement)]

    def _span(self, statement: Any) -> range:
        ends = self._ends[self.tree.body.index(statement) :]
        return range(ends[0] + 1, ends[1] + 1) if len(ends) > 1 else range(0)

    def code(self, node: cst.CSTNode) -> str:
        return self.tree.code_for_node(node)

    def refusal(self, node: cst.CSTNode, feature: str, advice: str) -> Refusal:
        return Refusal(feature, str(self.file), self.line(node), advice)

    def ancestors(self, node: cst.CSTNode) -> Iterator[cst.CSTNode]:
        while node in self.parents:
            yield (node := self.parents[node])

    def enclosing(self, node: cst.CSTNode, kind: type[N]) -> N | None:
        return next((parent for parent in self.ancestors(node) if isinstance(parent, kind)), None)

    def child_of(self, block: cst.CSTNode, node: cst.CSTNode) -> cst.CSTNode:
        """The statement of this block that holds the node."""
        return next(step for step in (node, *self.ancestors(node)) if self.parents.get(step) is block)

    def is_variable(self, name: cst.Name) -> bool:
        """Not an attribute, a keyword, or a name that a definition or an import gives."""
        parent = self.parents[name]
        given = (getattr(parent, field, None) for field in ("attr", "keyword", "name"))
        in_import = any(isinstance(step, cst.Import | cst.ImportFrom) for step in self.ancestors(name))
        is_global = isinstance(parent, cst.NameItem)
        return is_global or not (in_import or any(node is name for node in given))

    def bindings(self, name: cst.Name) -> list[metadata.Assignment]:
        """Where this variable is bound, in the file's order. A builtin has none."""
        scope, access = self._scopes.get(name), self._accesses.get(name)
        if access and isinstance(scope, metadata.ClassScope):  # `x = x` in a class reads the module's
            return self._in_order(set(access.referents))
        return self._in_order(scope[name.value] if scope else self.top[name.value])

    def global_bindings(self, name: str) -> list[metadata.Assignment]:
        return self._in_order(self.top[name])

    def is_quoted_annotation(self, node: cst.SimpleString) -> bool:
        return node in self._accesses

    def is_annotation(self, node: cst.CSTNode) -> bool:
        return self.enclosing(node, cst.Annotation) is not None

    def imports(self, statement: cst.Import | cst.ImportFrom) -> Iterator[tuple[str, Imported]]:
        """Each name that the statement binds, with its meaning."""
        if isinstance(statement.names, cst.ImportStar):
            return
        for alias in statement.names:
            given, name = alias.evaluated_alias, alias.evaluated_name
            if isinstance(statement, cst.Import):
                top = name.partition(".")[0]
                yield given or top, Imported(statement, alias, name, None)
            else:
                yield given or name, Imported(statement, alias, self.module_of(statement), name)

    def module_of(self, statement: cst.ImportFrom) -> str:
        name = get_full_name_for_node(statement.module) if statement.module else ""
        return modules.absolute("." * len(statement.relative) + (name or ""), self.module.__name__, self.file)

    def star_module(self, name: str) -> str | None:
        """The module that a `from module import *` took this name from."""
        is_bound = name in vars(self.module) and not name.startswith("__")
        for statement in reversed(find(self.tree, cst.ImportFrom) if is_bound else []):
            module = self.module_of(statement)
            if isinstance(statement.names, cst.ImportStar) and hasattr(sys.modules.get(module), name):
                return module
        return None

    def imported(self, binding: metadata.Assignment) -> Imported | None:
        if not isinstance(binding.node, cst.Import | cst.ImportFrom):
            return None
        found = [meaning for name, meaning in self.imports(binding.node) if name == binding.name]
        return found[0] if found else None

    def value(self, node: cst.CSTNode) -> Any:
        """The live object that a global's name, or a dotted one, stands for. No code of the user's runs."""
        if isinstance(node, cst.Attribute):
            owner = self.value(node.value)
            if isinstance(owner, ModuleType):
                return getattr(owner, node.attr.value, UNKNOWN)
            return inspect.getattr_static(owner, node.attr.value, UNKNOWN)
        if not isinstance(node, cst.Name):
            return UNKNOWN
        local = [binding for binding in self.bindings(node) if binding.scope is not self.top]
        if not local:
            return vars(self.module).get(node.value, UNKNOWN)
        if (imported := self.imported(local[-1])) and modules.needs_crewai(imported.module):
            try:
                module = importlib.import_module(imported.module)
            except ImportError:
                return UNKNOWN
            if imported.name:
                return getattr(module, imported.name, UNKNOWN)
            return module if imported.alias.asname else sys.modules[node.value]
        return UNKNOWN

    def assigned(self, node: cst.BaseExpression) -> cst.BaseExpression:
        """For a variable or a `self.attribute` that is assigned once, the expression that it is given."""
        targets: list[cst.CSTNode] = []
        if isinstance(node, cst.Name):
            targets = [binding.node for binding in self.bindings(node)]
        elif isinstance(node, cst.Attribute) and (owner := self.enclosing(node, cst.ClassDef)):
            spellings = (self.code(node), node.attr.value) if self.code(node.value) == "self" else ()
            found: list[Any] = [*find(owner, cst.AssignTarget), *find(owner, cst.AnnAssign)]
            targets = [each.target for each in found if self.code(each.target) in spellings]
        for parent in list(self.ancestors(targets[0]))[:2] if len(targets) == 1 else ():
            if isinstance(parent, cst.Assign) and parent.targets[0].target is targets[0]:
                return parent.value
            if isinstance(parent, cst.AnnAssign) and parent.value:
                return parent.value
        return node

    def _in_order(self, bindings: set[metadata.BaseAssignment]) -> list[metadata.Assignment]:
        written = (binding for binding in bindings if isinstance(binding, metadata.Assignment))
        return sorted(written, key=lambda binding: self._positions[binding.node].start.line)


def find(tree: cst.CSTNode, kind: type[N]) -> list[N]:
    collector = _Collector()
    tree.visit(collector)
    return [node for node in collector.nodes if isinstance(node, kind)]


def conditions(nodes_of: Callable[[type[Any]], Sequence[Any]]) -> list[cst.CSTNode]:
    """What some code branches on. `nodes_of` gives that code's nodes of one kind."""
    tests = [*nodes_of(cst.Comparison), *nodes_of(cst.MatchValue)]
    return tests + [fork.test for kind in (cst.If, cst.IfExp, cst.While) for fork in nodes_of(kind)]


class _Collector(cst.CSTVisitor):
    def __init__(self) -> None:
        self.nodes: list[cst.CSTNode] = []

    def on_visit(self, node: cst.CSTNode) -> bool:
        self.nodes.append(node)
        return True

    def on_leave(self, original_node: cst.CSTNode) -> None: ...
    def on_visit_attribute(self, node: cst.CSTNode, attribute: str) -> None: ...
    def on_leave_attribute(self, original_node: cst.CSTNode, attribute: str) -> None: ...


def root_of(node: cst.CSTNode) -> cst.Name | None:
    """The `a` of `a.b[c].d()`."""
    while isinstance(node, cst.Attribute | cst.Subscript | cst.Call):
        node = node.func if isinstance(node, cst.Call) else node.value
    return node if isinstance(node, cst.Name) else None


def home_of(thing: object) -> str:
    """The module that defines a module, class or function, or else the thing's class."""
    if isinstance(thing, ModuleType):
        return thing.__name__
    defined = thing if inspect.isclass(thing) or inspect.isfunction(thing) else type(thing)
    return str(defined.__module__)


def is_crewai_tool(kind: object) -> bool:
    bases = kind.__mro__ if isinstance(kind, type) else ()
    return any(base.__name__ == "BaseTool" and modules.is_crewai(base.__module__) for base in bases)


def is_bridged(kind: object) -> bool:
    """A class that is, or extends, a ready-made CrewAI tool."""
    return isinstance(kind, type) and any(modules.is_toolkit(base.__module__) for base in kind.__mro__)
