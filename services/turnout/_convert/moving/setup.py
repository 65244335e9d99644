"""The statements that prepare a variable after it is bound: `TABLE["a"] = 1`, `fill(TABLE)`, `connect()`."""

import os
import sys
from collections.abc import Iterator, Sequence

import libcst as cst

from turnout._convert.moving import modules
from turnout._convert.moving.sources import Source, find, home_of, root_of


def preparing(source: Source, block: Sequence[cst.CSTNode], name: str) -> Iterator[cst.CSTNode]:
    """The statements of this block that may change what the name holds."""
    for statement in block:
        if any(_changes(source, node, name) for node in _run_at_once(source, statement)):
            yield statement


def environment(source: Source) -> Iterator[cst.CSTNode]:
    """The statements that any code of the module may rely on: `load_dotenv()`, `os.environ[...] = ...`."""
    for statement in source.tree.body:
        for node in _run_at_once(source, statement):
            match node:
                case cst.AssignTarget(target=cst.Subscript(value=changed)):
                    pass
                case cst.Expr(value=cst.Call(func=called)) if _is_dotenv(source.value(called)):
                    yield statement
                    continue
                case cst.Expr(value=cst.Call(func=cst.Attribute(value=changed))):
                    pass
                case _:
                    continue
            if any(source.value(changed) is shared for shared in (os.environ, sys.path)):
                yield statement


def is_state(source: Source, name: str) -> bool:
    """Whether functions write to this global. A table that is only read may well exist twice."""
    bindings = [binding for binding in source.global_bindings(name) if isinstance(binding.node, cst.Name)]
    if any(source.enclosing(binding.node, cst.FunctionDef) for binding in bindings):
        return True
    is_container = bindings and isinstance(vars(source.module).get(name), list | dict | set)
    bodies = [function.body for function in find(source.tree, cst.FunctionDef)] if is_container else []
    return any(
        _changes(source, node, name, given=False) for body in bodies for node in _run_at_once(source, body)
    )


def is_configured_here(module: str) -> bool:
    """`stripe.api_key = ...` belongs with the code that uses stripe, but `os.chdir(...)` does not."""
    return module.partition(".")[0] not in sys.stdlib_module_names and not modules.needs_crewai(module)


def _is_dotenv(function: object) -> bool:
    return home_of(function).partition(".")[0] == "dotenv"


def _run_at_once(source: Source, node: cst.CSTNode) -> Iterator[cst.CSTNode]:
    """The nodes that run when this one does, in a module that is imported."""
    if not (isinstance(node, cst.If) and "__name__" in source.code(node.test)):
        yield node
        is_definition = isinstance(node, cst.FunctionDef | cst.ClassDef)
        for child in getattr(node, "decorators", ()) if is_definition else node.children:
            yield from _run_at_once(source, child)


def _changes(source: Source, node: cst.CSTNode, name: str, *, given: bool = True) -> bool:
    match node:
        case cst.AssignTarget(target=target) | cst.AugAssign(target=target) | cst.Del(target=target):
            return not isinstance(target, cst.Name) and _is(root_of(target), name)
        case cst.Decorator(decorator=decorator):  # @registry.add
            called = decorator.func if isinstance(decorator, cst.Call) else decorator
            root = root_of(called)
            return root is not None and root is not called and _is(root, name) and _is_data(source, root)
        case cst.Expr(value=cst.Call() as call) if root := root_of(call):
            if root is not call.func and _is(root, name):
                return True
            if not (given and source.bindings(root)) or modules.is_crewai(home_of(source.value(root))):
                return False
            return any(_is(used, name) and _is_data(source, used) for used in _given_to(source, call, root))
    return False


def _given_to(source: Source, call: cst.Call, root: cst.Name) -> list[cst.Name]:
    """The call's arguments, and what the function itself names if it is here and builds no crew."""
    function = source.bindings(root)[-1].node
    inside = find(function, cst.Name) if isinstance(function, cst.FunctionDef) else []
    inside = [name for name in inside if source.is_variable(name)]
    if any(modules.is_crewai(home_of(source.value(name))) for name in inside):
        return []
    return [argument.value for argument in call.args if isinstance(argument.value, cst.Name)] + inside


def _is(node: cst.Name | None, name: str) -> bool:
    return node is not None and node.value == name


def _is_data(source: Source, name: cst.Name) -> bool:
    return any(isinstance(binding.node, cst.Name) for binding in source.bindings(name))
