"""One dispatcher's presence in the store: it follows the runtime flags and says that it is alive."""

from __future__ import annotations

import socket
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from turnout._core.errors import StoreUnavailable
from turnout._flags.sources import POLL_SECONDS
from turnout._runtime.log import Outage
from turnout._runtime.process import on_fork
from turnout._runtime.threads import Repeater
from turnout._store.liveness import HEARTBEAT_SECONDS, new_worker_id
from turnout._store.runtime_flags import RuntimeFlags, read_flags
from turnout._store.schema import Now, workers
from turnout._store.store import Store


@dataclass
class _Source:
    name: str
    values: Mapping[str, str] | None


class Worker:
    """`sources` are the store's flags, for the router. A forked child becomes a worker of its own."""

    _told: dict[str, Any] | None

    def __init__(self, store: Store, name: str) -> None:
        self.store = store
        self.name = name
        self.sources = (_Source("store", None), _Source("drill", {}))
        self._report: Callable[[], dict[str, Any]] | None = None
        self._outage = Outage("flags.source", source="store")
        self.flags = RuntimeFlags({}, {}, 0, {})
        self.store_hangs = False
        insert = store.insert(workers).values(closed=False, seen_at=Now())
        self._upsert = insert.on_conflict_do_update(
            index_elements=["id"],
            set_={name: insert.excluded[name] for name in ("change_id", "report", "seen_at")},
        )
        self._become_new()
        on_fork(child=self._become_new)

    def start(self, report: Callable[[], dict[str, Any]] | None) -> None:
        """Read the flags now and from now on. With no `report`, nobody is told that this worker exists."""
        self._report = report
        self.tick()
        self._repeater = Repeater(self.tick, POLL_SECONDS, "turnout-store", up_to=2 * POLL_SECONDS)

    def write_later(self, write: Callable[[], None]) -> None:
        """Keep trying a write in the background until the store takes it."""
        self._unwritten.append(write)

    def close(self) -> None:
        self._repeater.stop()
        with suppress(StoreUnavailable):
            self._catch_up()
            if self._told is not None:
                with self.store.connection() as db:
                    db.execute(workers.update().where(workers.c.id == self.id).values(closed=True))
                self._told = None

    def _become_new(self) -> None:
        self.id = new_worker_id()
        self._unwritten: deque[Callable[[], None]] = deque()
        self._ticking = threading.Lock()
        self._writing = threading.Lock()
        self._told = None
        self._told_at = 0.0

    def tick(self) -> None:
        try:
            # One at a time, or an older reading could replace a newer one.
            with self._ticking, self.store.connection() as db:
                self.flags = flags = read_flags(db, self.name)
                self.sources[0].values, self.sources[1].values = flags.store, flags.drill
                if self._report is not None:
                    self._tell(db, {"change_id": flags.change_id, "report": self._report()})
            self._catch_up()
        except StoreUnavailable as error:
            self._outage.failed(error)
        else:
            self.store_hangs = False
            self._outage.recovered()

    def _tell(self, db: sa.Connection, news: dict[str, Any]) -> None:
        if news == self._told and time.monotonic() - self._told_at < HEARTBEAT_SECONDS:
            return
        who = {"id": self.id, "dispatcher": self.name, "host": socket.gethostname()}
        db.execute(self._upsert, {**who, **news})
        self._told, self._told_at = news, time.monotonic()

    def _catch_up(self) -> None:
        with self._writing:
            while self._unwritten:
                self._unwritten[0]()
                self._unwritten.popleft()
