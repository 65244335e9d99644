"""The kinds of fault, and when each is due."""

import random
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from scripts.chaos.world import Witness

GRAPH_TIMEOUT = 3.0
# The worker dies between the charge and the save, and the message comes again to the next release.
DEPLOYS = ("deploy_parameter", "deploy_renamed")
_ACTING = ("document", "code", "pix", "contract")
_ANY = (*_ACTING, "talk", "order", "basket")
_ANSWERS = ("desk answer", "kiosk answer")


@dataclass(frozen=True)
class Kind:
    """One is due every `every` turns. It comes with a message of one of these `steps`, or else by itself."""

    label: str
    every: int
    steps: tuple[str, ...] = ()


KINDS = {
    "flip": Kind("flags flipped", 40),
    "bad_release": Kind("bad releases that the guard rolled back", 2500),
    "crash_before": Kind("graphs crashed before any effect", 100, (*_ACTING, "talk", "order")),
    "crash_after": Kind("graphs crashed after an effect", 100, _ACTING),
    "crash_after_sale": Kind("graphs crashed after a bare charge", 400, ("order",)),
    "hang_before": Kind("graphs hung before any effect", 300, (*_ACTING, "order")),
    "hang_after": Kind("graphs hung after an effect", 300, (*_ACTING, "order")),
    "kill": Kind("workers killed at any moment", 1000),
    "kill_after_code": Kind("workers killed between a code and its commit", 1500, ("document",)),
    "kill_after_charge": Kind("workers killed between a PIX charge and its commit", 1500, ("pix",)),
    "kill_after_account": Kind("workers killed between a subaccount and its commit", 3000, ("contract",)),
    "kill_after_sale": Kind("workers killed between a bare charge and its commit", 2000, ("order",)),
    "cancel": Kind("async turns cancelled at any moment", 250, ("basket",)),
    "cancel_in_charge": Kind("async turns cancelled in the middle of a charge", 250, ("basket",)),
    "crash_in_branch": Kind("fan-outs that crashed in the middle of a sibling's charge", 250, ("basket",)),
    "deploy_parameter": Kind("deploys that changed a charge's parameters in mid-message", 2500, ("order",)),
    "deploy_renamed": Kind("deploys that renamed a charge in mid-message", 2500, ("basket",)),
    "pause": Kind("pauses of Postgres", 1500),
    "restart": Kind("restarts of Postgres", 2000),
    "asaas_reply_lost": Kind("replies of Asaas lost", 200),
    "reply_lost": Kind("replies of a worker lost", 50, _ANY),
    "redelivery": Kind("answered messages delivered again", 50, _ANY),
    "race": Kind("messages delivered twice at once", 100, _ANY),
    "retype": Kind("messages retyped", 60, (*_ACTING, "order")),
    "webhook_twice": Kind("webhooks taken twice", 150, ("pay",)),
    "stream_left": Kind("clients that left in the middle of a stream", 150, ("request", *_ANSWERS)),
    "crash_in_stream": Kind("graphs crashed after their first tokens", 250, ("request",)),
    "flip_at_desk": Kind("flags flipped between question and answer, at the desk", 400, ("desk answer",)),
    "flip_at_kiosk": Kind("flags flipped between question and answer, at the kiosk", 400, ("kiosk answer",)),
    "rivals_at_desk": Kind("approvals typed twice at once, at the desk", 250, ("desk answer",)),
    "rivals_at_kiosk": Kind("approvals typed twice at once, at the kiosk", 250, ("kiosk answer",)),
    "approval_again": Kind("approvals delivered twice at once, and then again", 250, _ANSWERS),
    "kill_after_booking": Kind("workers killed between an approved booking and its reply", 1000, _ANSWERS),
}


class Schedule:
    """Offers a fault until the witness has seen it, since one that was asked for may find nothing to hit."""

    def __init__(self, witness: Witness, turns: int, seconds: float) -> None:
        self.deadline = time.monotonic() + seconds
        self.witness = witness
        self.answered = 0
        self.bad_release = False
        self.paused = False
        self.release_wanted = self.release_live = 0
        self._turns = turns
        self._offered: set[str] = set()
        self._lock = threading.Lock()

    @property
    def missing(self) -> list[str]:
        return [name for name in KINDS if not self.witness.happened[name]]

    @property
    def overtime(self) -> bool:
        return self.answered >= self._turns

    @property
    def over(self) -> bool:
        """The campaign goes on past its turns, within a bound, for a kind that has not happened yet."""
        enough = self._turns + (1000 if self.missing else 0)
        return self.answered >= enough or time.monotonic() > self.deadline

    def count_turn(self) -> None:
        with self._lock:
            self.answered += 1

    def deploy(self) -> None:
        """Ask for the next release, and wait until every worker runs it."""
        self.release_wanted = wanted = self.release_live + 1
        self.wait_until(lambda: self.release_live >= wanted)

    def wait_until(self, ready: Callable[[], bool]) -> None:
        while not ready() and time.monotonic() < self.deadline:
            time.sleep(0.05)

    def due(self, name: str) -> bool:
        every = min(KINDS[name].every, self._turns)
        return self.witness.happened[name] < min(self.answered, self._turns) / every - 0.1

    @contextmanager
    def offer(self, step: str, dice: random.Random) -> Iterator[str | None]:
        """The fault that comes with this message, if any."""
        draw = dice.random()
        with self._lock:
            # In overtime, a message that waits for a dead worker's lease must not keep its fault from others.
            taken = () if self.overtime else self._offered
            due = [n for n, k in KINDS.items() if step in k.steps and n not in taken and self.due(n)]
            due = [name for name in due if not self.witness.happened[name]] or due
            fault = due[int(draw * len(due))] if due else ""
            self._offered.add(fault)
        try:
            yield fault or None
        finally:
            self._offered.discard(fault)
