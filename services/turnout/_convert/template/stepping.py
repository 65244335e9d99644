"""Runs the methods of a plain class as nodes: each on a copy of the state, returning what changed."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Hashable, Sequence
from contextlib import suppress
from copy import deepcopy
from enum import Enum
from typing import Annotated, Any, Generic, TypedDict, TypeVar
from uuid import uuid4

from langchain_core.runnables import RunnableLambda
from langgraph.channels import LastValue
from langgraph.errors import InvalidUpdateError
from langgraph.graph import StateGraph
from pydantic import BaseModel, Field
from pydantic_core import to_jsonable_python

Data = TypeVar("Data")
OTHERWISE = "otherwise"
_REMOVED = "<removed by a step>"


class Fields(LastValue[dict[str, Any]]):
    """A dictionary that nodes update by key. As with a graph's own keys, parallel nodes cannot share one."""

    def update(self, values: Sequence[dict[str, Any]]) -> bool:
        changes: dict[str, Any] = {}
        for each in values:
            if shared := sorted(changes.keys() & each.keys()):
                raise InvalidUpdateError(
                    f"Two parallel steps changed {shared}. Give each a field of its own."
                )
            changes |= each
        merged = (self.get() if self.is_available() else {}) | changes
        kept = {name: value for name, value in merged.items() if not _same(value, _REMOVED)}
        return bool(values) and super().update([kept])


def _extended(done: list[tuple[str, Any]], more: list[tuple[str, Any]]) -> list[tuple[str, Any]]:
    """An empty update clears the list, which a checkpointer would keep from one run to the next."""
    return [*done, *more] if more else []


class Output(TypedDict, total=False):
    output: Any
    structured: dict[str, Any]
    saved: dict[str, Any]


class State(Output, total=False):
    inputs: dict[str, Any]
    fields: Annotated[dict[str, Any], Fields]  # of `self.state`
    attributes: Annotated[dict[str, Any], Fields]  # whatever else is set on `self`
    done: Annotated[list[tuple[str, Any]], _extended]  # each finished step, with what it returned


class FlowState(BaseModel):
    id: str = Field(default_factory=lambda: str(uuid4()))


class Flow(Generic[Data]):
    """The base of a class of steps, which share `self.state`."""

    state: Data
    initial_state: Any = None
    max_method_calls: int = 100

    @property
    def flow_id(self) -> str:
        return str(dict(self.state)["id"])  # type: ignore[call-overload]


class Steps:
    """`model` is the class of `self.state`. Without one, the state is a dictionary."""

    def __init__(self, flow: type[Flow[Any]], model: type[BaseModel] | None = None) -> None:
        self._flow = flow
        if model and "id" not in model.model_fields:
            model = type(model.__name__, (FlowState, model), {"__module__": model.__module__})
        self._model = model

    def begin(self, state: State) -> State:
        """The first state: the defaults, then what `__init__` sets, then the inputs."""
        initial = self._flow.initial_state
        defaults = deepcopy(dict(initial)) if isinstance(initial, dict | BaseModel) else {}
        flow = self._flow.__new__(self._flow)
        flow.state = self._model(**defaults) if self._model else defaults
        self._flow.__init__(flow)
        fields = dict(flow.state)
        fields |= {"id": fields.get("id") or str(uuid4()), **state.get("inputs", {})}
        fields = dict(self._model.model_validate(fields)) if self._model else fields
        return {
            "fields": dict.fromkeys(state.get("fields", ()), _REMOVED) | fields,
            "attributes": dict.fromkeys(state.get("attributes", ()), _REMOVED) | _attributes(flow),
            "done": [],
        }

    def run(self, step: Callable[..., Any], state: State, *arguments: Any) -> State:
        flow = self._resume(step, state)
        return _changes(step, state, flow, step(flow, *arguments))

    async def arun(self, step: Callable[..., Awaitable[Any]], state: State, *arguments: Any) -> State:
        flow = self._resume(step, state)
        return _changes(step, state, flow, await step(flow, *arguments))

    def _resume(self, step: Callable[..., Any], state: State) -> Flow[Any]:
        names = [name for name, _ in state["done"]]
        is_counted = step.__name__ not in names[:1]  # a loop through the first step is stopped at the next
        if is_counted and names.count(step.__name__) >= (limit := self._flow.max_method_calls):
            raise RecursionError(f"{step.__name__} has run {limit} times. End the loop sooner.")
        flow, fields = self._flow.__new__(self._flow), _private(state["fields"])
        vars(flow).update(_private(state["attributes"]))
        flow.state = self._model.model_construct(**fields) if self._model else fields
        return flow


def result_of(state: State, *steps: str) -> Any:
    """What the latest of these steps returned."""
    return next(result for name, result in reversed(state["done"]) if name in steps)


def outcome(state: State, *ends: str) -> State:
    """The last step's result, and the final state. Of `ends`, which run in parallel, the later one counts."""
    results = dict(state["done"])
    last = next((name for name in reversed(ends) if name in results), state["done"][-1][0])
    has_id = "id" in state.get("inputs", {})
    fields = {name: value for name, value in state["fields"].items() if name != "id" or has_id}
    return {"output": results[last], "structured": fields}


def with_saved(result: State) -> State:
    """Add the final state as JSON values, for the host to store and to give back as the next inputs."""
    return {**result, "saved": to_jsonable_python(result["structured"])}


def branch(
    builder: StateGraph[State, None, State, Output], router: str, targets: dict[Hashable, str]
) -> None:
    """Add conditional edges that follow the label which a router returned."""

    def label(state: State) -> str:
        result = result_of(state, router)
        text = str(result.value if isinstance(result, Enum) else result)
        return text if text in targets else OTHERWISE

    builder.add_conditional_edges(router, label, targets)


def junction(state: State) -> State:
    """A node where edges meet or part."""
    return {}


def sync_too(node: Callable[[State], Coroutine[Any, Any, State]]) -> RunnableLambda[State, State]:
    """Let an async node serve `invoke` as well as `ainvoke`."""

    def blocking(state: State) -> State:
        return asyncio.run(node(state))

    return RunnableLambda(blocking, afunc=node, name=node.__name__)


def _changes(step: Callable[..., Any], state: State, flow: Flow[Any], result: Any) -> State:
    return {
        "fields": _changed(state["fields"], dict(flow.state)),
        "attributes": _changed(state["attributes"], _attributes(flow)),
        "done": [(step.__name__, result)],
    }


def _changed(before: dict[str, Any], after: dict[str, Any]) -> dict[str, Any]:
    written = {name: new for name, new in after.items() if name not in before or not _same(before[name], new)}
    return written | {name: _REMOVED for name in before if name not in after}


def _attributes(flow: Flow[Any]) -> dict[str, Any]:
    return {name: value for name, value in vars(flow).items() if name != "state"}


def _private(values: dict[str, Any]) -> dict[str, Any]:
    """Copies of the data. A client or a lock, which has no equal copy, is shared."""
    copies = dict(values)
    for name, value in values.items():
        with suppress(Exception):
            has_equality = any("__eq__" in vars(kind) for kind in type(value).__mro__[:-1])
            if has_equality and _same(value, copy := deepcopy(value)):
                copies[name] = copy
    return copies


def _same(one: Any, other: Any) -> bool:
    try:
        return one is other or (type(one) is type(other) and bool(one == other))
    except ValueError:  # an array compares item by item
        return False
