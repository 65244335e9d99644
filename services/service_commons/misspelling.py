"""Warns of a variable that looks like a setting and is none, since its value would be dropped in silence."""

import logging
import multiprocessing
import os
from collections.abc import Collection
from difflib import get_close_matches
from functools import cache

# The library reads these itself.
_OF_THE_LIBRARY = (
    "TURNOUT_CONSOLE_TOKEN",
    "TURNOUT_DIGEST_KEY",
    "TURNOUT_FLAGS_FILE",
    "TURNOUT_GUARD_WEBHOOK",
    "TURNOUT_JUDGE_API_KEY",
    "TURNOUT_JUDGE_MODEL",
    "TURNOUT_JUDGE_URL",
    "TURNOUT_STORE_URL",
)
_log = logging.getLogger(__name__)


def warn_of_misspellings(settings: Collection[str]) -> None:
    """Once for each variable, and never with its value. Workers leave it to the process that started them."""
    if multiprocessing.parent_process() is not None:
        return
    known = {*settings, *_OF_THE_LIBRARY}
    for name, value in sorted(os.environ.items()):
        if value and name.upper() not in known and (likely := _likely(name.upper(), known)):
            _warn(name, likely)


def _likely(name: str, known: Collection[str]) -> str:
    """Other programs' variables are here too, so a name with none of our prefixes must be very near."""
    if near := get_close_matches(name, known, 1, 0.9):
        return near[0]
    prefix, _, rest = name.partition("_")
    family = [setting.partition("_")[2] for setting in known if setting.startswith(f"{prefix}_")]
    return " or ".join(sorted(f"{prefix}_{near}" for near in get_close_matches(rest, family, 2, 0.5)))


@cache
def _warn(name: str, likely: str) -> None:
    _log.warning("Warning: %s is not a setting, so it has no effect. Did you mean %s?", name, likely)
