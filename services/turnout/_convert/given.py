"""The values of `--inputs`."""

from __future__ import annotations

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from turnout._core.errors import ConfigError


def read_inputs(options: Iterable[str]) -> list[dict[str, Any]]:
    return [each for option in options for each in _read(option)]


def is_inline(option: str) -> bool:
    return option.lstrip().startswith(("{", "["))


def _read(option: str) -> list[dict[str, Any]]:
    try:
        found = json.loads(option if is_inline(option) else Path(option).read_bytes())
    except (OSError, ValueError) as error:
        raise ConfigError(f"--inputs takes JSON, or the name of a file that holds it: {error}") from None
    found = found if isinstance(found, list) else [found]
    if not all(isinstance(each, dict) for each in found):
        raise ConfigError('--inputs takes an object such as {"topic": "tea"}, or a list of them.')
    return list(found)
