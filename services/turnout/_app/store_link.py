"""Everything that a dispatcher keeps running when it has a store."""

from __future__ import annotations

from weakref import WeakSet

from turnout._app.early_turns import EarlyTurns
from turnout._app.wiring import Wiring
from turnout._core.turn import Turn
from turnout._guard.monitor import Monitor
from turnout._journal.journal import Journal
from turnout._runtime.process import at_exit, in_command
from turnout._store.database import LONGEST_WAIT
from turnout._store.durable import DurableJournal
from turnout._store.leases import Lease, Leases
from turnout._store.ledger import Ledger
from turnout._store.store import Store, stored_key
from turnout._store.worker import Worker

# A printed key escapes each character to at most nine, so shorter ids need no closer look.
_SURELY_SHORT = 56
_EXIT_SECONDS = 5.0


class StoreLink:
    def __init__(self, url: str, name: str) -> None:
        self.url = url
        self.store = Store(url, longest_wait=None if in_command() else LONGEST_WAIT)
        self.worker = Worker(self.store, name)
        self.leases: WeakSet[Leases] = WeakSet()
        self._recorders: list[Ledger | Monitor] = []

    def start(self, wiring: Wiring) -> None:
        """A command's dispatcher only reads the flags."""
        self.worker.start(None if in_command() else wiring.report)
        self._shadows = wiring.pipeline.shadows.pool
        at_exit(self._close_at_exit)
        if in_command():
            return
        pipeline = wiring.pipeline
        self._recorders.append(ledger := Ledger(self.store, pipeline.name))
        if wiring.guard:
            publish, flags = pipeline.observers.publish, wiring.router.flags
            self._recorders.append(Monitor(wiring.guard, self.worker, flags, publish, pipeline.clock))
        pipeline.observers.all.extend(self._recorders)
        self._early_turns = EarlyTurns(pipeline, ledger, self.flush)

    def journal(self, turn: Turn, lease: Lease | None) -> Journal:
        key = turn.key
        if len(key.tenant_id) + len(key.agent_id) + len(key.session_id) > _SURELY_SHORT:
            stored_key(key)
        return DurableJournal(turn, self.worker, lease)

    def flush(self) -> None:
        for recorder in self._recorders:
            recorder.flush()

    def close(self) -> None:
        for each in (*self._recorders, *self.leases):
            each.close()
        self.worker.close()
        self.store.close()

    def _close_at_exit(self) -> None:
        self._shadows.flush(_EXIT_SECONDS)
        self._shadows.close()
        with self.store.waiting_once():
            self.close()
