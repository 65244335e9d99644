"""Runs a graph on a turn that legacy has answered, and compares the two."""

from __future__ import annotations

import logging
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from random import SystemRandom
from time import perf_counter
from typing import Any, NamedTuple

from turnout._core.errors import ConfigError, Decline
from turnout._core.outcome import Hop, Outcome
from turnout._core.turn import Turn
from turnout._dispatch.answers import read_outcome
from turnout._dispatch.attempt import Legacy
from turnout._dispatch.events import ShadowEvent
from turnout._dispatch.graph_engine import GraphEngine
from turnout._dispatch.host_loop import OnHostLoop, running_loop
from turnout._dispatch.route import Route
from turnout._dispatch.shadow_case import golden_case, telling_values
from turnout._dispatch.shadow_play import DryEngine, ShadowPlay
from turnout._dispatch.shadow_pool import Job, ShadowPool
from turnout._intercept.install import first_gap
from turnout._intercept.settings import Intercept
from turnout._journal.dry import JournalCopy
from turnout._journal.journal import Journal
from turnout._parity.compare import Comparison
from turnout._parity.difference import mask_differences
from turnout._runtime import log
from turnout._runtime.callers import BLOCKING, Caller, Overdue
from turnout._runtime.copying import private_copy
from turnout._runtime.live import rows_in

_RISKS = (
    "A shadow run repeats every write that is not marked with @effect, and pays for model answers of its "
    "own, whose wording differs by chance. Pass Dispatcher(intercept=True)."
)
_dice = SystemRandom()  # the host may have seeded the shared one
_NEEDS_DEPS = (
    "The turn has deps, and no automatic copy of a live object is safe. "
    "Pass Dispatcher(shadow_deps=fn), where fn returns a snapshot or a read-only view of them."
)


@dataclass(frozen=True)
class ShadowLimits:
    """Bounds on shadow work in each process.

    `deadline` applies to routes with no `timeout`. `workers` runs go at once and `queue` more may wait; the
    rest are dropped and counted.
    """

    deadline: float = 30.0
    workers: int = 4
    queue: int = 500


class Snapshot(NamedTuple):
    """A turn as it was before legacy ran: a copy for the graph, and perhaps one for a baseline play."""

    turn: Turn
    for_baseline: Turn | None


