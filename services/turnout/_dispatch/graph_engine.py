"""Runs a route's graph on a turn: what goes in, and with which options."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from turnout._core.errors import InvalidOutcome, TurnFailed
from turnout._core.outcome import Outcome, Reason
from turnout._core.turn import Turn
from turnout._dispatch.inspection import check_graph, copies_state, input_keys, recursion_limit, styles
from turnout._dispatch.pauses.pause import Pause
from turnout._dispatch.route import Route
from turnout._dispatch.stepwise import Stepwise
from turnout._journal.dry import ShadowRun
from turnout._journal.run import Run, in_dry_run
from turnout._journal.scope import current
from turnout._runtime import log
from turnout._runtime.callers import Caller
from turnout._runtime.copying import private_copy
from turnout._runtime.tracing import traced, tracing_is_on

if TYPE_CHECKING:
    from turnout._dispatch.pauses.pausable import Pausable


class Answered(NamedTuple):
    outcome: Outcome
    values: Any
    pause: Pause | None = None


class GraphEngine:
    def __init__(self, route: Route, states: frozenset[str] | None) -> None:
        # These load LangGraph, which `import turnout` must not.
        from turnout._dispatch import langgraph_versions
        from turnout._dispatch.graph_output import GraphOutput
        from turnout._dispatch.writes import Writes

        check_graph(route)
        self.route = route
        self._langgraph, self._watch = langgraph_versions, Writes
        self._graph, self._own_callbacks = langgraph_versions.split_callbacks(route.graph)
        self._output = GraphOutput(route)
        self._states = states
        self._takes = input_keys(route.graph)
        self._styles = styles(route.graph)
        self._copies_state = copies_state(route.graph)
        self._recursion_limit = recursion_limit(route)
        self._traces = tracing_is_on()

    def answer(
        self,
        turn: Turn,
        reason: Reason,
        caller: Caller,
        *,
        timeout: float | None,
        callbacks: Sequence[Any] = (),
        resumed: Pause | None = None,
        saw_the_question: bool = True,
    ) -> Awaitable[Answered]:
        """The graph's outcome, reached on a copy of the turn. It goes on from `resumed`, if given."""
        is_apart = self.route.resumable or in_dry_run()  # a calling graph would lend it its own saver
        if not (is_apart or resumed or self._traces):
            return self._play(turn, reason, caller, timeout, callbacks, None, answers=True)
        play = partial(self._play, turn, reason, caller, timeout, callbacks, resumed)
        return self._around(play, turn, reason, resumed, saw_the_question, is_apart)

    async def _around(
        self,
        play: Callable[..., Awaitable[Answered]],
        turn: Turn,
        reason: Reason,
        resumed: Pause | None,
        saw_the_question: bool,
        is_apart: bool,
    ) -> Answered:
        """The message answers only a question that the customer saw, and that the graph would still ask."""
        with (
            traced(turn, "shadow" if reason == "shadow" else "graph") if self._traces else nullcontext(),
            self._langgraph.outside_any_runnable() if is_apart else nullcontext(),
        ):
            if resumed and not (saw_the_question and resumed.context == turn.context):
                with _running().trying_out():
                    again = await play(answers=False)
                if not (saw_the_question and again.pause and again.pause.question == resumed.question):
                    why = "changed" if saw_the_question else "not yet seen"
                    log.emit(logging.WARNING, "pause.unanswered", conversation=str(turn.key), question=why)
                    return again
            return await play(answers=True)

    def can_resume(self, pause: Pause) -> bool:
        """Not if a deploy has since renamed or removed a node that was waiting."""
        return all(node in self._graph.nodes for node in pause.nodes)

    async def _play(
        self,
        turn: Turn,
        reason: Reason,
        caller: Caller,
        timeout: float | None,
        callbacks: Sequence[Any],
        resumed: Pause | None,
        *,
        answers: bool,
    ) -> Answered:
        route, own, writes = self.route, private_copy(turn, turn.deps), self._watch()
        awaits = self._awaits(caller)
        tokens = self._model_tokens(awaits) if route.stream else []
        graph, options = self._graph_to_run(), {}
        listeners = [writes, *tokens, *callbacks]
        if pausable := self._pausable(own, resumed) if route.resumable else None:
            graph, options = graph.copy({"checkpointer": pausable.memory}), {"durability": "async"}
            listeners.append(pausable)
        inputs: Any
        if pausable and resumed:
            inputs, given = pausable.resume() if answers else None, pausable.memory.values()
        else:
            inputs = given = route.to_input(own) if route.to_input else self._input(own)
        options, stop = self._langgraph.stoppable({**self._options(own, listeners), **options})
        run = Stepwise(
            graph, inputs, options, writes, speaks=awaits and bool(tokens), copies_state=self._copies_state
        )
        try:
            state = await caller.call(run.ainvoke if awaits else run.invoke, timeout=timeout)
        except self._langgraph.NODE_CANCELLED as error:
            raise asyncio.CancelledError from error
        except Exception as error:
            if not run.interrupted:
                raise
            # Another branch failed beside a question, and legacy must not do what it asks about.
            if pausable:
                raise TurnFailed(f'The graph of "{route.state}" failed while it was pausing.') from error
        finally:
            if not run.reached_its_end:
                stop()  # a graph that nobody waits for stops at its next node
        if pausable and pausable.is_paused:
            return self._paused(pausable, turn, own, reason)
        if run.interrupted:
            raise TurnFailed(
                f'The graph of "{route.state}" called interrupt(). '
                "Pass Route(resumable=True), or reply with the question and make the wait a state."
            )
        if writes.declined:
            raise writes.declined
        outcome = self._output.read(state, given, writes, turn, own, reason)
        if self._states is not None and outcome.next_state not in self._states:
            raise InvalidOutcome(
                f'The next state "{outcome.next_state}" is not among Dispatcher(states=...).'
            )
        return Answered(outcome, self._output.shown(state))

    def _pausable(self, own: Turn, resumed: Pause | None) -> Pausable:
        from turnout._dispatch.pauses.pausable import Pausable

        return Pausable(self.route, own, _running(), resumed)

    def _paused(self, pausable: Pausable, turn: Turn, own: Turn, reason: Reason) -> Answered:
        values = pausable.memory.values()
        before_the_node = replace(own, context=pausable.memory.context)
        outcome = self._output.read_question(pausable.question(), values, turn, before_the_node, reason)
        shown = {key: values[key] for key in self._graph.output_channels if key in values}
        return Answered(outcome, shown, pausable.pause(outcome))

    def _model_tokens(self, awaits: bool) -> list[Any]:
        """The callback that passes the models' words on, if a client is listening."""
        from turnout._dispatch.model_tokens import AskingModelTokens, ModelTokens

        run, listener = current.get().run, ModelTokens if awaits else AskingModelTokens
        return [listener(self.route.stream, run.voice)] if run and run.voice else []

    def _awaits(self, caller: Caller) -> bool:
        if "async" in self._styles:
            return True
        return caller.can_await and "either" in self._styles and "never async" not in self._styles

    def _graph_to_run(self) -> Any:
        if self._graph.store is None or not isinstance(current.get().run, ShadowRun):
            return self._graph
        from turnout._dispatch.scratch_store import ScratchStore

        return self._graph.copy({"store": ScratchStore(self._graph.store)})

    def _input(self, turn: Turn) -> dict[str, Any]:
        offered = {
            "user_input": turn.user_input,
            "context": turn.context,
            "history": turn.history,
            "state_manager_ref": turn.deps,
        }
        for key in self.route.context_keys:
            if key in turn.context:
                offered[key] = turn.context[key]
        if "messages" in self._takes:
            from langchain_core.messages import convert_to_messages

            said = [*map(dict, turn.history), {"role": "user", "content": turn.user_input}]
            offered["messages"] = convert_to_messages(said)
        return {key: value for key, value in offered.items() if key in self._takes}

    def _options(self, turn: Turn, callbacks: list[Any]) -> dict[str, Any]:
        options = {"context": turn, **(self.route.invoke_options(turn) if self.route.invoke_options else {})}
        theirs: Any = options.get("config") or {}
        configurable = {"thread_id": str(turn.key), **theirs.get("configurable", {})}
        if isinstance(run := current.get().run, ShadowRun):
            from turnout._dispatch.hidden_savers import HiddenSavers

            callbacks.append(HiddenSavers(run))
        if in_dry_run():  # the app's callbacks may speak to the customer, and its cache serves live turns
            configurable |= self._langgraph.NO_NODE_CACHE
            listeners = callbacks
        else:
            listeners = self._langgraph.all_callbacks(self._own_callbacks, theirs.get("callbacks"), callbacks)
        config = {
            "recursion_limit": self._recursion_limit,
            **theirs,
            "callbacks": listeners,
            "configurable": configurable,
            # LangGraph would copy it here itself, into a ChainMap that slows every step.
            "metadata": {"thread_id": configurable["thread_id"], **(theirs.get("metadata") or {})},
        }
        return {"output_keys": self._output.keys, **options, "config": config}


def _running() -> Run:
    run = current.get().run
    assert run is not None  # a graph is only ever played inside one
    return run
