"""Audits Python by its syntax tree, so that comments and prose are never counted."""

import ast
import re
from collections.abc import Iterator

from turnout._release.audit.remark import Kind, Remark, is_crewai

_LEGACY = "process_turn"
_POOLS = re.compile(r"(?:Thread|Process)Pool(?:Executor)?|Pool")
_POOL_METHODS = {"submit", "map", "imap", "imap_unordered", "starmap", "apply", "apply_async", "map_async"}
# Where each takes its function: by position, or by keyword.
_STARTERS = {
    "run_in_executor": (1, "func"),
    "Thread": (1, "target"),
    "Timer": (1, "function"),
    "start_new_thread": (0, "function"),
}


def audit_python(tree: ast.AST, file: str) -> Iterator[Remark]:
    names = _Names(tree)
    called = {id(node.func) for node in ast.walk(tree) if isinstance(node, ast.Call)}
    for node in ast.walk(tree):
        found: tuple[Kind, str] | None = None
        if module := _crewai_module(node, names):
            found = "import", f"imports {module}"
        elif _is_legacy(node, names):
            found = "process_turn", f"{'calls' if id(node) in called else 'refers to'} {_LEGACY}"
        elif isinstance(node, ast.Call) and (starter := _drops_the_journal(node, names)):
            found = "thread", f"{starter} drops the journal; if it can reach an effect, wrap it in carry()"
        if found:
            yield Remark(found[0], file, getattr(node, "lineno", 1), found[1])


class _Names:
    """What a file's names stand for: import aliases, executors, and functions that carry the journal."""

    def __init__(self, tree: ast.AST) -> None:
        nodes = list(ast.walk(tree))
        self._aliases = {
            alias.asname: alias.name
            for node in nodes
            if isinstance(node, ast.ImportFrom)
            for alias in node.names
            if alias.asname
        }
        self._values = {ast.unparse(target): value for node in nodes for target, value in _bindings(node)}

    def of(self, node: ast.AST) -> str:
        """The last part of a name, as it was before any `import ... as`."""
        if isinstance(node, ast.Name):
            return self._aliases.get(node.id, node.id)
        return node.attr if isinstance(node, ast.Attribute) else ""

    def value(self, node: ast.expr) -> ast.expr:
        return self._values.get(ast.unparse(node), node)

    def is_pool(self, node: ast.expr) -> bool:
        made = self.value(node)
        if isinstance(made, ast.Call):
            return _POOLS.fullmatch(self.of(made.func)) is not None
        return re.search(r"executor|pool$", self.of(node), re.IGNORECASE) is not None

    def carries(self, node: ast.expr) -> bool:
        """carry(f), or a context's `run`, alone or as the function of a partial."""
        made = self.value(node)
        if isinstance(made, ast.Attribute) and made.attr == "run":
            context = self.value(made.value)
            return isinstance(context, ast.Call) and self.of(context.func) == "copy_context"
        if not isinstance(made, ast.Call):
            return False
        if self.of(made.func) == "partial":
            return bool(made.args) and made is node and self.carries(made.args[0])
        return self.of(made.func) == "carry"


def _bindings(node: ast.AST) -> Iterator[tuple[ast.expr, ast.expr]]:
    if isinstance(node, ast.Assign):
        yield from ((target, node.value) for target in node.targets)
    elif isinstance(node, ast.AnnAssign) and node.value:
        yield node.target, node.value
    elif isinstance(node, ast.withitem) and node.optional_vars:
        yield node.optional_vars, node.context_expr


def _text_argument(node: ast.Call, position: int) -> str:
    named = (each.value for each in node.keywords if each.arg == "name")
    given = node.args[position] if len(node.args) > position else next(named, None)
    return given.value if isinstance(given, ast.Constant) and isinstance(given.value, str) else ""


def _crewai_module(node: ast.AST, names: _Names) -> str | None:
    modules = []
    if isinstance(node, ast.Import):
        modules = [alias.name for alias in node.names]
    elif isinstance(node, ast.ImportFrom) and not node.level:
        modules = [node.module or ""]
    elif isinstance(node, ast.Call) and names.of(node.func) in (
        "import_module",
        "__import__",
        "importorskip",
    ):
        modules = [_text_argument(node, 0)]
    return next(filter(is_crewai, modules), None)


def _is_legacy(node: ast.AST, names: _Names) -> bool:
    if isinstance(node, ast.Name | ast.Attribute):
        return isinstance(node.ctx, ast.Load) and names.of(node) == _LEGACY
    return (
        isinstance(node, ast.Call) and names.of(node.func) == "getattr" and _text_argument(node, 1) == _LEGACY
    )


def _drops_the_journal(node: ast.Call, names: _Names) -> str | None:
    name = names.of(node.func)
    if name in _STARTERS:
        position, keyword = _STARTERS[name]
    elif name in _POOL_METHODS and isinstance(node.func, ast.Attribute) and names.is_pool(node.func.value):
        position, keyword = 0, "func"
    else:
        return None
    given = [each.value for each in node.keywords if each.arg == keyword] or node.args[
        position : position + 1
    ]
    return f"{ast.unparse(node.func)}()" if given and not names.carries(given[0]) else None
