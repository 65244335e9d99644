"""Where the package's copy of the user's code no longer says what the original says.

Runs cannot show it: tools and callbacks are stand-ins, and made-up answers take a guardrail one way.
"""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from turnout._convert.package import Package

_NOT_MOVED = ("__init__.py", "graph.py", "wording.py", "stepping.py", "bridge.py")
_BUILT = ("Agent", "Task", "Crew", "configured")


@dataclass(frozen=True)
class Drift:
    """`is_played` means that it builds part of a crew, so that the runs went through it."""

    place: str
    name: str
    is_played: bool


@dataclass(frozen=True)
class _Piece:
    file: str
    node: ast.stmt


def drifts(package: Package, fresh: Mapping[str, str]) -> Iterator[Drift]:
    """`fresh` is what converting would write now. Comments, layout and imports do not count."""
    moved = {name: package.formatted(name, text) for name, text in fresh.items() if name not in _NOT_MOVED}
    files = [file for file in sorted(package.folder.glob("*.py")) if file.name not in _NOT_MOVED]
    present = _pieces({file.name: file.read_bytes() for file in files})
    for name, pieces in _pieces(moved).items():
        copies = present.get(name, [])
        if _meaning(pieces) != _meaning(copies):
            place = f"{copies[0].file}:{copies[0].node.lineno}" if copies else pieces[0].file
            yield Drift(str(package.folder / place), name, all(map(_is_played, pieces)))


def _pieces(files: Mapping[str, str | bytes]) -> dict[str, list[_Piece]]:
    found = defaultdict[str, list[_Piece]](list)
    for file, text in files.items():
        for name, node in _named(ast.parse(text).body):
            found[name].append(_Piece(file, node))
    return found


def _named(body: Iterable[ast.stmt], prefix: str = "") -> Iterator[tuple[str, ast.stmt]]:
    for node in body:
        match node:
            case ast.Import() | ast.ImportFrom() | ast.Expr(value=ast.Constant()):
                pass
            case ast.ClassDef():
                yield from _named(node.body, f"{prefix}{node.name}.")
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                yield prefix + node.name, node
            case ast.Assign(targets=[target, *_]) | ast.AnnAssign(target=target):
                yield prefix + ast.unparse(target), node
            case _:
                yield prefix + ast.unparse(node).partition("\n")[0], node


def _meaning(pieces: Iterable[_Piece]) -> list[str]:
    return sorted(ast.dump(each.node) for each in pieces)


def _is_played(piece: _Piece) -> bool:
    nodes = [*ast.walk(piece.node)][1:]
    if any(isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) for node in nodes):
        return False  # that may be a tool
    builds = any(isinstance(node, ast.Call) and ast.unparse(node.func) in _BUILT for node in nodes)
    is_tool = getattr(piece.node, "name", "") in ("_run", "_arun") or any(
        ast.unparse(each).startswith("tool") for each in getattr(piece.node, "decorator_list", ())
    )
    return builds and not is_tool
