"""One turn's path: the decision, the engines, the event, the checkpoint and the shadow run."""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from typing import Any

from turnout._core.errors import ConfigError, Refused, TurnFailed
from turnout._core.outcome import PAUSE_KEY, Hop, Outcome
from turnout._core.turn import Turn
from turnout._dispatch.attempt import Attempt, Legacy
from turnout._dispatch.checkpoints import Checkpoints
from turnout._dispatch.events import Observers, TurnEvent
from turnout._dispatch.graph_engine import GraphEngine
from turnout._dispatch.pauses.open_pauses import Marker, OpenPauses, take_marker
from turnout._dispatch.shadow import Shadows
from turnout._dispatch.sink import Sink
from turnout._dispatch.streams import Streams
from turnout._flags.decision import Decision
from turnout._flags.router import Router
from turnout._intercept.install import first_gap
from turnout._intercept.interceptor import Interceptor
from turnout._intercept.settings import Intercept
from turnout._journal.journal import Journal
from turnout._journal.run import Run, in_dry_run
from turnout._runtime import log
from turnout._runtime.callers import Caller
from turnout._runtime.threads import ThreadContext, thread_context

MAX_HOPS = 5
TOO_MANY_HOPS = f"It was handed on more than {MAX_HOPS} times. Look for states that Continue to each other."


@dataclass(slots=True)
class Request:
    """A turn to answer. `lease` is the store's, and is only handed on to the turn's journal.

    `check` raises `InvalidOutcome` for an outcome that the host could not keep. `sink` takes the tokens
    for a client that streams. `saw_the_question` is false if the message came before the open pause did.

    The pipeline sets `decided` when the turn fails after its engine has decided: the host still stores that.
    """

    turn: Turn
    caller: Caller
    router: Router
    lease: Any = None
    check: Callable[[Outcome], None] | None = None
    sink: Sink | None = None
    saw_the_question: bool = True
    decided: Outcome | None = None


