"""Finds crewai in requirement, project, lock and container files."""

import re
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import PurePath

from turnout._release.audit.remark import Remark, is_crewai

_FILES = (
    *("*requirements*.txt", "*requirements*.in", "constraints*.txt", "*.lock", "pylock*.toml"),
    *("pyproject.toml", "setup.cfg", "setup.py", "tox.ini", "pipfile", "environment*.y*ml"),
)
_CONTAINER = re.compile(r"(?i)(?:docker|container)file(?!.*\.(?:pyi?|md)$).*|.*\.dockerfile")
# A name where a requirement can start, or as an extra, and followed by what can end one.
_NAMED = re.compile(r"""(?:^|["'\[,=]|egg=|- |::|\.)\s*([\w-]+)\s*(?=$|["'\[\],<>=!~;@\\(]|(?<= )\d)""")
# The name in a repository's address, or in that of a wheel or an archive.
_LOCATED = re.compile(r"(?:^|/)([\w-]+?)(?:\.git\b|-\d[^/\s]*\.(?:whl|tar\.gz))")
_PROSE = re.compile(
    r"""\b(?:description|summary|readme|keywords|classifiers|authors)\s*=\s*"""
    r"""(?:\[[^\]]*\]|"{3}(?s:.*?)"{3}|"[^"\n]*"|'[^'\n]*'|[^\n(]*$)""",
    re.MULTILINE,
)
_TOOL_TABLE = re.compile(r"\s*\[+tool\.(?!poetry|pdm|uv|hatch|pixi|rye|flit|tox)")


def lists_requirements(path: PurePath) -> bool:
    name = path.name.lower()
    in_folder = "requirements" in path.parts[-3:-1] and path.suffix in (".txt", ".in")
    return in_folder or bool(_CONTAINER.fullmatch(name)) or any(fnmatch(name, each) for each in _FILES)


def audit_requirements(text: str, file: str, *, commands: bool = False) -> Iterator[Remark]:
    """By line, since no parser of these formats keeps line numbers. `commands` says that it is shell."""
    commands, about_a_tool = commands or bool(_CONTAINER.fullmatch(PurePath(file).name)), False
    text = _PROSE.sub(lambda prose: "\n" * prose[0].count("\n"), text)
    for number, line in enumerate(text.splitlines(), 1):
        line = re.sub(r"(?:^|\s)#.*", "", line).strip()
        if re.fullmatch(r"\[+[\w.\"'-]+\]+", line):
            about_a_tool = _TOOL_TABLE.match(line) is not None
        if about_a_tool:
            continue
        names = re.findall(r"(?<![\w/.-])[\w-]+", line) if commands else _NAMED.findall(line)
        if name := next(filter(is_crewai, [*names, *_LOCATED.findall(line)]), None):
            yield Remark("requirement", file, number, f"requires {name}")
