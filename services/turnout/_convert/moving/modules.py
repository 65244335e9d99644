"""Which modules are the user's, and which of them bring crewai with them."""

import ast
import importlib.util
import os
import sys
import sysconfig
from collections.abc import Iterator
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

RECORD = "conversion.json"
_NOT_THE_APP = {"node_modules", "site-packages", "build", "dist", "tests"}
_INSTALLED = tuple(Path(sysconfig.get_path(kind)).resolve() for kind in ("stdlib", "purelib", "platlib"))
_LIBRARY = Path(__file__).resolve().parents[2]


def is_crewai(module: str) -> bool:
    return module.partition(".")[0] == "crewai"


def is_toolkit(module: str) -> bool:
    """A package of ready-made CrewAI tools: crewai_tools, composio_crewai."""
    top = module.partition(".")[0]
    return top != "crewai" and "crewai" in top.split("_") and (top == "crewai_tools" or not file_of(top))


@cache
def is_users(file: str | Path) -> bool:
    path = Path(file).resolve()
    installed = "site-packages" in path.parts or any(map(path.is_relative_to, (*_INSTALLED, _LIBRARY)))
    return path.suffix == ".py" and not installed


def app_files(root: Path) -> Iterator[Path]:
    """Without tests, virtualenvs and converted packages."""
    for folder, folders, names in os.walk(root):
        is_foreign = RECORD in names or "pyvenv.cfg" in names
        folders[:] = sorted(n for n in folders if not (is_foreign or n.startswith(".") or n in _NOT_THE_APP))
        yield from (Path(folder, name) for name in sorted(names) if name.endswith(".py") and not is_foreign)


def file_of(module: str) -> Path | None:
    """The source of one of the user's modules, found without importing it."""
    spec = _spec(module)
    return Path(spec.origin) if spec and spec.origin and is_users(spec.origin) else None


def location(module: str) -> list[Path] | None:
    """The folders of a package, the file of another module, or None if there is no such module."""
    if (spec := _spec(module)) is None:
        return None
    return [Path(each).resolve() for each in spec.submodule_search_locations or [spec.origin or ""]]


def exists(module: str) -> bool:
    return _spec(module) is not None


def needs_crewai(module: str) -> bool:
    """Whether importing this module, or calling what is in it, may import crewai."""
    seen, waiting = set(), [module]
    while waiting:
        name = waiting.pop()
        if is_crewai(name) or is_toolkit(name):
            return True
        if name and name not in seen:
            seen.add(name)
            waiting.append(name.rpartition(".")[0])
            if file := file_of(name):
                waiting += _imports(name, file)
    return False


def absolute(name: str, module: str, file: Path) -> str:
    """What a possibly relative name means inside this module."""
    package = module if file.stem == "__init__" else module.rpartition(".")[0]
    try:
        return importlib.util.resolve_name(name, package)
    except ImportError:
        return name.lstrip(".")


@cache
def _imports(module: str, file: Path) -> tuple[str, ...]:
    def names() -> Iterator[str]:
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = absolute("." * node.level + (node.module or ""), module, file)
                yield from (f"{base}.{alias.name}" for alias in node.names)

    try:
        return tuple(names())
    except SyntaxError:  # it cannot be imported either
        return ()


def _spec(module: str) -> ModuleSpec | None:
    if (spec := getattr(sys.modules.get(module), "__spec__", None)) is not None:
        return spec if isinstance(spec, ModuleSpec) else None
    parent, _, name = module.rpartition(".")
    if not parent:
        return importlib.util.find_spec(name) if name and name not in sys.modules else None
    package = _spec(parent)
    folders = package.submodule_search_locations if package else None
    return PathFinder.find_spec(name, list(folders)) if folders else None
