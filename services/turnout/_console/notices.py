"""What the operator is told of a form, for as long as that is true."""

from __future__ import annotations

import secrets
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal
from weakref import WeakValueDictionary

from turnout._console.rows import Row
from turnout._flags.values import short_name
from turnout._release.rollout import Rollout
from turnout._release.rollout_report import describe_change
from turnout._store.runtime_flags import PastChange
from turnout._store.schema import EVERY_DISPATCHER

Form = Mapping[str, str]
NOBODY = "console"


@dataclass(frozen=True)
class Notice:
    """`rollout` is the change that was stored. `refused` is a form that changed nothing, to be shown again.

    `details` are shown on request. `choices` are the values that the form's author may have meant.
    """

    tone: Literal["good", "warning", "urgent"]
    title: str
    lines: tuple[str, ...] = ()
    rollout: Rollout | None = None
    details: tuple[str, ...] = ()
    refused: Form | None = None
    choices: tuple[str, ...] = ()
    at: float = field(default_factory=time.time)

    def own_changes(self, changes: Sequence[PastChange]) -> list[PastChange]:
        """Its entries among `changes`, which are newest first. One rollout's are next to each other."""
        if self.rollout is None:
            return []
        return [each for each in changes if each.id <= self.rollout.change_id][: len(self.rollout.values)]

    def unexplained(self, changes: Sequence[PastChange]) -> list[PastChange]:
        return [each for each in self.own_changes(changes) if each.author == NOBODY or not each.reason]

    def overtaken_by(self, changes: Sequence[PastChange]) -> PastChange | None:
        """The newest of `changes` that replaced one of its own."""
        replaced = (
            later
            for own in self.own_changes(changes)
            for later in changes
            if later.id > own.id and later.flag == own.flag and not later.is_drill
            if own.dispatcher == later.dispatcher or EVERY_DISPATCHER in (own.dispatcher, later.dispatcher)
        )
        return max(replaced, key=lambda change: change.id, default=None)

    def as_of(self, changes: Sequence[PastChange], rows: Sequence[Row]) -> Notice:
        """Itself or, when the states have moved on, a notice that says so."""
        if later := self.overtaken_by(changes):
            title = f"{short_name(later.flag)} has been changed again, by {later.author}"
            told = f"{describe_change(later)}: {later.reason}" if later.reason else describe_change(later)
            return Notice("warning", title, (told,), self.rollout, at=later.at)
        now = {
            (each.dispatcher, each.state, each.standing.summary)
            for row in rows
            for each in row.status.positions
        }
        then = self.rollout.positions if self.rollout else ()
        if moved := {p.state for p in then if (p.dispatcher, p.state, p.standing.summary) not in now}:
            title = f"Who answers {', '.join(sorted(moved))} has changed since you acted"
            return Notice("warning", title, ("The table below is current.",), self.rollout, at=self.at)
        return self


class Notices:
    """The latest results, each under a key that the page's address carries."""

    def __init__(self) -> None:
        self._kept: deque[tuple[str, str, Notice]] = deque(maxlen=200)
        self._busy: WeakValueDictionary[str, threading.Semaphore] = WeakValueDictionary()
        self._finding = threading.Lock()

    def get(self, key: str) -> Notice | None:
        return next((notice for each, _, notice in self._kept.copy() if each == key), None)

    def once(self, submission: str, act: Callable[[], Notice], stands: Callable[[Notice], bool]) -> str:
        """Act, and give the result's key. A repeat of a `submission` gets its result while that `stands`."""
        with self._finding:
            turn = self._busy.setdefault(submission, threading.Semaphore())
        with turn:
            for key, earlier, notice in reversed(self._kept.copy()):
                if earlier == submission and notice.refused is None and stands(notice):
                    return key
            key = secrets.token_urlsafe(9)
            self._kept.append((key, submission, act()))
            return key
