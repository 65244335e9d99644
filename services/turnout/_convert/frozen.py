"""What must stay out of `wording.py`, which holds each tool and output model as CrewAI presented it once.

A text counts as computed if it has a word that is nowhere in the user's code, as a date or a file's would.
"""

from __future__ import annotations

import ast
import inspect
import re
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from turnout._convert.moving import secrets
from turnout._convert.moving.modules import is_users
from turnout._convert.moving.sources import is_bridged, is_crewai_tool
from turnout._convert.refusals import Refusal

_TEXTS = ("description", "default", "enum", "const", "examples")
_COMPUTED = "It would be frozen in wording.py. Write it out, or put what varies in a task's description."
_SECRET = "A secret is never copied, and the model is shown this one. Read it inside the tool."


def refusals(part: Any) -> Iterator[Refusal]:
    """For a tool or an output model of the user's."""
    is_tool = is_crewai_tool(type(part))
    schema = part.args_schema if is_tool else part
    if not (isinstance(schema, type) and issubclass(schema, BaseModel) and (file := _users_file(part))):
        return
    owner = part.name if is_tool else schema.__name__
    written = _written_words(part, *_classes(schema.__pydantic_core_schema__))
    for field, key, value in _texts(schema.model_json_schema(), owner):
        if key == "default" and secrets.is_in(value, field):
            yield Refusal(f"the secret in {field}", file, _line(part), _SECRET)
        elif isinstance(value, str) and _words(value) - written:
            yield Refusal(f"the computed {key} of {field}", file, _line(part), _COMPUTED)


def has_computed_description(tool: Any, description: str) -> bool:
    is_own = _users_file(tool) and not is_bridged(type(tool))
    return bool(is_own and _words(description) - _written_words(tool))


def _definition(part: Any) -> Any:
    """The class or function behind a tool or an output model."""
    return part if isinstance(part, type) else inspect.unwrap(getattr(part, "func", None) or type(part))


def _file(part: Any) -> str | None:
    return getattr(inspect.getmodule(_definition(part)), "__file__", None)


def _users_file(part: Any) -> str | None:
    return file if (file := _file(part)) and is_users(file) else None


def _line(part: Any) -> int | None:
    try:
        return inspect.getsourcelines(_definition(part))[1]
    except (OSError, TypeError):  # a class from `create_model`
        return None


def _texts(schema: Any, field: str) -> Iterator[tuple[str, str, Any]]:
    """What a JSON schema says in the user's own words: the field, the key and the value."""
    if isinstance(schema, list):
        for each in schema:
            yield from _texts(each, field)
    for key, value in schema.items() if isinstance(schema, dict) else ():
        if key in _TEXTS:
            yield from ((field, key, each) for each in (value if isinstance(value, list) else [value]))
        elif key in ("properties", "$defs"):
            for name, each in value.items():
                yield from _texts(each, name)
        else:
            yield from _texts(value, field)


def _classes(core_schema: Any) -> Iterator[type]:
    """The models and enums in a schema. Some may be a library's, whose words are written too."""
    if isinstance(core_schema, dict):
        if isinstance(kind := core_schema.get("cls"), type):
            yield kind
        core_schema = list(core_schema.values())
    for each in core_schema if isinstance(core_schema, list) else ():
        yield from _classes(each)


def _written_words(*parts: Any) -> set[str]:
    here = str(Path.cwd())
    loaded = [
        vars(module).get("__file__") for module in list(sys.modules.values()) if inspect.ismodule(module)
    ]
    files = {file for file in loaded if file and file.startswith(here) and is_users(file)}
    files |= {file for file in map(_file, parts) if file and file.endswith(".py")}
    return set[str]().union(*(_words_in_code(Path(file).read_bytes()) for file in files))


@cache
def _words_in_code(code: bytes) -> set[str]:
    literals = (str(node.value) for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Constant))
    return _words(" ".join([code.decode(errors="replace"), *literals]))


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", text.casefold()))
