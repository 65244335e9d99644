"""Runs a route's graph on a turn: what goes in, and what counts as its answer."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from typing import Any, NamedTuple

from turnout._core.errors import InvalidOutcome, TurnFailed
from turnout._core.outcome import Outcome, Reason
from turnout._core.turn import Turn
from turnout._dispatch.answers import as_mapping, read_outcome
from turnout._dispatch.inspection import check_graph, input_keys, retries_nodes, styles
from turnout._dispatch.route import Route
from turnout._dispatch.stream import Streamed
from turnout._journal.scope import current
from turnout._runtime.callers import Caller
from turnout._runtime.copying import private_copy
from turnout._runtime.tracing import traced, tracing_is_on

_ABSENT = object()


class Answered(NamedTuple):
    outcome: Outcome
    values: Any


class GraphEngine:
    def __init__(self, route: Route, states: frozenset[str] | None) -> None:
        from turnout._dispatch.langgraph_versions import NODE_CANCELLED, stoppable

        check_graph(route)
        self._stoppable, self._cancelled = stoppable, NODE_CANCELLED
        self.route = route
        self._states = states
        self._takes = input_keys(route.graph)
        self._styles = styles(route.graph)
        self._retries = retries_nodes(route.graph)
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
        with traced(turn, "shadow" if reason == "shadow" else "graph") if self._traces else nullcontext():
            return await self._answer(turn, reason, caller, timeout, callbacks)

    async def _answer(
        self, turn: Turn, reason: Reason, caller: Caller, timeout: float | None, callbacks: Sequence[Any]
    ) -> Answered:
        route, own = self.route, private_copy(turn, turn.deps)
        awaits = "async" in self._styles or (caller.can_await and "either" in self._styles)
        inputs = route.to_input(own) if route.to_input else self._input(own)
        options, stop = self._stoppable(self._options(own, callbacks))
        run = Streamed(route.graph, inputs, options)
        try:
            final = await caller.call(run.ainvoke if awaits else run.invoke, timeout=timeout)
        except self._cancelled as error:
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
        answer = as_mapping(route.to_outcome(final, own)) if route.to_outcome else self._output(final)
        outcome = read_outcome(self._with_context(answer, final, turn, own), own, "graph", reason)
        if not (outcome.message.strip() or outcome.handoff or outcome.data or outcome.effects):
            raise InvalidOutcome("The graph's reply is blank.")
        if self._states is not None and outcome.next_state not in self._states:
            raise InvalidOutcome(
                f'The next state "{outcome.next_state}" is not among Dispatcher(states=...).'
            )
        return Answered(outcome, final)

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

    def _options(self, turn: Turn, callbacks: Sequence[Any]) -> dict[str, Any]:
        options = {"context": turn, **(self.route.invoke_options(turn) if self.route.invoke_options else {})}
        theirs: Any = options.get("config") or {}
        configurable = {"thread_id": str(turn.key), **theirs.get("configurable", {})}
        config = {
            # LangGraph counts the step that finds nothing left to do.
            "recursion_limit": self.route.step_limit + 1,
            **theirs,
            "configurable": configurable,
            # LangGraph would copy it here itself, into a ChainMap that slows every step.
            "metadata": {"thread_id": configurable["thread_id"], **(theirs.get("metadata") or {})},
        }
        if self._retries and (run := current.get().run):
            from turnout._dispatch.retries import RetryWatcher

            callbacks = [*callbacks, RetryWatcher(run)]
        if callbacks:
            from langchain_core.runnables.config import merge_configs

            config = dict(merge_configs(config, {"callbacks": list(callbacks)}))  # type: ignore[arg-type]
        return {**options, "config": config}

    def _output(self, final: Mapping[str, Any] | None) -> Mapping[str, Any]:
        final = final or {}
        answer = final.get("outcome")
        if answer is None and final.get("messages"):
            answer = _last_reply(final["messages"])
        if answer is None:
            raise InvalidOutcome('The graph ended with no "outcome".')
        fields = as_mapping(answer)
        own_keys = {key: final.get(key) for key in ("next_state", "effects") if not fields.get(key)}
        return {**fields, **own_keys}

    def _with_context(
        self, answer: Mapping[str, Any], final: Any, before: Turn, own: Turn
    ) -> Mapping[str, Any]:
        """The answer with its whole context. Where both changed a context key, the outcome outranks."""
        values = final if isinstance(final, dict) else {}
        context = stated = answer.get("context")
        if context is None and not self.route.to_outcome:
            context = values.get("context")
        if context is None:
            context = own.context
        if not isinstance(context, (dict, Mapping)):
            raise InvalidOutcome('The graph\'s "context" must be a mapping: the whole context.')
        context = dict(context)
        for key in self.route.context_keys:
            was = before.context.get(key, _ABSENT)
            if values.get(key, was) != was and (stated is None or stated.get(key, _ABSENT) == was):
                context[key] = values[key]
        return {**answer, "context": context}


def _last_reply(messages: Sequence[Any]) -> str | None:
    """The assistant's words that end the list, unless it ends on the customer or on a tool call."""
    from langchain_core.messages import AIMessage, convert_to_messages

    from turnout._dispatch.langgraph_versions import text_of

    (last,) = convert_to_messages(messages[-1:])
    return (text_of(last) or None) if isinstance(last, AIMessage) and not last.tool_calls else None