@dataclass(slots=True)
class Pipeline:
    """Serves sync and async hosts alike: it waits only through the request's `caller`.

    `before_reply`, while it is set, is awaited at the end of each turn, answered or failed.
    """

    name: str
    legacy: Legacy | None
    graphs: Mapping[str, GraphEngine]
    open_journal: Callable[[Turn, Any], Journal]
    observers: Observers
    shadows: Shadows
    checkpoints: Checkpoints | None
    pauses: OpenPauses | None
    clock: Callable[[], datetime]
    traces: bool
    intercept: Intercept | None
    streams: Streams
    thread_context: ThreadContext | None = None
    before_reply: Callable[[Caller], Awaitable[None]] | None = None

    def answer(self, request: Request) -> Coroutine[Any, Any, Outcome]:
        return (self._hosted if self.thread_context or self.before_reply else self._answer)(request)

    async def _hosted(self, request: Request) -> Outcome:
        token = thread_context.set(self.thread_context or thread_context.get())
        try:
            outcome = await self._answer(request)
        except Exception:
            await self._hand_over(request.caller)
            raise
        finally:
            thread_context.reset(token)
        await self._hand_over(request.caller)
        return outcome

    async def _hand_over(self, caller: Caller) -> None:
        if (before_reply := self.before_reply) and not in_dry_run():
            await before_reply(caller)

    async def _answer(self, request: Request, journal: Journal | None = None, hop: int = 0) -> Outcome:
        """The turn in one state. After a hop it calls itself, with the turn's `journal`."""
        turn, caller, marker = request.turn, request.caller, None
        if journal is None:
            if caller.can_await:
                self.observers.host_loop = asyncio.get_running_loop()
            if turn.context and PAUSE_KEY in turn.context:
                turn, marker = take_marker(turn, self.name)
            journal = self.open_journal(turn, request.lease)
        # Read the flags once: a flip halfway through must not split a state's work across two engines.
        decision = request.router.decide(turn.key, turn.state)
        attempt = Attempt(
            turn, decision.reason, Run(journal), caller, self.traces, request.check, request.sink
        )
        before = None
        if decision.mode == "shadow" and not in_dry_run():
            before = self.shadows.snapshot(turn, self.graphs[turn.state].route)
        if self.intercept is not None:
            Interceptor(attempt.run, self.intercept, records=decision.mode == "graph" or before is not None)
        if request.lease is not None:
            await journal.load(caller)  # even a turn with no marked call must not hide an earlier attempt's
        started = time.perf_counter()
        try:
            graph = self.graphs[turn.state] if decision.mode == "graph" else None
            if self.pauses and not in_dry_run():
                outcome = await self._with_pauses(self.pauses, attempt, graph, marker, request)
            else:
                outcome = await self._on_engine(attempt, graph)
            if hop == MAX_HOPS and isinstance(outcome, Hop):
                raise attempt.failure(TOO_MANY_HOPS)
        except Exception as error:
            attempt.run.end()
            request.decided = attempt.decided
            self._report(attempt, decision, error, time.perf_counter() - started)
            raise
        attempt.run.end()  # not after a cancellation, which a sync engine or effect outlives
        if self.observers.all or log.wanted(logging.DEBUG):
            self._report(attempt, decision, outcome, time.perf_counter() - started)
        if self.checkpoints and outcome.engine == "graph" and not attempt.pause and not in_dry_run():
            await self.checkpoints.save(self.name, turn, attempt.graph_values, caller)
        if before is not None:
            self.shadows.submit(self.graphs[turn.state], before, outcome, journal, caller)
        if isinstance(outcome, Hop):
            attempt.run.hand_on()
            request.turn = turn_after(outcome, turn)
            return await self._answer(request, journal, hop + 1)
        return outcome

    def _on_engine(self, attempt: Attempt, graph: GraphEngine | None) -> Coroutine[Any, Any, Outcome]:
        return attempt.on_graph(graph, self.legacy) if graph else attempt.on_legacy(self.legacy)

    async def _with_pauses(
        self,
        pauses: OpenPauses,
        attempt: Attempt,
        graph: GraphEngine | None,
        marker: Marker | None,
        request: Request,
    ) -> Outcome:
        """Resume the open pause or make it void, and let the graph open another."""
        turn, caller, attempt.saw_the_question = attempt.turn, request.caller, request.saw_the_question
        attempt.open_pause = partial(pauses.open, turn, caller)
        if marker is None:
            return await self._on_engine(attempt, graph)
        try:
            attempt.resumed = await pauses.claim(marker, attempt.run.journal, graph, caller)
        except TurnFailed as refusal:
            attempt.engine, attempt.run.refusal = "graph" if graph else "legacy", refusal  # no engine's fault
            raise
        if attempt.resumed:
            attempt.open_pause = partial(pauses.open, turn, caller, after=marker)
        try:
            outcome = await self._on_engine(attempt, graph)
        except Exception:
            if attempt.resumed:
                await pauses.end(marker, turn, "failed", caller)
            raise
        if attempt.resumed and outcome.engine == "legacy":
            await pauses.end(marker, turn, "void", caller)
        return outcome

    async def rehearse(self, attempt: Attempt, callbacks: Sequence[Any]) -> Outcome:
        """Play one engine alone, with no flags, fallback or observers: the graph if the reason is flag_on."""
        if self.intercept is not None:
            if gap := first_gap():
                raise ConfigError(gap)
            if attempt.run.interceptor is None:
                Interceptor(attempt.run, self.intercept, records=True)
        if attempt.reason == "flag_on":
            attempt.falls_back = False
            return await attempt.on_graph(self.graphs[attempt.turn.state], self.legacy, callbacks)
        return await attempt.on_legacy(self.legacy)

    def _report(self, attempt: Attempt, decision: Decision, end: Outcome | Exception, seconds: float) -> None:
        if in_dry_run():
            return
        outcome = end if isinstance(end, Outcome) else None
        error = end if isinstance(end, Exception) else attempt.graph_error
        refused = isinstance(attempt.run.refusal, Refused)
        redelivered = attempt.run.journal.acted_in_another_state or attempt.run.journal.met_a_rival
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
            error=log.describe(error, attempt.turn) if error else None,
            seconds=seconds,
            at=self.clock(),
            continued=isinstance(outcome, Hop),
            paused=outcome is not None and attempt.pause is not None,
            resumed=attempt.resumed is not None,
            unmarked=tuple(attempt.run.interceptor.writes) if self.intercept else (),
            _excused=attempt.run.refusal is not None and (not refused or redelivered),
        )
        level = logging.ERROR if event.failed else logging.DEBUG
        if log.wanted(level):
            log.emit(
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
        self.observers.publish(event)


def turn_after(hop: Hop, turn: Turn) -> Turn:
    return replace(turn, state=hop.next_state, context=hop.context)
