"""What observers are told."""

from __future__ import annotations

import asyncio
import concurrent.futures
import inspect
import logging
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import Any, Literal

from turnout._core.outcome import Engine, Reason, UnmarkedWrite
from turnout._core.turn import ConversationKey
from turnout._dispatch.host_loop import Errand, running_loop
from turnout._flags.decision import Decision
from turnout._parity.difference import Difference, Rewording
from turnout._privacy.stand_ins import StandIns
from turnout._runtime import log


@dataclass(frozen=True, slots=True)
class TurnEvent:
    """One turn, answered or not. It does not hold the message or the reply.

    `engine` ran last. `next_state` is None when the turn `failed`. `error` is masked, and after a fallback
    it is the graph's. `refused` says that the journal stopped the turn. `unmarked` are the writes that
    interception saw outside any `@effect`. `continued` says that the turn went on in `next_state`, which has
    an event of its own. `paused` says that the graph ended in a question, and `resumed` that it began at one.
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
    continued: bool = False
    paused: bool = False
    resumed: bool = False
    _excused: bool = field(default=False, repr=False)

    @property
    def fell_back(self) -> bool:
        return self.reason == "fallback"

    @property
    def declined(self) -> bool:
        return self.reason == "declined"


@dataclass(frozen=True, slots=True)
class ShadowEvent:
    """One turn in shadow mode. `differences` are masked, and include the ignored ones.

    When nothing was compared, `skipped` says why. `dropped` says that it was for lack of room or time, and
    `declined` that the graph raised `Decline`.
    `request_difference` is where the graph first asked the model something new. `baseline` is how
    legacy differed from itself, if it was played a second time. `reworded` and `baseline_reworded` are the
    texts that passed their rule without being equal, masked.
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
    reworded: tuple[Rewording, ...] = field(default=(), repr=False)
    baseline_reworded: tuple[Rewording, ...] = field(default=(), repr=False)
    declined: bool = False
    _golden: Callable[[StandIns], dict[str, Any]] | None = field(default=None, repr=False, compare=False)

    @property
    def result(self) -> Literal["match", "differ", "skipped", "dropped", "declined"]:
        if self.declined:
            return "declined"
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
    """Hands each event to every observer. One that raises is logged and costs nothing else.

    Async ones run on `host_loop`, that of the last async turn, where the host's clients live.
    """

    def __init__(self, observers: Iterable[Observer]) -> None:
        self.all = list(observers)
        self.host_loop: asyncio.AbstractEventLoop | None = None
        self._pending: set[Errand] = set()

    def publish(self, event: object) -> None:
        for observer in self.all:
            try:
                result = observer(event)
            except Exception as error:  # noqa: BLE001
                self._report(error)
                continue
            if inspect.isawaitable(result):
                self._pending.add(
                    errand := Errand(result, self.host_loop and (running_loop() or self.host_loop))
                )
                errand.ended.add_done_callback(partial(self._ended, errand))

    def flush(self, seconds: float) -> None:
        able_to_end = [errand.ended for errand in self._pending.copy() if errand.hurry()]
        concurrent.futures.wait(able_to_end, seconds)

    def _ended(self, errand: Errand, ended: concurrent.futures.Future[None]) -> None:
        self._pending.discard(errand)
        if error := ended.exception():
            self._report(error)

    @staticmethod
    def _report(error: BaseException) -> None:
        log.emit(logging.ERROR, "observer.failed", error=log.describe(error))
