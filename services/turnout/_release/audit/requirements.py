"""Finds crewai in requirement, project, lock and container files."""

import re
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import PurePath

from turnout._release.audit.finding import Finding, is_crewai

_FILES = (
    *(
        "*requirements*.txt",
        "*requirements*.in",
        "constraints*.txt",
        "pyproject.toml",
        "setup.cfg",
        "setup.py",
    ),
    *("tox.ini", "pipfile", "*.lock", "pylock*.toml", "environment*.y*ml", "dockerfile*", "*.dockerfile"),
)
# A name where a requirement can start, or as an extra, and followed by what can end one.
_NAMED = re.compile(r"""(?:^|["'\[,=]|egg=|- |\.)\s*([\w-]+)\s*(?=$|["'\[\],<>=!~;@\\])""")
_PROSE = re.compile(r"\s*(?:description|summary|readme|keywords|classifiers|authors)\s*=")
_TOOL_TABLE = re.compile(r"\s*\[+tool\.(?!poetry|pdm|uv|hatch|pixi|rye|flit|tox)")


def lists_requirements(path: PurePath) -> bool:
    name = path.name.lower()
    in_folder = path.parent.name == "requirements" and path.suffix in (".txt", ".in")
    return in_folder or any(fnmatch(name, pattern) for pattern in _FILES)


def audit_requirements(text: str, file: str) -> Iterator[Finding]:
    """By line, since no parser of these formats keeps line numbers."""
    is_container, about_a_tool = "dockerfile" in file.lower(), False
    for number, line in enumerate(text.splitlines(), 1):
        line = re.sub(r"(?:^|\s)#.*", "", line).strip()
        if re.fullmatch(r"\[+[\w.\"'-]+\]+", line):
            about_a_tool = _TOOL_TABLE.match(line) is not None
        if about_a_tool or _PROSE.match(line):
            continue
        names = re.findall(r"(?<![\w/.-])[\w-]+", line) if is_container else _NAMED.findall(line)
        if name := next(filter(is_crewai, names), None):
            yield Finding("requirement", file, number, f"requires {name}")
