"""Runs a graph on a turn that legacy has answered, and compares the two."""

from __future__ import annotations

import logging
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from time import perf_counter
from typing import Any

from turnout._core.errors import ConfigError
from turnout._core.outcome import Outcome
from turnout._core.turn import Turn
from turnout._dispatch.events import ShadowEvent
from turnout._dispatch.graph_engine import GraphEngine
from turnout._dispatch.host_loop import LoopUnavailable, OnHostLoop, running_loop
from turnout._dispatch.shadow_case import golden_case, telling_values
from turnout._dispatch.shadow_pool import ShadowPool
from turnout._journal.dry import ShadowRun
from turnout._journal.journal import Journal
from turnout._parity.compare import compare
from turnout._parity.difference import Difference, mask_differences
from turnout._runtime import log
from turnout._runtime.callers import BLOCKING, Caller, Overdue, finish
from turnout._runtime.copying import private_copy
from turnout._runtime.live import rows_in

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


class Shadows:
    def __init__(
        self,
        limits: ShadowLimits,
        copy_deps: Callable[[Any], Any] | None,
        publish: Callable[[ShadowEvent], None],
        clock: Callable[[], datetime],
    ) -> None:
        self.pool = ShadowPool(limits.workers, limits.queue)
        self._deadline = limits.deadline
        self._copy_deps = copy_deps
        self._publish = publish
        self._clock = clock

    def snapshot(self, turn: Turn) -> Turn | None:
        """The turn as it is before legacy runs. None, with an event that says why, if it is not shadowed."""
        if turn.deps is not None and self._copy_deps is None:
            self._skip(turn, _NEEDS_DEPS)
            return None
        try:
            _require_no_rows(turn.context)
            return private_copy(
                turn, self._copy_deps(turn.deps) if self._copy_deps and turn.deps is not None else None
            )
        except Exception as error:  # noqa: BLE001 - a shadow never costs a reply
            self._skip(turn, f"The turn could not be copied: {log.describe(error)}")
            return None

    def submit(
        self, graph: GraphEngine, before: Turn, outcome: Outcome, journal: Journal, caller: Caller
    ) -> None:
        try:
            _require_no_rows({**outcome.data, **outcome.context})
            legacy = replace(outcome, context=deepcopy(outcome.context), data=deepcopy(outcome.data))
        except Exception as error:  # noqa: BLE001
            self._skip(before, f"Legacy's outcome could not be copied: {log.describe(error)}")
            return
        loop = running_loop() if caller.can_await else None
        self.pool.submit(
            before.state,
            partial(
                self._run,
                graph,
                before,
                legacy,
                journal,
                self._clock(),
                OnHostLoop(loop) if loop else BLOCKING,
            ),
            partial(self._skip, before, dropped=True),
        )

    def _skip(self, turn: Turn, why: str, *, dropped: bool = False) -> None:
        self._publish(ShadowEvent(turn.key, turn.state, self._clock(), skipped=why, dropped=dropped))

    def _run(
        self, graph: GraphEngine, turn: Turn, legacy: Outcome, journal: Journal, at: datetime, caller: Caller
    ) -> None:
        route, run, started = graph.route, ShadowRun(journal), perf_counter()
        outcome, failure = legacy, None
        try:
            with run:
                outcome, _ = finish(
                    graph.answer(turn, "shadow", caller, timeout=route.timeout or self._deadline)
                )
        except LoopUnavailable:
            self._run(graph, turn, legacy, journal, at, BLOCKING)
            return
        except BaseException as error:  # noqa: BLE001 - whatever ends a shadow run is a finding
            failure = error
            if isinstance(error, Overdue) and error.work is not None:
                self.pool.note_hung(turn.state, error.work)
        run.abandon()
        if run.cannot_run:
            self._skip(turn, run.cannot_run)
            return
        found: tuple[Difference, ...] = ()
        if failure is None or run.unrecorded:
            effects = run.effects_with(() if failure else outcome.effects)
            # A run that ended at an unrecorded effect has no answer, so only its effects can differ.
            answer = replace(legacy if run.unrecorded else outcome, effects=effects)
            found = compare(legacy, answer, rules=route.compare, ignore=route.ignore)
        ended_by = run.refusal or failure
        if ended_by is not None and all(difference.ignored for difference in found):
            found += (Difference("error", None, log.describe(ended_by)),)
        beside = found and [turn.context, legacy.context, outcome.context, *telling_values(turn, run.journal)]
        match = all(difference.ignored for difference in found)
        if not match:
            paths = [difference.path for difference in found if not difference.ignored]
            log.emit(
                logging.INFO, "shadow.differed", conversation=str(turn.key), state=turn.state, paths=paths
            )
        self._publish(
            ShadowEvent(
                turn.key,
                turn.state,
                at,
                match=match,
                differences=mask_differences(found, beside),
                seconds=perf_counter() - started,
                _golden=None if match else partial(golden_case, turn, legacy, journal),
            )
        )


def _require_no_rows(values: Mapping[str, Any]) -> None:
    """A shadow run could write through a shared row, and a copy cannot load its relations."""
    for key, value in values.items() if rows_in(values) else ():
        if rows := rows_in(value):
            raise ConfigError(f'"{key}" holds a live {type(rows[0]).__name__}. Keep its id there instead.')
