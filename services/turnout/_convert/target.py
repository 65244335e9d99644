"""What the user asked to convert, imported."""

from __future__ import annotations

import importlib
import traceback
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from turnout._convert.moving.modules import file_of, is_users
from turnout._convert.refusals import Failed


@dataclass(frozen=True)
class Target:
    """`method` is the last part of `module:Class.method`. `inputs` are those that the user gave."""

    spec: str
    module: ModuleType
    name: str
    value: Any
    inputs: Sequence[dict[str, Any]] = ()
    method: str | None = None


class RunOnImport(BaseException):
    """Not an `Exception`, so that it passes through CrewAI's retries and the module's own handlers."""


def load(spec: str, inputs: Sequence[dict[str, Any]] = ()) -> Target:
    module_name, _, path = spec.partition(":")
    name, _, method = path.partition(".")
    try:
        module = importlib.import_module(module_name)
    except RunOnImport as error:
        raise Failed(
            f"{place_of(error)}{module_name} {error} when it is imported. "
            'Put that under `if __name__ == "__main__":`, or in a function.'
        ) from None
    except (Exception, SystemExit) as error:  # noqa: BLE001 - the module is the user's
        raise Failed(
            f"{place_of(error)}{module_name} cannot be imported: {describe(error)}. "
            + _advice(error, module_name, path)
        ) from None
    if not hasattr(module, name) or (method and not hasattr(getattr(module, name), method)):
        raise Failed(f'{module_name} has no "{path}". `turnout convert` lists what is here.')
    return Target(spec, module, name, getattr(module, name), inputs, method or None)


def _advice(error: BaseException, module: str, name: str) -> str:
    """A file that is run as a script imports its neighbours by their bare names."""
    missing = (error.name or "").partition(".")[0] if isinstance(error, ModuleNotFoundError) else ""
    if missing and (file := file_of(module)):
        for folder in (each for each in file.parents if Path.cwd() in each.parents):
            if (folder / missing).is_dir() or (folder / f"{missing}.py").is_file():
                inner = ".".join(file.relative_to(folder).with_suffix("").parts)
                return f"It imports from its own folder: `cd {folder}`, and convert {inner}:{name}."
    return "Converting imports it from this folder or ./src, with no network and no terminal."


def place_of(error: BaseException) -> str:
    """The innermost line of the user's code that the error passed, as a prefix for a message."""
    places = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    if isinstance(error, SyntaxError) and error.filename:
        places.append((error.filename, error.lineno))
    own = [(file, line) for file, line in places if is_users(file) and Path(file).is_file()]
    return f"{own[-1][0]}:{own[-1][1]}: " if own else ""


def describe(error: BaseException) -> str:
    return " ".join(f"{type(error).__name__}: {error}".split())[:400].rstrip(".:")
