"""The route that the command prints, for the user to paste."""

import json
from collections.abc import Collection, Mapping, Sequence
from textwrap import indent
from typing import Any

from turnout._convert.inputs import is_history

_STEP = "    "
_MESSAGE = ("user_input", "message", "question", "query", "request", "text", "input", "prompt")


def route_text(package: str, state: str, options: Sequence[str]) -> str:
    arguments = "\n".join(f"{each}," for each in (f'"{state}"', "graph", *options))
    imports = f"from {package} import graph\nfrom turnout import Route"
    return f"{imports}\n\nroute = Route(\n{indent(arguments, _STEP)}\n)"


def default_options(sample: Mapping[str, Any], optional: Collection[str] = ()) -> list[str]:
    return [to_input(entries(sample, optional)), 'to_outcome=lambda values, turn: values["output"]']


def to_input(entries: Sequence[str]) -> str:
    if len(entries) < 2:
        return f'to_input=lambda turn: {{"inputs": {{{"".join(entries)}}}}}'
    lines = indent("\n".join(f"{each}," for each in entries), _STEP)
    return "to_input=lambda turn: {\n" + indent(f'"inputs": {{\n{lines}\n}}', _STEP) + "\n}"


def entries(sample: Mapping[str, Any], optional: Collection[str] = ()) -> list[str]:
    """Where in a turn each input probably is, by its name. An optional one is passed only if it is there."""
    others = [name for name in sample if not is_history(name)]
    likely = [name for word in _MESSAGE for name in others if name.endswith(word)]
    required = [name for name in others if name not in optional]
    message = likely[0] if likely else required[0] if len(required) == 1 else None
    found = []
    for name, value in sample.items():
        if name == message:
            found.append(f'"{name}": turn.user_input')
        elif is_history(name):
            found.append(f'"{name}": {_history_like(value)}')
        elif name not in optional:
            found.append(f'"{name}": turn.context["{name}"]')
    if rest := [name for name in others if name in optional and name != message]:
        found.append(f"**{{name: turn.context[name] for name in {json.dumps(rest)} if name in turn.context}}")
    return found


def _history_like(sample: object) -> str:
    texts = 'each["content"] for each in turn.history'
    if isinstance(sample, str):
        return f'"\\n".join({texts})'
    is_texts = isinstance(sample, list) and sample and isinstance(sample[0], str)
    return f"[{texts}]" if is_texts else "list(turn.history)"
