"""One turn from decision to outcome: the engine, the fallback and the deferred effects."""

from __future__ import annotations

import logging
from asyncio import CancelledError
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import Any

from turnout._core.errors import Decline, InvalidOutcome, TurnFailed, TurnoutError
from turnout._core.outcome import PAUSE_KEY, EffectCall, Engine, Hop, Outcome, Reason, deferred_work
from turnout._core.turn import Turn
from turnout._dispatch.answers import read_outcome
from turnout._dispatch.graph_engine import GraphEngine
from turnout._dispatch.pauses.pause import Pause
from turnout._dispatch.sink import Sink
from turnout._journal import advice
from turnout._journal.run import Run
from turnout._runtime import log
from turnout._runtime.callers import Caller, is_async
from turnout._runtime.tracing import traced

Legacy = Callable[[Turn], Any]


class Attempt:
    """Answers one turn, and remembers which engine ran last and why.

    Attributes:
        resumed: The pause that the graph is to go on from.
        saw_the_question: False for a message that was sent before that pause's question.
        pause: The one that it ended in.
        open_pause: Stores a pause with the graph's values, and gives the marker for the context.
        falls_back: Whether legacy stands in for a graph that fails, and not only for one that declines.
    """

    resumed: Pause | None = None
    saw_the_question = True
    pause: Pause | None = None
    open_pause: Callable[[Pause, Any], Awaitable[dict[str, str]]] | None = None
    falls_back = True

    def __init__(
        self,
        turn: Turn,
        reason: Reason,
        run: Run,
        caller: Caller,
        traces: bool = False,
        check: Callable[[Outcome], None] | None = None,
        sink: Sink | None = None,
    ) -> None:
        self.turn = turn
        self.reason = reason
        self.run = run
        self.engine: Engine = "legacy"
        self.graph_error: Exception | None = None
        self.graph_values: Any = None
        self.decided: Outcome | None = None
        self._declined_cleanly = False  # with nothing done, so that the turn is legacy's like any other
        self._caller = caller
        self._traces = traces
        self._check = check
        self._sink = sink
        if sink is not None:
            run.voice = sink.next_voice()

    async def on_legacy(self, legacy: Legacy | None) -> Outcome:
        """Legacy's answer. Its exceptions pass through, unless it is standing in for a graph."""
        turn, run = self.turn, self.run
        if legacy is None:
            raise TurnFailed(
                f'State "{turn.state}" has no route, and there is no legacy. Add a Route for it.'
            )
        try:
            with run:
                answer = await (self._traced(legacy) if self._traces else self._caller.call(legacy, turn))
        except CancelledError:
            if is_async(legacy):  # a sync one goes on, on its thread
                run.end()
            raise
        except Exception as error:
            if run.refusal is not None:
                raise self.failure(str(run.refusal)) from error
            if self.graph_error is not None and not self._declined_cleanly:
                ours = f" {error}" if isinstance(error, TurnoutError) else ""  # others may quote the customer
                raise self.failure(
                    f"The graph {self._what_the_graph_did()}, "
                    f"and then legacy raised {type(error).__name__}.{ours}"
                ) from error
            raise
        try:
            outcome = read_outcome(answer, turn, "legacy", self.reason)
            if self._check:
                self._check(outcome)
        except InvalidOutcome as error:
            raise self.failure(f"Legacy gave no valid outcome. {error}") from error
        return await self._settle(outcome) if self._has_effects(outcome) else outcome

    async def on_graph(
        self, graph: GraphEngine, fallback: Legacy | None, callbacks: Sequence[Any] = ()
    ) -> Outcome:
        """The graph's answer or, if it fails, that of `fallback` from the untouched turn."""
        self.engine, run = "graph", self.run
        if run.interceptor is None:
            advice.check_crewai()
        try:
            with run:
                outcome, self.graph_values, self.pause = await graph.answer(
                    self.turn,
                    self.reason,
                    self._caller,
                    timeout=graph.route.timeout,
                    callbacks=callbacks,
                    resumed=self.resumed,
                    saw_the_question=self.saw_the_question,
                )
            if self._check:
                self._check(outcome)
            if self.pause and self.open_pause:
                outcome.context[PAUSE_KEY] = await self.open_pause(self.pause, self.graph_values)
        except BaseException as error:
            run.abandon()
            if not isinstance(error, Exception):
                raise
            self.graph_error = error
            if run.refusal is not None or isinstance(error, TurnFailed):
                raise self.failure(str(run.refusal or error)) from error
            if any(entry.status != "not_performed" for entry in run.delegated):
                raise self.failure(
                    f"The graph {self._what_the_graph_did()} after another dispatcher had acted for it."
                ) from error
            if fallback is None and isinstance(error, Decline):
                raise self.failure("The graph declined it, and there is no legacy to take it.") from error
            if fallback is None or not (self.falls_back or isinstance(error, Decline)):
                raise self.failure(f"The graph failed with {type(error).__name__}.") from error
        else:
            return await self._settle(outcome) if self._has_effects(outcome) else outcome
        self._hand_to_legacy(self.graph_error)
        return await self.on_legacy(fallback)

    def _hand_to_legacy(self, error: Exception) -> None:
        declined = isinstance(error, Decline)
        log.emit(
            logging.DEBUG if declined else logging.WARNING,
            "turn.declined" if declined else "turn.fell_back",
            conversation=str(self.turn.key),
            state=self.turn.state,
            error=log.describe(error, self.turn),
        )
        self._declined_cleanly = declined and not (self.run.claims.called or self.run.claims.unmarked)
        self.engine, self.reason = "legacy", "declined" if declined else "fallback"
        if self.resumed and not declined:
            self.run.journal.awaited_approval = True
        self.run, self.pause = self.run.fall_back(), None
        if self._sink is not None:
            self.run.voice = self._sink.next_voice()

    def _what_the_graph_did(self) -> str:
        return "declined" if isinstance(self.graph_error, Decline) else "failed"

    async def _traced(self, legacy: Legacy) -> Any:
        with traced(self.turn, "legacy") as trace:
            answer = await self._caller.call(legacy, self.turn)
            trace.add_outputs({"outcome": answer})
        return answer

    def _has_effects(self, outcome: Outcome) -> bool:
        """Whether there is anything to settle. An answer need not account for its unmarked writes."""
        run = self.run
        entries = run.journal.effects
        others = entries and not run.claims.unmarked.issuperset(entries.values())
        return bool(outcome.effects or run.deferred or others or run.refusal)

    async def _settle(self, outcome: Outcome) -> Outcome:
        """Check that the outcome hides nothing, and perform what it deferred, in order."""
        run = self.run
        advice.check_deferred(run.deferred, outcome.effects)
        deferred = list(filter(None, map(deferred_work, outcome.effects)))
        if deferred:
            await run.journal.load(self._caller)
        try:
            if run.refusal or not isinstance(outcome, Hop):  # a later hop may still claim the rest
                run.check_claims(each.call for each in deferred)
        except TurnFailed as refusal:
            raise self.failure(str(refusal), outcome.effects) from self.graph_error
        for started, each in enumerate(deferred, 1):
            try:
                with run:
                    result = await self._caller.call(each.perform)
                if each.call.mark.did_nothing(result):
                    raise TurnoutError("Its result says that it did nothing, and the reply relies on it.")
            except CancelledError:
                if left := [other.call.mark.name for other in deferred[started:]]:
                    log.emit(
                        logging.ERROR, "effect.cut_off", conversation=str(self.turn.key), not_performed=left
                    )
                raise
            except Exception as error:
                if run.refusal is not None:
                    raise self.failure(str(run.refusal), outcome.effects) from error
                failure = self.failure(
                    f"The deferred effect {each.call.mark.name} failed with {type(error).__name__}.",
                    outcome.effects,
                )
                if not isinstance(outcome, Hop):
                    failure.outcome = self.decided = replace(outcome, effects=failure.effects)
                raise failure from error
        return replace(outcome, effects=run.effects())

    def failure(self, why: str, deferred: Sequence[EffectCall] = ()) -> TurnFailed:
        """The error that ends this turn, with all that was and was not done."""
        effects = _all_effects(self.run)
        if self.run.refusal is not None:
            effects += self.run.refusal.effects
        effects += [
            EffectCall(call.name, call.args, "not_performed") for call in deferred if call not in effects
        ]
        return TurnFailed(f'The turn in state "{self.turn.state}" failed. {why}', effects=effects)


def _all_effects(run: Run) -> list[EffectCall]:
    with run.journal.lock:
        return [entry.as_call() for entry in (*run.journal.effects.values(), *run.delegated)]
