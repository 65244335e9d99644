"""The crews and flows in a folder, and what stops each from converting."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from turnout._convert.conversion import Progress, planned, relative
from turnout._convert.moving.modules import app_files
from turnout._convert.refusals import Failed, Refused
from turnout._convert.report import Found, Job
from turnout._convert.stage.stage import Stage

_NOT_RETURNED = "It builds a crew, but no function or method here returns it or runs it. Move it into one."


def survey(job: Job, scratch: Path, progress: Progress) -> list[Found]:
    """Imports each and plans its conversion, but plays and writes nothing."""
    found = [each for file in app_files(Path()) for each in _in_file(file) if job.spec in (None, each.spec)]
    if job.spec and not found:
        found = [Found(job.spec, "unknown", "", 0)]
    stage = Stage(scratch, job.without)
    with stage.set_up():
        for each in (each for each in found if not each.problems):
            progress(f"importing {each.spec} and building it")
            try:
                planned(stage, replace(job, spec=each.spec), Path("converted"), job.without)
            except (Refused, Failed) as error:
                each.problems = relative(str(error).splitlines())
                each.verdict = "refused" if isinstance(error, Refused) else "failed"
    return found


def _in_file(file: Path) -> Iterator[Found]:
    module = ".".join(file.with_suffix("").parts).removeprefix("src.").removesuffix(".__init__")
    try:
        text = file.read_bytes()
        tree = ast.parse(text if b"crewai" in text else b"")
    except (OSError, SyntaxError, ValueError) as error:
        line = getattr(error, "lineno", 1)
        yield Found(module, "module", str(file), line, [f"It cannot be read: {error}"], "failed")
        return
    names = {
        alias.asname or alias.name: alias.name
        for node in ast.walk(tree)
        if isinstance(node, ast.ImportFrom)
        for alias in node.names
    }
    for statement in tree.body:
        for name, kind, problems in _Reader(names).describe(statement):
            spec = f"{module}:{name}".rstrip(":")
            yield Found(
                spec, kind, file.as_posix(), statement.lineno, problems, "refused" if problems else "ready"
            )


class _Reader:
    """`names` gives the real name of each import."""

    def __init__(self, names: dict[str, str]) -> None:
        self._names = names

    def describe(self, statement: ast.stmt) -> list[tuple[str, str, list[str]]]:
        builds = any(map(self._is_crew, ast.walk(statement)))
        match statement:
            case ast.ClassDef() if "CrewBase" in map(self._name, statement.decorator_list):
                return [(statement.name, "@CrewBase class", [])]
            case ast.ClassDef() if "Flow" in map(self._name, statement.bases):
                return [(statement.name, "Flow", [])]
            case ast.Assign(targets=[ast.Name(name)]) | ast.AnnAssign(target=ast.Name(name)) if self._is_crew(
                statement.value
            ):
                return [(name, "Crew", [])]
            case ast.FunctionDef() | ast.AsyncFunctionDef() if self._is_source(statement, builds=builds):
                return [(statement.name, "function", [])]
            case ast.ClassDef() if methods := [
                m for m in statement.body if self._is_source(m, builds=builds)
            ]:
                return [(f"{statement.name}.{getattr(each, 'name', '')}", "method", []) for each in methods]
        return [(getattr(statement, "name", ""), "other code", [_NOT_RETURNED])] if builds else []

    def _is_source(self, function: ast.stmt, *, builds: bool) -> bool:
        """It returns a crew, or it runs one and it or its class `builds` one."""
        if not isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef) or function.name == "__init__":
            return False
        nodes = list(ast.walk(function))
        if builds and any("kickoff" in node.attr for node in nodes if isinstance(node, ast.Attribute)):
            return True
        made = {
            ast.unparse(n.targets[0]) for n in nodes if isinstance(n, ast.Assign) and self._is_crew(n.value)
        }
        returned = [node.value for node in nodes if isinstance(node, ast.Return) and node.value]
        is_declared = function.returns is not None and self._name(function.returns) == "Crew"
        return is_declared or any(self._is_crew(each) or ast.unparse(each) in made for each in returned)

    def _is_crew(self, node: ast.AST | None) -> bool:
        return isinstance(node, ast.Call) and self._name(node.func) == "Crew"

    def _name(self, node: ast.expr) -> str:
        name = ast.unparse(node.value if isinstance(node, ast.Subscript) else node).rpartition(".")[2]
        return self._names.get(name, name)
