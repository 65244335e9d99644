"""Settings that look like flags and steer nothing, so that a rollback written that way would not happen."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterable
from difflib import get_close_matches
from typing import NamedTuple
from weakref import WeakKeyDictionary

from turnout._flags.sources import FlagsFile
from turnout._flags.values import FLAG_NAME, MASTER_FLAG, flag_name, short_name
from turnout._privacy.patterns import clean
from turnout._runtime import log

_LIKE_A_FLAG = re.compile(r"^\W*MIGRATE[\W_]|TO[\W_]?LANG", re.IGNORECASE)
_in_this_process: WeakKeyDictionary[StrayFinder, None] = WeakKeyDictionary()


class Stray(NamedTuple):
    """A name that no route reads or, with no name, a line of the flags file that cannot be read.

    It never holds the value: MIGRATE_DATABASE_URL may be another program's secret.
    """

    source: str
    name: str | None = None
    line: int | None = None

    def describe(self, flags: Collection[str]) -> str:
        if self.name is None:
            return f"Line {self.line} of the flags file has no effect. Write {flag_name('STATE')}=value."
        # Every flag begins and ends alike, so only the middles tell which one was meant.
        by_middle = {_middle(flag): flag for flag in (*flags, MASTER_FLAG)}
        near = get_close_matches(_middle(self.name), by_middle, n=1)
        advice = f"Did you mean {by_middle[near[0]]}?" if near else "Correct its name, or remove it."
        return f"{self.name} ({self.source}) has no effect. No route reads it. {advice}"


def _middle(name: str) -> str:
    return re.sub(r"^\W*MIG[A-Z]*|(?<![A-Z])TO[\W_]?L\w*$", "", name.upper()).strip("_")


class StrayFinder:
    """One dispatcher's. A flag that another dispatcher in the process reads is no stray."""

    def __init__(self, flags: Iterable[str], file: FlagsFile | None) -> None:
        self.flags = {*flags, MASTER_FLAG}
        self._file = file
        self._serving = False
        _in_this_process[self] = None
        if file is not None:
            file.on_change = self.warn
        self.warn()

    def find(self) -> list[Stray]:
        flags = _flags_read()
        found = [
            Stray("env", clean(name))
            for name in sorted(filter(_LIKE_A_FLAG.search, list(os.environ)))
            if name not in flags and os.environ.get(name)
        ]
        if self._file is not None:
            content, states = self._file.content, set(map(short_name, flags))
            names = (name for name in content.names if _LIKE_A_FLAG.search(name) or name in states)
            found += (Stray(self._file.name, name) for name in names if name not in flags)
            found += (Stray(self._file.name, line=line) for line in content.unreadable)
        return found

    def warn(self) -> None:
        """Until the first turn, a well-formed name may belong to a dispatcher that is still to be built."""
        for stray in self.find():
            if self._serving or not FLAG_NAME.fullmatch(stray.name or ""):
                log.warn_once(
                    "flags.ignored",
                    stray.describe(_flags_read()),
                    source=stray.source,
                    setting=stray.name or f"line {stray.line}",
                )

    def start_serving(self) -> None:
        self._serving = True
        self.warn()


def _flags_read() -> set[str]:
    # Through `keyrefs`, since another thread may be building a dispatcher.
    return {flag for held in _in_this_process.keyrefs() if (finder := held()) for flag in finder.flags}