class Shadows:
    def __init__(
        self,
        legacy: Legacy | None,
        intercept: Intercept | None,
        limits: ShadowLimits,
        copy_deps: Callable[[Any], Any] | None,
        publish: Callable[[ShadowEvent], None],
        clock: Callable[[], datetime],
    ) -> None:
        self.pool = ShadowPool(limits.workers, limits.queue, publish)
        self._legacy = legacy
        self._intercept = intercept
        self._deadline = limits.deadline
        self._copy_deps = copy_deps
        self._publish = publish
        self._clock = clock

    def snapshot(self, turn: Turn, route: Route) -> Snapshot | None:
        """None, with an event that says why, if the turn is not shadowed."""
        if self._intercept is None:
            log.warn_once("shadow.not_intercepted", _RISKS)
        elif gap := first_gap():
            self._skip(turn, gap)
            return None
        if turn.deps is not None and self._copy_deps is None:
            self._skip(turn, _NEEDS_DEPS)
            return None
        try:
            _require_no_rows(turn.context)
            return Snapshot(self._copy(turn), self._copy(turn) if _dice.random() < route.baseline else None)
        except Exception as error:  # noqa: BLE001 - a shadow never costs a reply
            self._skip(turn, f"The turn could not be copied: {log.describe(error, turn)}")
            return None

    def submit(
        self, graph: GraphEngine, before: Snapshot, outcome: Outcome, journal: Journal, caller: Caller
    ) -> None:
        try:
            _require_no_rows({**outcome.data, **outcome.context})
            legacy = replace(outcome, context=deepcopy(outcome.context), data=deepcopy(outcome.data))
        except Exception as error:  # noqa: BLE001
            self._skip(
                before.turn, f"Legacy's outcome could not be copied: {log.describe(error, before.turn)}"
            )
            return
        if isinstance(outcome, Hop):
            journal = JournalCopy(journal)  # the next state goes on writing to it
        loop = running_loop() if caller.can_await else None
        at = self._clock()
        run = partial(self._run, graph, before, legacy, journal, at, OnHostLoop(loop) if loop else BLOCKING)
        self.pool.submit(Job(before.turn.key, before.turn.state, at, run))

    def _skip(self, turn: Turn, why: str) -> None:
        self._publish(ShadowEvent(turn.key, turn.state, self._clock(), skipped=why))

    def _copy(self, turn: Turn) -> Turn:
        return private_copy(
            turn, self._copy_deps(turn.deps) if self._copy_deps and turn.deps is not None else None
        )

    def _run(
        self,
        graph: GraphEngine,
        before: Snapshot,
        legacy: Outcome,
        journal: Journal,
        at: datetime,
        caller: Caller,
    ) -> ShadowEvent:
        turn, route, started = before.turn, graph.route, perf_counter()
        timeout = route.timeout or self._deadline

        async def on_graph(caller: Caller) -> Outcome:
            return (await graph.answer(turn, "shadow", caller, timeout=timeout)).outcome

        play = self._play(route.state, on_graph, caller, journal, replays_models=True)
        if play.run.cannot_run:
            return ShadowEvent(turn.key, turn.state, at, skipped=play.run.cannot_run)
        if isinstance(play.failure, Decline) and play.declined_cleanly():
            why = log.describe(play.failure, turn)
            return ShadowEvent(turn.key, turn.state, at, skipped=why, declined=True)
        if isinstance(play.failure, RuntimeError) and "interpreter shutdown" in str(play.failure):
            # Python's executors take no more work by then, which is no fault of the graph's.
            return ShadowEvent(turn.key, turn.state, at, skipped="The process is ending.", dropped=True)
        seconds, (found, reworded) = perf_counter() - started, play.against(legacy, route)
        noise, second = Comparison(()), None
        if before.for_baseline is not None:
            again = partial(self._on_legacy, before.for_baseline)
            second = self._play(route.state, again, caller, journal, replays_models=False)
            noise = second.against(legacy, route)
        if paths := [difference.path for difference in found if not difference.ignored]:
            log.emit(
                logging.INFO, "shadow.differed", conversation=str(turn.key), state=turn.state, paths=paths
            )
        watched = play.interceptor
        beside = None
        if found or reworded or any(noise) or (watched and watched.first_new_question):
            contexts = [turn.context, legacy.context]
            contexts += (each.outcome.context for each in (play, second) if each and each.outcome)
            beside = [*contexts, *telling_values(turn, play.run.journal)]
        return ShadowEvent(
            turn.key,
            turn.state,
            at,
            match=not paths,
            differences=mask_differences(found, beside),
            seconds=seconds,
            model_calls=watched.model_calls if watched else 0,
            model_calls_replayed=watched.model_calls_replayed if watched else 0,
            request_difference=play.request_difference(beside),
            baseline=mask_differences(noise.differences, beside) if second else None,
            reworded=mask_differences(reworded, beside),
            baseline_reworded=mask_differences(noise.reworded, beside),
            _golden=partial(golden_case, turn, legacy, journal) if paths else None,
        )

    async def _on_legacy(self, turn: Turn, caller: Caller) -> Outcome:
        assert self._legacy is not None  # without it no state is ever in shadow
        own = private_copy(turn, turn.deps)
        return read_outcome(
            await caller.call(self._legacy, own, timeout=self._deadline), own, "legacy", "shadow"
        )

    def _play(
        self, state: str, engine: DryEngine, caller: Caller, journal: Journal, *, replays_models: bool
    ) -> ShadowPlay:
        play = ShadowPlay(engine, caller, journal, self._intercept, replays_models=replays_models)
        if isinstance(play.failure, Overdue) and play.failure.work is not None:
            self.pool.note_hung(state, play.failure.work)
        return play


def _require_no_rows(values: Mapping[str, Any]) -> None:
    """A shadow run could write through a shared row, and a copy cannot load its relations."""
    for key, value in values.items() if rows_in(values) else ():
        if rows := rows_in(value):
            raise ConfigError(f'"{key}" holds a live {type(rows[0]).__name__}. Keep its id there instead.')
