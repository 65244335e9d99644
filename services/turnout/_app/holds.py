"""Takes a conversation for a change, and keeps those that a host has taken ahead of theirs."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from turnout._core.errors import TurnFailed
from turnout._core.turn import ConversationKey
from turnout._runtime.callers import Caller
from turnout._runtime.process import on_fork

if TYPE_CHECKING:
    from turnout._store.leases import Lease, Leases
    from turnout._store.store import Store
    from turnout._store.transcripts import Said, Transcript


@dataclass(frozen=True)
class Hold:
    """`other_context` is what `hold(also_read=)` found under the same key, or else empty."""

    other_context: dict[str, Any]


@dataclass(frozen=True)
class Taken:
    """A conversation under its lease, so that what was read stays true.

    `latest` has the messages of each of its last turns, up to `depth` of them.
    """

    lease: Lease
    row: Any
    latest: list[Said]
    depth: int | None

    def history(self, turns: int | None) -> Said | None:
        """The messages of the last `turns` turns, or None if they go further back than was read."""
        wanted = self.row.turns if turns is None else min(turns, self.row.turns)
        if self.depth is not None and wanted > self.depth:
            return None
        return [dict(said) for turn in self.latest[max(len(self.latest) - wanted, 0) :] for said in turn]


class Holds:
    """Any thread may use a hold, since an agent may answer on another than the one that took it."""

    def __init__(self, store: Store, leases: Leases, wait: float) -> None:
        self._store = store
        self._leases = leases
        self._wait = wait
        self._start_afresh()
        on_fork(child=self._start_afresh)

    def _start_afresh(self) -> None:
        self._unused: dict[ConversationKey, Taken] = {}
        self._lock = threading.Lock()
        self._waited: list[ConversationKey] = []

    def try_to_take(
        self, transcript: Transcript, lease: Lease, turns: int, other: str | None = None
    ) -> Taken | None:
        """The conversation with its last `turns`, or None while another turn has it."""
        try:
            with self._store.connection() as db:
                if (found := self._leases.take(db, lease, turns, other)) is None:
                    return None
                row, latest = found
                return Taken(lease, row, transcript.latest(db, turns) if latest is None else latest, turns)
        except BaseException:
            self._leases.release(lease)
            raise

    async def take(self, transcript: Transcript, lease: Lease, turns: int, caller: Caller) -> Taken:
        deadline, pause = time.monotonic() + self._wait, 0.005
        while (taken := await caller.complete(self.try_to_take, transcript, lease, turns)) is None:
            if time.monotonic() > deadline:
                raise TurnFailed(f"The conversation's earlier turn did not end within {self._wait:g} s.")
            await caller.sleep(pause)
            pause = min(pause * 1.5, 0.1)
        return taken

    @contextmanager
    def keep(self, key: ConversationKey, taken: Taken | None, *, waited: bool) -> Iterator[None]:
        """Offer `taken` to the next change of the conversation, and give it back if none comes."""
        with self._lock:
            if taken:
                self._unused[key] = taken
            if waited:
                self._waited.append(key)
        try:
            yield
        finally:
            with self._lock:
                if waited:
                    self._waited.remove(key)
                unused = self._unused.pop(key) if taken and self.look(key) is taken else None
            if unused:
                self._leases.release(unused.lease)

    def look(self, key: ConversationKey) -> Taken | None:
        return self._unused.get(key)

    def use(self, key: ConversationKey) -> Taken | None:
        """Only one caller gets it, and must give its lease back."""
        with self._lock:
            return self._unused.pop(key, None)

    def waited(self, key: ConversationKey) -> bool:
        with self._lock:
            return key in self._waited
