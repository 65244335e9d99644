"""The dispatcher: the one object that a host calls."""

from __future__ import annotations

import logging
import os
import re
import time
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, datetime
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Self

from turnout import _log
from turnout._callers import BLOCKING, COOPERATIVE, Caller, can_take, finish
from turnout._dispatch.attempt import Attempt, Legacy
from turnout._dispatch.checkpoints import Checkpoints
from turnout._dispatch.graph_engine import GraphEngine
from turnout._dispatch.host_loop import holding_up_the_loop
from turnout._dispatch.route import Route
from turnout._dispatch.shadow import ShadowLimits, Shadows
from turnout._errors import ConfigError, Refused
from turnout._events import Observer, Observers, TurnEvent
from turnout._flags.decision import Decision
from turnout._flags.router import ENVIRONMENT, Router
from turnout._flags.sources import FlagsFile, FlagSource, Watched
from turnout._flags.standing import Standing
from turnout._guard.settings import Guard
from turnout._journal.journal import Journal
from turnout._journal.run import Run, in_dry_run
from turnout._outcome import Outcome
from turnout._tracing import flush_traces, tracing_is_on
from turnout._turn import ConversationKey, Turn

if TYPE_CHECKING:
    from turnout._store.attachment import Attachment
    from turnout._store.leases import Lease


_DEFAULT_GUARD = Guard()


