"""The route that the command prints, for the user to paste."""

from collections.abc import Iterator, Sequence

from turnout._convert.inputs import is_history

_MESSAGE = ("user_input", "message", "question", "query", "request", "text", "input", "prompt")


def route_text(package: str, state: str, options: Sequence[str]) -> str:
    arguments = [f'"{state}"', "graph", *options]
    return "\n".join([f"from {package} import graph", "", "Route(", *(f"    {a}," for a in arguments), ")"])


def default_options(names: Sequence[str]) -> list[str]:
    inputs = ", ".join(entries(names))
    return [
        f'to_input=lambda turn: {{"inputs": {{{inputs}}}}}',
        'to_outcome=lambda values, turn: values["output"]',
    ]


def entries(names: Sequence[str]) -> list[str]:
    return [f'"{name}": {origin}' for name, origin in zip(names, _origins(names), strict=True)]


def _origins(names: Sequence[str]) -> Iterator[str]:
    """Where in a turn each input probably is, by its name."""
    others = [name for name in names if not is_history(name)]
    likely = [name for word in _MESSAGE for name in others if name.endswith(word)]
    message = (likely or others)[0] if likely or len(others) == 1 else None
    for name in names:
        if name == message:
            yield "turn.user_input"
        else:
            yield "list(turn.history)" if is_history(name) else f'turn.context["{name}"]'
