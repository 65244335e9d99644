"""Watches what a graph's nodes return, because LangGraph drops some of it without a word."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import MISSING, fields, is_dataclass
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langgraph.constants import START
from langgraph.errors import GraphInterrupt, ParentCommand
from langgraph.types import Command
from pydantic import BaseModel

from turnout._core.errors import Decline
from turnout._core.outcome import EffectCall, deferred_work
from turnout._dispatch.retries import Retries
from turnout._journal.scope import current
from turnout._runtime.copying import copy_data

_ABSENT = object()
_CAN_BE_EMPTY = (str, dict, list, int, float, tuple, set)


class Writes(BaseCallbackHandler):
    """One run's writes, those in subgraphs included.

    It also feeds `Retries`, since a second callback handler would slow every step.

    Attributes:
        final_state: What `invoke` returns, once the graph has ended.
        returned: The last value that the graph's own nodes gave each key, declared or not.
        written: The keys that a node set itself, and not by passing a default along.
        deferred: The calls that nodes put in `effects` and did not take back.
        interrupted: Whether a node paused. That is still known after another branch has failed.
        declined: A tool's `Decline`. An agent may pass it to its model as a result, and would go on.
    """

    raise_error = run_inline = True
    ignore_chain = False  # the inherited property would be called at every node
    ignore_llm = ignore_chat_model = ignore_retriever = ignore_custom_event = True

    def __init__(self) -> None:
        self.final_state: Any = None
        self.returned: dict[str, Any] = {}
        self.written: set[str] = set()
        self.deferred: list[EffectCall] = []
        self.interrupted = False
        self.declined: Decline | None = None
        run = current.get().run
        assert run is not None  # a graph is only ever played inside one
        self._retries = Retries(run)
        # Runs go by their ids as integers: a UUID is slow to hash, and this is on every node's path.
        self._root = 0
        self._graph_of: dict[int, int] = {}  # for each node
        self._caller_of: dict[int, int] = {}  # for each other run
        self._ran_a_subgraph: set[int | None] = set()
        self._contexts: dict[int, Any] = {}  # the object that each graph's state holds now
        self._copies: dict[int, tuple[Any, dict[str, Any]]] = {}  # a node's copy of it, and what was in that

    def saw_state(self, state: Any) -> None:
        """The graph's state between two steps."""
        self._contexts[self._root] = _context_in(state)

    def on_chain_start(self, serialized: Any, inputs: Any, *, run_id: UUID, **run: Any) -> None:
        if run.get("name") == START:  # it only hands the input on
            return
        if self.declined:
            raise self.declined
        self._retries.chain_started(run_id, run)
        if not self._root:
            self._root = run_id.int
            return
        parent = getattr(run.get("parent_run_id"), "int", 0)
        if parent != self._root:
            if not any(tag.startswith("graph:step:") for tag in run.get("tags") or ()):
                self._caller_of[run_id.int], self._contexts[run_id.int] = parent, _context_in(inputs)
                return
            self._ran_a_subgraph.add(self._caller_of.get(parent))
        self._graph_of[run_id.int] = parent
        # Pydantic validates a state anew for each node, which copies its context.
        if type(inputs) is not dict and _is_a_copy(copy := _context_in(inputs), self._contexts.get(parent)):
            self._copies[run_id.int] = (copy, _contents(copy))

    def on_chain_end(self, outputs: Any, *, run_id: UUID, **_: Any) -> None:
        node = run_id.int
        if node not in self._graph_of:
            if node == self._root:
                self.final_state = outputs
            return
        graph, is_own = self._graph_of[node], node not in self._ran_a_subgraph
        updates = [outputs] if type(outputs) is dict else list(_updates(outputs))
        if node in self._copies:
            copy, was = self._copies.pop(node)
            if all(update.get("context") is not copy for update in updates):
                carry_changes(was, _contents(copy), self._contexts[graph])
        for update in updates:
            if is_own:
                self.written.update(update)
            if graph == self._root:
                self.returned.update(update)
            elif "context" in update:
                self._contexts[graph] = update["context"]
            if "effects" in update:
                self._note_effects(deferred_in(update["effects"]), may_take_back=is_own)

    def on_chain_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        if isinstance(error, ParentCommand):  # how a subgraph writes to the graph around it
            self.on_chain_end(error.args[0], run_id=run_id)
        elif isinstance(error, GraphInterrupt) and self._graph_of.get(run_id.int) == self._root:
            self.interrupted = True

    def on_tool_start(self, serialized: Any, input_str: str, *, run_id: UUID, **run: Any) -> None:
        call = run.get("tool_call_id") or f"{serialized.get('name')} {input_str}"  # old LangChain gives no id
        self._retries.tool_started(run_id, run, call)

    def on_tool_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        if isinstance(error, Decline):
            self.declined = error
        self._retries.tool_failed(run_id)

    def _note_effects(self, calls: list[EffectCall], *, may_take_back: bool) -> None:
        if new := [call for call in calls if call not in self.deferred]:
            self.deferred += new
        elif may_take_back:
            self.deferred = calls


def deferred_in(effects: Any) -> list[EffectCall]:
    listed = effects if isinstance(effects, list | tuple) else [effects]
    return [call for call in listed if isinstance(call, EffectCall) and deferred_work(call)]


def carry_changes(was: Mapping[str, Any], now: Mapping[str, Any], into: dict[str, Any]) -> None:
    """Do to `into` what turned `was` into `now`."""
    for key in was.keys() - now.keys():
        into.pop(key, None)
    for key, value in now.items():
        if value is not (old := was.get(key, _ABSENT)) and value != old:
            into[key] = value


def _context_in(state: Any) -> Any:
    return state.get("context") if isinstance(state, dict) else getattr(state, "context", None)


def _is_a_copy(context: Any, held: Any) -> bool:
    """Not so for a context that `Send` made for one node."""
    if context is held or not isinstance(held, dict):
        return False
    return isinstance(context, BaseModel) or (isinstance(context, dict) and context.keys() == held.keys())


def _contents(context: Any) -> dict[str, Any]:
    contents: dict[str, Any] = context.model_dump() if isinstance(context, BaseModel) else copy_data(context)
    return contents


def _updates(returned: Any) -> Iterator[Mapping[str, Any]]:
    """What a node returned, in any of LangGraph's forms. A state object's empty defaults are left out."""
    if isinstance(returned, dict):
        yield returned
    elif isinstance(returned, Command):
        yield from _updates(returned.update)
    elif isinstance(returned, tuple) and len(returned) == 2 and isinstance(returned[0], str):
        yield {returned[0]: returned[1]}
    elif isinstance(returned, list | tuple):
        for part in returned:
            yield from _updates(part)
    else:
        defaults = _defaults(returned)
        values = {key: getattr(returned, key, None) for key in defaults}
        yield {
            key: value for key, value in values.items() if not (is_empty(value) and value == defaults[key])
        }


def _defaults(state: Any) -> dict[str, Any]:
    """A field that is made by a factory is taken to start as whatever empty value it has."""
    if isinstance(state, BaseModel):
        declared = [(key, f.default, f.default_factory) for key, f in type(state).model_fields.items()]
    elif is_dataclass(state):
        declared = [(f.name, f.default, f.default_factory is not MISSING) for f in fields(state)]  # type: ignore[misc]
    else:
        return {}
    return {key: getattr(state, key, None) if factory else default for key, default, factory in declared}


def is_empty(value: Any) -> bool:
    return value is None or (isinstance(value, _CAN_BE_EMPTY) and not value)
