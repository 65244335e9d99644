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
    lines = [f"{type(error).__name__}: {error}"]
    frames = [f for f in traceback.extract_tb(error.__traceback__) if not f.filename.startswith(_NOT_THE_APP)]
    if frames:
        last = frames[-1]
        lines.append(f"  at {last.filename}:{last.lineno}, in {last.name}: {last.line}")
    if error.__cause__ is not None:
        lines.append(f"caused by {describe_crash(error.__cause__)}")
    return "\n".join(lines)
