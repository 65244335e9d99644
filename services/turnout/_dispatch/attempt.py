"""One turn from decision to outcome: the engine, the fallback and the deferred effects."""

from __future__ import annotations

import logging
from asyncio import CancelledError
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from turnout._core.errors import InvalidOutcome, TurnFailed, TurnoutError
from turnout._core.outcome import EffectCall, Engine, Outcome, Reason, deferred_work
from turnout._core.turn import Turn
from turnout._dispatch.answers import read_outcome
from turnout._dispatch.graph_engine import GraphEngine
from turnout._journal import advice
from turnout._journal.run import Run
from turnout._runtime import log
from turnout._runtime.callers import Caller, is_async
from turnout._runtime.tracing import traced

Legacy = Callable[[Turn], Any]


class Attempt:
    """Answers one turn, and remembers which engine ran last and why."""

    def __init__(
        self,
        turn: Turn,
        reason: Reason,
        run: Run,
        caller: Caller,
        traces: bool = False,
        check: Callable[[Outcome], None] | None = None,
    ) -> None:
        self.turn = turn
        self.reason = reason
        self.run = run
        self.engine: Engine = "legacy"
        self.graph_error: Exception | None = None
        self.graph_values: Any = None
        self.decided: Outcome | None = None
        self._caller = caller
        self._traces = traces
        self._check = check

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
                raise self._failure(str(run.refusal)) from error
            if self.graph_error is not None:
                ours = f" {error}" if isinstance(error, TurnoutError) else ""  # others may quote the customer
                raise self._failure(
                    f"The graph failed, and then legacy raised {type(error).__name__}.{ours}"
                ) from error
            raise
        try:
            outcome = read_outcome(answer, turn, "legacy", self.reason)
            if self._check:
                self._check(outcome)
        except InvalidOutcome as error:
            raise self._failure(f"Legacy gave no valid outcome. {error}") from error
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
                outcome, self.graph_values = await graph.answer(
                    self.turn, self.reason, self._caller, timeout=graph.route.timeout, callbacks=callbacks
                )
            if self._check:
                self._check(outcome)
        except BaseException as error:
            run.abandon()
            if not isinstance(error, Exception):
                raise
            self.graph_error = error
            if run.refusal is not None or isinstance(error, TurnFailed):
                raise self._failure(str(run.refusal or error)) from error
            if any(entry.status != "not_performed" for entry in run.delegated):
                raise self._failure("The graph failed after another dispatcher had acted for it.") from error
            if fallback is None:
                raise self._failure(f"The graph failed with {type(error).__name__}.") from error
        else:
            return await self._settle(outcome) if self._has_effects(outcome) else outcome
        log.emit(
            logging.WARNING,
            "turn.fell_back",
            conversation=str(self.turn.key),
            state=self.turn.state,
            error=log.describe(self.graph_error, self.turn),
        )
        self.engine, self.reason, self.run = "legacy", "fallback", run.fall_back()
        return await self.on_legacy(fallback)

    async def _traced(self, legacy: Legacy) -> Any:
        with traced(self.turn, "legacy") as trace:
            answer = await self._caller.call(legacy, self.turn)
            trace.add_outputs({"outcome": answer})
        return answer

    def _has_effects(self, outcome: Outcome) -> bool:
        return bool(outcome.effects or self.run.deferred or self.run.journal.effects or self.run.refusal)

    async def _settle(self, outcome: Outcome) -> Outcome:
        """Check that the outcome hides nothing, and perform what it deferred, in order."""
        run = self.run
        advice.check_deferred(run.deferred, outcome.effects)
        deferred = list(filter(None, map(deferred_work, outcome.effects)))
        if deferred:
            await run.journal.load(self._caller)
        try:
            run.check_claims(each.call for each in deferred)
        except TurnFailed as refusal:
            raise self._failure(str(refusal), outcome.effects) from self.graph_error
        for each in deferred:
            try:
                with run:
                    result = await self._caller.call(each.perform)
                if each.call.mark.did_nothing(result):
                    raise TurnoutError("Its result says that it did nothing, and the reply relies on it.")
            except Exception as error:
                if run.refusal is not None:
                    raise self._failure(str(run.refusal), outcome.effects) from error
                failure = self._failure(
                    f"The deferred effect {each.call.mark.name} failed with {type(error).__name__}.",
                    outcome.effects,
                )
                failure.outcome = self.decided = replace(outcome, effects=failure.effects)
                raise failure from error
        return replace(outcome, effects=run.effects())

    def _failure(self, why: str, deferred: Sequence[EffectCall] = ()) -> TurnFailed:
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
