"""Values as Python source that a person can read."""

import json
import re
from dataclasses import dataclass
from typing import Any

_WIDTH = 84


@dataclass(frozen=True)
class Construct:
    """A call that makes an instance of a class which cannot be imported here."""

    kind: str
    fields: dict[str, Any]


def literal(value: Any) -> str:
    """The formatter lays it out. A long text is cut into pieces, which it would leave on one line."""
    if isinstance(value, str):
        pieces = re.findall(rf"[^\n]{{0,{_WIDTH}}}(?:\n+|$)|[^\n]{{1,{_WIDTH}}} |[^\n]{{{_WIDTH}}}", value)
        pieces = list(filter(None, pieces))
        if len(value) <= _WIDTH or len(pieces) == 1:
            return _quoted(value)
        return "(\n" + "\n".join(map(_quoted, pieces)) + "\n)"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{literal(key)}: {literal(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(literal, value)) + "]"
    if isinstance(value, tuple):
        return "(" + ", ".join(map(literal, value)) + ("," if len(value) == 1 else "") + ")"
    if isinstance(value, Construct):
        return f"{value.kind}({', '.join(f'{name}={literal(each)}' for name, each in value.fields.items())})"
    return repr(value)


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False) if text.replace("\n", "").isprintable() else repr(text)
