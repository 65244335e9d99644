"""Globals that the rest of the app fills. A moved copy of one would stay as it was at import."""

from __future__ import annotations

import ast
import threading
from collections.abc import Collection, Iterator
from contextlib import suppress
from contextvars import ContextVar
from pathlib import Path

import libcst as cst

from turnout._convert.moving import modules
from turnout._convert.moving.sources import Source
from turnout._convert.refusals import Refusal

_CHANGING = {"add", "append", "clear", "extend", "insert", "pop", "remove", "setdefault", "update"}
_ADVICE = "The graph would have a copy that never sees that. Move it to a module that does not import crewai."


def refusals(source: Source, names: Collection[str]) -> Iterator[Refusal]:
    """`names` are the globals of this module that move."""
    variables = {
        name: binding.node
        for name in names
        for binding in source.global_bindings(name)
        if isinstance(binding.node, cst.Name)
    }
    writers = dict(_writers(source, variables)) if variables else {}
    for name, node in variables.items():
        if name in writers:
            yield source.refusal(node, name, f"{writers[name]} changes it. {_ADVICE}")
        elif isinstance(vars(source.module).get(name), ContextVar | threading.local):
            yield source.refusal(node, name, f"Your app sets it for each turn. {_ADVICE}")


def _writers(source: Source, names: Collection[str]) -> Iterator[tuple[str, str]]:
    """Each name that another of the app's files changes, with the place. That file may not be imported."""
    stem = source.module.__name__.rpartition(".")[2]
    for file in modules.app_files(Path()):
        with suppress(OSError, SyntaxError, ValueError):
            text = file.read_bytes()
            is_test = file.name.startswith(("test_", "conftest"))
            if stem.encode() not in text or is_test or file.resolve() == source.file:
                continue
            nodes = list(ast.walk(ast.parse(text)))
            spellings = dict(_spellings(nodes, stem, names))
            for node in nodes:
                for changed in _changed(node, vars(source.module), spellings):
                    yield changed, f"{file}:{getattr(node, 'lineno', 1)}"


def _spellings(nodes: list[ast.AST], stem: str, names: Collection[str]) -> Iterator[tuple[str, str]]:
    """How a file's imports let it write each name."""
    for node in nodes:
        if not isinstance(node, ast.Import | ast.ImportFrom):
            continue
        is_from_it = (getattr(node, "module", None) or "").rpartition(".")[2] == stem
        for alias in node.names:
            if is_from_it and alias.name in names:
                yield alias.asname or alias.name, alias.name
            elif alias.name.rpartition(".")[2] == stem:
                yield from ((f"{alias.asname or alias.name}.{name}", name) for name in names)


def _changed(node: ast.AST, values: dict[str, object], spellings: dict[str, str]) -> Iterator[str]:
    match node:
        case ast.Attribute(ctx=ast.Store() | ast.Del()) | ast.Subscript(ctx=ast.Store() | ast.Del()):
            yield from filter(None, (spellings.get(ast.unparse(each)) for each in (node, node.value)))
        case ast.Call(func=ast.Attribute(value=owner, attr=method)) if method in _CHANGING:
            name = spellings.get(ast.unparse(owner), "")
            yield from [name] if isinstance(values.get(name), list | dict | set) else []
