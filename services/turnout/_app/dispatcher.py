"""The dispatcher: the one object that a host calls."""

from __future__ import annotations

import os
import re
import time
from collections.abc import AsyncIterator, Callable, Coroutine, Iterable, Iterator, Mapping
from contextlib import nullcontext
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Self

from turnout._app.wiring import Wiring
from turnout._core.errors import ConfigError
from turnout._core.outcome import Outcome
from turnout._core.turn import ConversationKey, Turn
from turnout._dispatch.attempt import Legacy
from turnout._dispatch.checkpoints import Checkpoints
from turnout._dispatch.events import Observer, Observers
from turnout._dispatch.graph_engine import GraphEngine
from turnout._dispatch.host_loop import holding_up_the_loop
from turnout._dispatch.pauses.open_pauses import OpenPauses
from turnout._dispatch.pipeline import Pipeline, Request
from turnout._dispatch.route import Route
from turnout._dispatch.shadow import ShadowLimits, Shadows
from turnout._dispatch.sink import Event, Sink
from turnout._dispatch.streams import Streams
from turnout._flags.decision import Decision
from turnout._flags.router import ENVIRONMENT, Router
from turnout._flags.sources import FlagsFile, FlagSource, PolledSource
from turnout._flags.standing import Standing
from turnout._flags.strays import StrayFinder
from turnout._guard.settings import Guard
from turnout._intercept.install import install
from turnout._intercept.settings import Intercept
from turnout._journal import advice
from turnout._journal.journal import Journal
from turnout._runtime import log
from turnout._runtime.callers import BLOCKING, COOPERATIVE, Caller, can_take, finish
from turnout._runtime.threads import ThreadContext
from turnout._runtime.tracing import flush_traces, tracing_is_on

if TYPE_CHECKING:
    from turnout._app.store_link import StoreLink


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
        checkpointer: Any LangGraph saver. It gets a checkpoint for each graph turn, and holds the pauses.
        shadow_deps: Given a turn's `deps` before legacy runs, returns those for its shadow run.
        shadow_limits: Bounds on shadow work.
        intercept: Protects the calls that nobody marked, by patching the host's client libraries.
        name: Scopes this dispatcher's rows in the store.
        clock: Returns an aware `datetime`, which dates events and the ledger.
        thread_context: Returns a context manager, which is entered around each piece of the host's sync
            code that runs on a thread of the library's. Close the thread's database connections there.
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
        intercept: bool | Intercept = False,
        name: str = "default",
        clock: Callable[[], datetime] = lambda: datetime.now(UTC),
        thread_context: ThreadContext | None = None,
    ) -> None:
        if legacy is not None and not can_take(legacy, Turn):
            raise ConfigError("legacy must be a function that takes a Turn and nothing else, or None.")
        if not re.fullmatch(r"[\w.:/ -]{1,64}", name):
            raise ConfigError(
                "A dispatcher's name is 1 to 64 letters, digits, spaces or the signs _ . : / -."
            )
        if thread_context is not None and not can_take(thread_context):
            raise ConfigError(
                "thread_context must be a function that takes nothing and returns a context manager."
            )
        if not intercept:
            advice.check_crewai()
        self.name = name
        self.states = None if states is None else frozenset(states)
        self.routes: Mapping[str, Route] = MappingProxyType(_by_state(routes, self.states))
        self.has_legacy = legacy is not None
        self.checkpointer = checkpointer
        graphs = {state: GraphEngine(route, self.states) for state, route in self.routes.items()}
        checkpoints = None if checkpointer is None else Checkpoints(checkpointer)
        pauses = _open_pauses(name, checkpoints, self.routes.values())
        listeners = Observers(observers)
        interception = _start_intercepting(intercept, self.routes.values())
        shadows = Shadows(
            legacy, interception, shadow_limits or ShadowLimits(), shadow_deps, listeners.publish, clock
        )
        self._link = link = _link_to(os.environ.get("TURNOUT_STORE_URL") if store is None else store, name)
        open_journal = link.journal if link else lambda turn, _: Journal(turn)
        self._pipeline = Pipeline(
            name,
            legacy,
            graphs,
            open_journal,
            listeners,
            shadows,
            checkpoints,
            pauses,
            clock,
            tracing_is_on(),
            interception,
            Streams(thread_context),
            thread_context,
        )

        flags = {state: route.flags for state, route in self.routes.items()}
        names = sorted({flag for own in flags.values() for flag in own})
        path = os.environ.get("TURNOUT_FLAGS_FILE")
        file = FlagsFile(Path(path)) if path else None
        strays = StrayFinder(names, file)
        sources = [file, *flag_sources] if file else flag_sources
        self._polled = [PolledSource(source, names) for source in sources]
        runtime = link.worker.sources if link else ()
        self._router = Router(
            flags, [ENVIRONMENT, *self._polled, *runtime], self.has_legacy, strays.start_serving
        )
        self._wiring = Wiring(
            self._pipeline, self._router, self.states, guard if self.has_legacy else None, strays
        )
        if link:
            link.start(self._wiring)

    def dispatch(self, turn: Turn) -> Outcome:
        """Answer one turn. Raises `TurnFailed` when no engine can do so safely."""
        return finish(self._pipeline.answer(Request(turn, BLOCKING, self._router)))

    async def adispatch(self, turn: Turn) -> Outcome:
        """`dispatch` for async callers. Sync engines run on a thread, so the event loop stays free."""
        return await self._pipeline.answer(Request(turn, COOPERATIVE, self._router))

    def stream(self, turn: Turn) -> Iterator[Event]:
        """`dispatch`, as `Token` and `Reset` events and then the `Outcome`.

        The turn starts at the first read, on its own thread, and goes on to its end if the reader leaves.
        """
        return self._pipeline.streams.stream(turn.key, partial(self._answer_to, turn))

    def astream(self, turn: Turn) -> AsyncIterator[Event]:
        """`stream` for async callers. The turn runs as a task of its own."""
        return self._pipeline.streams.astream(turn.key, partial(self._answer_to, turn))

    def _answer_to(self, turn: Turn, caller: Caller, sink: Sink) -> Coroutine[Any, Any, Outcome]:
        return self._pipeline.answer(Request(turn, caller, self._router, sink=sink))

    def explain(self, key: ConversationKey, state: str) -> Decision:
        """Where a turn of this conversation would go now, and why. Runs nothing."""
        return self._router.decide(key, state)

    def standing(self, state: str) -> Standing:
        """Where a state stands for all conversations, and which flag holds it there."""
        return self._router.standing(state)

    def observe(self, observer: Observer) -> None:
        """Add an observer to a dispatcher that is already built."""
        self._pipeline.observers.all.append(observer)

    def flush(self, timeout: float = 60.0) -> None:
        """Wait up to `timeout` seconds for streamed turns, shadow runs and observers; update the ledger."""
        deadline = time.monotonic() + timeout
        self._pipeline.streams.flush(timeout)
        with holding_up_the_loop():
            self._pipeline.shadows.pool.flush(deadline - time.monotonic())
        self._pipeline.observers.flush(deadline - time.monotonic())
        if self._link:
            self._link.flush()
        if self._pipeline.traces:
            flush_traces(max(deadline - time.monotonic(), 0))

    def close(self, timeout: float = 5.0) -> None:
        """Flush, and end all background work. Shadow runs not done after `timeout` are dropped."""
        with self._link.store.waiting_once() if self._link else nullcontext():
            self.flush(timeout)
            self._pipeline.shadows.pool.close()
            if self._link:
                self._link.close()
        for source in self._polled:
            source.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def wiring_of(dispatcher: Dispatcher) -> Wiring:
    return dispatcher._wiring


