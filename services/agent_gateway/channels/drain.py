"""The threads that empty one box."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from agent_gateway.channels.mailbox import LEASE_SECONDS, Box, Letter, Mailbox

_THREADS = 8
_POLL_SECONDS = 0.5
_PRUNE_SECONDS = 3600
_FLUSH_SECONDS = 5
_log = logging.getLogger(__name__)


class Drain:
    """Leases what is due, runs `handle` on each, and keeps the leases alive for as long as that takes."""

    def __init__(self, mailbox: Mailbox, box: Box, handle: Callable[[Letter], None]) -> None:
        self._mailbox, self._box, self._handle = mailbox, box, handle
        self._running: dict[Future[None], Letter] = {}
        self._renewed_at = self._prune_at = 0.0
        self._claims_until = float("inf")
        self._closing = False
        self._woken = threading.Event()
        self._thread = threading.Thread(target=self._run, name=f"{box}box", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def wake(self) -> None:
        self._woken.set()

    def close(self, *, flush: bool = False) -> None:
        """Finish what is in flight. With `flush`, also what is due, for a few seconds."""
        self._claims_until = time.monotonic() + (_FLUSH_SECONDS if flush else 0)
        self._closing = True
        self.wake()
        if self._thread.is_alive():
            self._thread.join()

    def _run(self) -> None:
        failing = False
        with ThreadPoolExecutor(_THREADS, f"{self._box}box") as pool:
            while True:
                self._woken.clear()
                closing = self._closing
                try:
                    self._step(pool)
                    failing = False
                except Exception as error:  # noqa: BLE001 - the loop must outlive an outage
                    if not failing:
                        _log.error(
                            "The %sbox is stalled: %s. Check the store.", self._box, type(error).__name__
                        )
                    failing = True
                if closing and not self._running:
                    return
                self._woken.wait(_POLL_SECONDS)

    def _step(self, pool: ThreadPoolExecutor) -> None:
        for future in [future for future in self._running if future.done()]:
            letter = self._running.pop(future)
            if error := future.exception():
                _log.error("%s was left open by %s. Check the store.", letter.reference, type(error).__name__)
        now = time.monotonic()
        if now - self._renewed_at > LEASE_SECONDS / 5:
            self._mailbox.renew(self._running.values())
            self._renewed_at = now
        if now < self._claims_until:
            for letter in self._mailbox.claim(self._box, _THREADS - len(self._running)):
                future = pool.submit(self._handle, letter)
                self._running[future] = letter
                future.add_done_callback(lambda _: self.wake())
        if self._box == "in" and now > self._prune_at:
            self._prune_at = now + _PRUNE_SECONDS
            self._mailbox.prune()
