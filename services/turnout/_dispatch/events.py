"""What observers are told."""

from __future__ import annotations

import concurrent.futures
import inspect
import logging
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from turnout._core.outcome import Engine, Reason, UnmarkedWrite
from turnout._core.turn import ConversationKey
from turnout._flags.decision import Decision
from turnout._parity.difference import Difference
from turnout._privacy.stand_ins import StandIns
from turnout._runtime import log
from turnout._runtime.threads import on_loop


@dataclass(frozen=True, slots=True)
class TurnEvent:
    """One turn, answered or not. It does not hold the message or the reply.

    `engine` ran last. `next_state` is None when the turn `failed`. `error` is masked, and after a fallback
    it is the graph's. `refused` says that the journal stopped the turn. `unmarked` are the writes that
    interception saw outside any `@effect`.
    """

    key: ConversationKey
    state: str
    decision: Decision
    engine: Engine
    reason: Reason
    next_state: str | None
    handoff: bool
    failed: bool
    refused: bool
    error: str | None
    seconds: float
    at: datetime
    unmarked: tuple[UnmarkedWrite, ...] = ()
    _excused: bool = field(default=False, repr=False)

    @property
    def fell_back(self) -> bool:
        return self.reason == "fallback"


@dataclass(frozen=True, slots=True)
class ShadowEvent:
    """One turn in shadow mode. `differences` are masked, and include the ignored ones.

    When the graph did not run, `skipped` says why, and `dropped` says that it was for lack of room.
    `request_difference` is where the graph first asked the model something new. `baseline` is how
    legacy differed from itself, if it was played a second time.
    """

    key: ConversationKey
    state: str
    at: datetime
    match: bool = False
    differences: tuple[Difference, ...] = ()
    skipped: str | None = None
    dropped: bool = False
    seconds: float = 0.0
    model_calls: int = 0
    model_calls_replayed: int = 0
    request_difference: Difference | None = None
    baseline: tuple[Difference, ...] | None = None
    _golden: Callable[[StandIns], dict[str, Any]] | None = field(default=None, repr=False, compare=False)

    @property
    def result(self) -> Literal["match", "differ", "skipped", "dropped"]:
        if self.skipped is not None:
            return "dropped" if self.dropped else "skipped"
        return "match" if self.match else "differ"


@dataclass(frozen=True, slots=True)
class RollbackEvent:
    """The guard sent a state back to legacy. Only the worker that stored the verdict publishes it."""

    dispatcher: str
    state: str
    reason: str
    evidence: Mapping[str, Any]
    at: datetime


def is_excused(event: TurnEvent) -> bool:
    """Whether the store, a lost lease or another delivery failed the turn, and not its engine."""
    return event._excused


def golden_case_of(event: ShadowEvent, stand_ins: StandIns) -> dict[str, Any] | None:
    """A turn that differed, as a golden case."""
    return event._golden(stand_ins) if event._golden else None


Observer = Callable[[Any], object]


class Observers:
    """Hands each event to every observer. One that raises is logged and costs nothing else."""

    def __init__(self, observers: Iterable[Observer]) -> None:
        self.all = list(observers)
        self._pending: set[concurrent.futures.Future[object]] = set()

    def publish(self, event: object) -> None:
        for observer in self.all:
            try:
                result = observer(event)
            except Exception as error:  # noqa: BLE001
                self._report(error)
                continue
            if inspect.isawaitable(result):
                future = on_loop(result)
                self._pending.add(future)
                future.add_done_callback(self._ended)

    def flush(self, seconds: float) -> None:
        concurrent.futures.wait(self._pending.copy(), seconds)

    def _ended(self, future: concurrent.futures.Future[object]) -> None:
        self._pending.discard(future)
        if not future.cancelled() and (error := future.exception()):
            self._report(error)

    @staticmethod
    def _report(error: BaseException) -> None:
        log.emit(logging.ERROR, "observer.failed", error=log.describe(error))
