"""Everything that a dispatcher keeps running when it has a store."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING
from weakref import WeakSet

from turnout._guard.watch import Watch
from turnout._journal.journal import Journal
from turnout._process import at_exit, in_command
from turnout._store.durable import DurableJournal
from turnout._store.leases import Lease, Leases
from turnout._store.ledger import Ledger
from turnout._store.report import report
from turnout._store.store import Store, stored_key
from turnout._store.worker import Worker
from turnout._turn import Turn

if TYPE_CHECKING:
    from turnout._dispatch.dispatcher import Dispatcher

# A printed key escapes each character to at most nine, so shorter ids need no closer look.
_SURELY_SHORT = 56


class Attachment:
    def __init__(self, url: str, name: str) -> None:
        self.url = url
        self.store = Store(url)
        self.worker = Worker(self.store, name)
        self.leases: WeakSet[Leases] = WeakSet()
        self._recorders: list[Ledger | Watch] = []

    def start(self, dispatcher: Dispatcher) -> None:
        """A command's dispatcher only reads the flags."""
        self.worker.start(None if in_command() else partial(report, dispatcher))
        at_exit(self.close)
        if in_command():
            return
        self._recorders.append(Ledger(self.store, dispatcher.name))
        if guard := dispatcher._guard:
            flags = {state: route.flags for state, route in dispatcher.routes.items()}
            self._recorders.append(
                Watch(guard, self.worker, flags, dispatcher._observers.publish, dispatcher._clock)
            )
        for recorder in self._recorders:
            dispatcher.observe(recorder)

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
