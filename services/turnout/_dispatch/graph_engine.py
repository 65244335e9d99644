"""Runs a route's graph on a turn: what goes in, and with which options."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any, NamedTuple

from turnout._core.errors import InvalidOutcome, TurnFailed
from turnout._core.outcome import Outcome, Reason
from turnout._core.turn import Turn
from turnout._dispatch.inspection import check_graph, input_keys, recursion_limit, styles
from turnout._dispatch.route import Route
from turnout._dispatch.stream import Streamed
from turnout._journal.dry import ShadowRun
from turnout._journal.run import in_dry_run
from turnout._journal.scope import current
from turnout._runtime.callers import Caller
from turnout._runtime.copying import private_copy
from turnout._runtime.tracing import traced, tracing_is_on


class Answered(NamedTuple):
    outcome: Outcome
    values: Any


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
        self._recursion_limit = recursion_limit(route)
        self._traces = tracing_is_on()

    async def answer(
        self,
        turn: Turn,
        reason: Reason,
        caller: Caller,
        *,
        timeout: float | None,
        callbacks: Sequence[Any] = (),
    ) -> Answered:
        """The graph's outcome, reached on a copy of the turn."""
        with (
            traced(turn, "shadow" if reason == "shadow" else "graph") if self._traces else nullcontext(),
            self._langgraph.outside_any_runnable() if in_dry_run() else nullcontext(),
        ):
            return await self._answer(turn, reason, caller, timeout, callbacks)

    async def _answer(
        self, turn: Turn, reason: Reason, caller: Caller, timeout: float | None, callbacks: Sequence[Any]
    ) -> Answered:
        route, own, writes = self.route, private_copy(turn, turn.deps), self._watch()
        inputs = route.to_input(own) if route.to_input else self._input(own)
        options, stop = self._langgraph.stoppable(self._options(own, [writes, *callbacks]))
        run = Streamed(self._graph_to_run(), inputs, options, writes)
        try:
            state = await caller.call(run.ainvoke if self._awaits(caller) else run.invoke, timeout=timeout)
        except self._langgraph.NODE_CANCELLED as error:
            raise asyncio.CancelledError from error
        except Exception:
            if not run.interrupted:  # or else another branch failed, and legacy must still not take over
                raise
        finally:
            stop()  # a graph that nobody waits for stops at its next node
        if run.interrupted:
            raise TurnFailed(
                f'The graph of "{route.state}" called interrupt(). A turn runs to its end: '
                "reply with the question, and make the wait for approval a state."
            )
        outcome = self._output.read(state, inputs, writes, turn, own, reason)
        if self._states is not None and outcome.next_state not in self._states:
            raise InvalidOutcome(
                f'The next state "{outcome.next_state}" is not among Dispatcher(states=...).'
            )
        return Answered(outcome, self._output.shown(state))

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
            **{key: turn.context[key] for key in self.route.context_keys if key in turn.context},
        }
        if "messages" in self._takes:
            from langchain_core.messages import convert_to_messages

            said = [*map(dict, turn.history), {"role": "user", "content": turn.user_input}]
            offered["messages"] = convert_to_messages(said)
        return {key: value for key, value in offered.items() if key in self._takes}

    def _options(self, turn: Turn, callbacks: list[Any]) -> dict[str, Any]:
        options = {"context": turn, **(self.route.invoke_options(turn) if self.route.invoke_options else {})}
        theirs: Any = options.get("config") or {}
        configurable = {"thread_id": str(turn.key), **theirs.get("configurable", {})}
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
