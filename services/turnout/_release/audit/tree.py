"""Walks a repository. Nothing in it is imported or run."""

import ast
import json
import os
import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path

from turnout._core.errors import ConfigError
from turnout._release.audit.python import audit_python
from turnout._release.audit.remark import Remark
from turnout._release.audit.requirements import audit_requirements, lists_requirements
from turnout._runtime.text import as_text

_NOT_SOURCE = {".git", ".hg", ".ipynb_checkpoints", "__pycache__", "node_modules", "site-packages"}
_NOT_PYTHON = re.compile(r"\s*%%(?!time|capture|prun)")
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG")


def audit_tree(root: Path, exclude: Sequence[str] = ()) -> tuple[int, list[Remark]]:
    """How many files were read, and what they hold."""
    if not root.exists():
        raise ConfigError(f"{root}: no such file or folder.")
    base = root if root.is_dir() else root.parent
    count, found = 0, set[Remark]()
    for path in _files(root, exclude) if root.is_dir() else [root]:
        if path.suffix in (".py", ".pyi", ".ipynb") or lists_requirements(path):
            count += 1
            found.update(_audit_file(path, path.relative_to(base).as_posix()))
    if not count:
        raise ConfigError(f"{root}: there is no Python, requirement or project file to audit.")
    return count, sorted(found, key=lambda each: (each.file, each.line, each.what))


def _files(root: Path, exclude: Sequence[str]) -> Iterator[Path]:
    def wanted(path: Path) -> bool:
        relative = path.relative_to(root).as_posix()
        return not any(fnmatch(relative, pattern.rstrip("/")) for pattern in exclude)

    def refuse(error: OSError) -> None:
        raise ConfigError(
            f"{error.filename}: cannot be read ({error.strerror}). Leave it out with --exclude."
        )

    for folder, folders, files in os.walk(root, onerror=refuse):
        folders[:] = [
            name
            for name in folders
            if name not in _NOT_SOURCE
            and wanted(Path(folder, name))
            and not any(os.path.exists(Path(folder, name, mark)) for mark in _ENVIRONMENT_MARKS)  # noqa: PTH110
        ]
        yield from (path for name in files if (path := Path(folder, name)).is_file() and wanted(path))


def _audit_file(path: Path, file: str) -> Iterator[Remark]:
    try:
        content = path.read_bytes()
        if lists_requirements(path):
            yield from audit_requirements(as_text(content), file)
        if path.suffix == ".ipynb":
            yield from _audit_notebook(content, file)
        elif path.suffix in (".py", ".pyi"):
            yield from audit_python(_parse(content), file)
    except (OSError, SyntaxError, ValueError, RecursionError, KeyError, TypeError) as error:
        why = getattr(error, "msg", None) or getattr(error, "strerror", None) or type(error).__name__
        yield Remark("unreadable", file, getattr(error, "lineno", None) or 1, f"cannot be audited: {why}")


def _parse(source: bytes | str) -> ast.AST:
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(source)


def _audit_notebook(content: bytes, file: str) -> Iterator[Remark]:
    for number, cell in enumerate(json.loads(content)["cells"], 1):
        if cell["cell_type"] == "code" and not _NOT_PYTHON.match(source := "".join(cell["source"])):
            code = re.sub(r"(?m)^([ \t]*)[!%].*", r"\1pass", source)
            installs = re.sub(r"(?m)^(?![ \t]*[!%].*\b(?:install|add)\b).*", "", source)
            required = audit_requirements(installs, file, commands=True)
            for found in (*audit_python(_parse(code), file), *required):
                yield replace(found, what=f"{found.what}, in cell {number}")