def store_link_of(dispatcher: Dispatcher) -> StoreLink | None:
    return dispatcher._link


def _start_intercepting(intercept: bool | Intercept, routes: Iterable[Route]) -> Intercept | None:
    if not isinstance(intercept, bool | Intercept):
        raise ConfigError("intercept is True, False or an Intercept(allow=[...]).")
    if intercept:
        install()
        return Intercept() if intercept is True else intercept
    if state := next((route.state for route in routes if route.baseline), None):
        raise ConfigError(
            f'Route "{state}" has a baseline, which plays legacy again and would repeat its unmarked writes. '
            "Pass Dispatcher(intercept=True)."
        )
    return None


def _open_pauses(name: str, checkpoints: Checkpoints | None, routes: Iterable[Route]) -> OpenPauses | None:
    if checkpoints is not None:
        return OpenPauses(name, checkpoints)
    if state := next((route.state for route in routes if route.resumable), None):
        raise ConfigError(
            f'Route "{state}" is resumable, and its pauses need a place to wait. '
            "Pass Dispatcher(checkpointer=...)."
        )
    return None


def _link_to(url: str | None, name: str) -> StoreLink | None:
    if not url:
        return None
    from turnout._app.store_link import StoreLink

    return StoreLink(url, name)


def _by_state(routes: Iterable[Route], states: frozenset[str] | None) -> dict[str, Route]:
    by_flag: dict[str, Route] = {}
    for route in routes:
        if not isinstance(route, Route):
            raise ConfigError(f"routes holds a {type(route).__name__}. Write Route(state, graph).")
        if other := by_flag.get(route.flags[0]):
            also = "" if other.state == route.state else f' (as "{other.state}", which has the same flag)'
            raise ConfigError(f'State "{route.state}" is routed twice{also}. Keep one route.')
        if route.state == "*":
            log.warn_once(
                "route.star",
                'Route("*") is no wildcard: it matches only a state named "*". Route each state.',
            )
        if states is not None and route.state not in states:
            raise ConfigError(
                f'State "{route.state}" has a route but is not among states=. Check its spelling.'
            )
        by_flag[route.flags[0]] = route
    return {route.state: route for route in by_flag.values()}