class Dispatcher:
    """Sends each turn to its state's graph or to legacy, as the flags say. Safe to share between threads.

    Args:
        legacy: Takes a `Turn`; sync or async. None is the finished migration: every route runs its graph.
        routes: The states that have a graph.
        states: Every state there is. A graph that names another as its next state falls back.
        observers: Functions that get each event. A sync one runs before the reply returns, so keep it quick.
        flag_sources: Sources besides the environment and the file named by `TURNOUT_FLAGS_FILE`.
        store: `sqlite:///path` or `postgresql://...`. The default is `TURNOUT_STORE_URL`; "" is none.
        guard: Settings for automatic rollback, which runs whenever there is a store. None is off.
        checkpointer: Any LangGraph saver. It gets one checkpoint for each turn that a graph answers.
        shadow_deps: Given a turn's `deps` before legacy runs, returns those for its shadow run.
        shadow_limits: Bounds on shadow work.
        name: Scopes this dispatcher's rows in the store.
        clock: Returns an aware `datetime`, which dates events and the ledger.
    """

    def __init__(
        self,
        legacy: Legacy | None,
        routes: Iterable[Route] = (),
        *,
        states: Iterable[str] | None = None,
        observers: Iterable[Observer] = (),
        flag_sources: Iterable[FlagSource] = (),
        store: str | None = None,
        guard: Guard | None = _DEFAULT_GUARD,
        checkpointer: Any = None,
        shadow_deps: Callable[[Any], Any] | None = None,
        shadow_limits: ShadowLimits | None = None,
        name: str = "default",
        clock: Callable[[], datetime] = lambda: datetime.now(UTC),
    ) -> None:
        if legacy is not None and not can_take(legacy, Turn):
            raise ConfigError("legacy must be a function that takes a Turn and nothing else, or None.")
        if not re.fullmatch(r"[\w.:/ -]{1,64}", name):
            raise ConfigError(
                "A dispatcher's name is 1 to 64 letters, digits, spaces or the signs _ . : / -."
            )
        self.name = name
        self.states = None if states is None else frozenset(states)
        self.routes: Mapping[str, Route] = MappingProxyType(_by_state(routes, self.states))
        self.has_legacy = legacy is not None
        self._legacy = legacy
        self._graphs = {state: GraphEngine(route, self.states) for state, route in self.routes.items()}
        self._observers = Observers(observers)
        self._clock = clock
        self._guard = guard if self.has_legacy else None
        self.checkpointer = checkpointer
        self._checkpoints = None if checkpointer is None else Checkpoints(checkpointer)
        self._traces = tracing_is_on()
        self._shadows = Shadows(shadow_limits or ShadowLimits(), shadow_deps, self._observers.publish, clock)
        self._attachment = _attach(os.environ.get("TURNOUT_STORE_URL") if store is None else store, name)

        flags = {state: route.flags for state, route in self.routes.items()}
        names = sorted({flag for own in flags.values() for flag in own})
        sources = list(flag_sources)
        if path := os.environ.get("TURNOUT_FLAGS_FILE"):
            sources.insert(0, FlagsFile(Path(path)))
        self._watched = [Watched(source, names) for source in sources]
        runtime = self._attachment.worker.sources if self._attachment else ()
        self._router = Router(flags, [ENVIRONMENT, *self._watched, *runtime], self.has_legacy)
        if self._attachment:
            self._attachment.start(self)

    def dispatch(self, turn: Turn) -> Outcome:
        """Answer one turn. Raises `TurnFailed` when no engine can do so safely."""
        return finish(self._answer(turn, BLOCKING, self._router))

    async def adispatch(self, turn: Turn) -> Outcome:
        """`dispatch` for async callers. Sync engines run on a thread, so the event loop stays free."""
        return await self._answer(turn, COOPERATIVE, self._router)

    def explain(self, key: ConversationKey, state: str) -> Decision:
        """Where a turn of this conversation would go now, and why. Runs nothing."""
        return self._router.decide(key, state)

    def standing(self, state: str) -> Standing:
        """Where a state stands for all conversations, and which flag holds it there."""
        return self._router.standing(state)

    def observe(self, observer: Observer) -> None:
        """Add an observer to a dispatcher that is already built."""
        self._observers.all.append(observer)

    def flush(self, timeout: float = 60.0) -> None:
        """Wait up to `timeout` seconds for shadow runs and observers, then update the ledger and guard."""
        deadline = time.monotonic() + timeout
        with holding_up_the_loop():
            self._shadows.pool.flush(timeout)
        self._observers.flush(deadline - time.monotonic())
        if self._attachment:
            self._attachment.flush()
        if self._traces:
            flush_traces(max(deadline - time.monotonic(), 0))

    def close(self, timeout: float = 5.0) -> None:
        """Flush, and end all background work. Shadow runs still waiting after `timeout` are dropped."""
        self.flush(timeout)
        self._shadows.pool.close()
        if self._attachment:
            self._attachment.close()
        for watched in self._watched:
            watched.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def _answer(
        self, turn: Turn, caller: Caller, router: Router, lease: Lease | None = None
    ) -> Outcome:
        # Read the flags once: a flip halfway through must not split a turn across two engines.
        decision = router.decide(turn.key, turn.state)
        journal = self._attachment.journal(turn, lease) if self._attachment else Journal(turn)
        attempt = Attempt(turn, decision.reason, Run(journal), caller, self._traces)
        before = self._shadows.snapshot(turn) if decision.mode == "shadow" and not in_dry_run() else None
        if lease is not None:
            await journal.load(caller)  # even a turn with no marked call must not hide an earlier attempt's
        started = time.perf_counter()
        try:
            if decision.mode == "graph":
                graph = self._graphs[turn.state]
                outcome = await attempt.on_graph(graph, self._legacy, timeout=graph.route.timeout)
            else:
                outcome = await attempt.on_legacy(self._legacy)
        except Exception as error:
            self._report(attempt, decision, error, time.perf_counter() - started)
            raise
        if self._observers.all or _log.wanted(logging.DEBUG):
            self._report(attempt, decision, outcome, time.perf_counter() - started)
        if self._checkpoints and outcome.engine == "graph" and not in_dry_run():
            await caller.complete(self._checkpoints.save, self.name, turn, attempt.graph_values)
        if before is not None:
            self._shadows.submit(self._graphs[turn.state], before, outcome, journal, caller)
        return outcome

    def _report(self, attempt: Attempt, decision: Decision, end: Outcome | Exception, seconds: float) -> None:
        if in_dry_run():
            return
        outcome = end if isinstance(end, Outcome) else None
        error = end if isinstance(end, Exception) else attempt.graph_error
        refused = isinstance(attempt.run.refusal, Refused)
        event = TurnEvent(
            key=attempt.turn.key,
            state=attempt.turn.state,
            decision=decision,
            engine=attempt.engine,
            reason=attempt.reason,
            next_state=outcome.next_state if outcome else None,
            handoff=outcome.handoff if outcome else False,
            failed=outcome is None,
            refused=refused,
            error=_log.describe(error, attempt.turn) if error else None,
            seconds=seconds,
            at=self._clock(),
            _excused=attempt.run.refusal is not None and (not refused or attempt.run.journal.moved_on),
        )
        level = logging.ERROR if event.failed else logging.DEBUG
        if _log.wanted(level):
            _log.emit(
                level,
                "turn.failed" if event.failed else "turn.answered",
                conversation=str(event.key),
                state=event.state,
                engine=event.engine,
                reason=event.reason,
                next_state=event.next_state,
                seconds=round(seconds, 4),
                error=event.error,
            )
        self._observers.publish(event)


def _attach(url: str | None, name: str) -> Attachment | None:
    if not url:
        return None
    from turnout._store.attachment import Attachment

    return Attachment(url, name)


def _by_state(routes: Iterable[Route], states: frozenset[str] | None) -> dict[str, Route]:
    by_flag: dict[str, Route] = {}
    for route in routes:
        if not isinstance(route, Route):
            raise ConfigError(f"routes holds a {type(route).__name__}. Write Route(state, graph).")
        if other := by_flag.get(route.flags[0]):
            also = "" if other.state == route.state else f' (as "{other.state}", which has the same flag)'
            raise ConfigError(f'State "{route.state}" is routed twice{also}. Keep one route.')
        if states is not None and route.state not in states:
            raise ConfigError(
                f'State "{route.state}" has a route but is not among states=. Check its spelling.'
            )
        by_flag[route.flags[0]] = route
    return {route.state: route for route in by_flag.values()}
