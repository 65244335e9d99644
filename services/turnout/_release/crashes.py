"""Describes an error in the user's code without a whole traceback."""

import sysconfig
import traceback
from pathlib import Path

_NOT_THE_APP = (
    "<",
    str(Path(__file__).parents[1]),
    sysconfig.get_path("stdlib"),
    sysconfig.get_path("purelib"),
)


def describe_crash(error: BaseException) -> str:
    """The error and each of its causes, with the app's line that raised it."""
    return "\ncaused by ".join(map(_describe, _causes(error)))


def _describe(error: BaseException) -> str:
    lines = [f"{type(error).__name__}: {error}"]
    frames = [f for f in traceback.extract_tb(error.__traceback__) if not f.filename.startswith(_NOT_THE_APP)]
    if frames:
        last = frames[-1]
        lines.append(f"  at {last.filename}:{last.lineno}, in {last.name}: {last.line}")
    return "\n".join(lines)


def _causes(error: BaseException) -> list[BaseException]:
    """The error and what it was raised from, each once: CrewAI raises some errors from themselves."""
    chain = [error]
    while (cause := chain[-1].__cause__) is not None and not any(cause is seen for seen in chain):
        chain.append(cause)
    return chain
