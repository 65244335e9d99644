"""What can be learnt about a graph before it runs."""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from turnout._core.errors import ConfigError
from turnout._dispatch.pauses.questions import check_questions
from turnout._dispatch.route import Route

_STEPS = 25
_MODEL_CALLS = 13  # what an agent without middleware makes in those steps
_AS_GOOD_AS_NO_LIMIT = 9_999  # `create_agent` sets this much on every agent
_HOOKS = (".before_model", ".after_model", ".before_agent", ".after_agent")


def check_graph(route: Route) -> None:
    """Refuse a graph that could not answer a turn safely."""
    from langgraph.graph.state import CompiledStateGraph

    graph, where = route.graph, f'The graph of "{route.state}"'
    if not isinstance(graph, CompiledStateGraph):
        raise ConfigError(f"{where} is a {type(graph).__name__}, not a compiled StateGraph. Call .compile().")
    if any(part.interrupt_before_nodes or part.interrupt_after_nodes for part in _parts(graph)):
        raise ConfigError(
            f"{where} has static interrupts. Call interrupt() in a node, or make the wait a state."
        )
    if graph.checkpointer not in (None, False):
        raise ConfigError(
            f"{where} brings its own checkpointer, which would carry one turn's values into the next. "
            "Compile it without one, and pass it as Dispatcher(checkpointer=...)."
        )
    for key in route.context_keys:
        if key not in input_keys(graph) or key not in graph.output_channels:
            raise ConfigError(f'{where} does not take and return the context key "{key}". Declare it.')
    check_questions(route, _nodes(graph))
    for path in route.stream:
        _check_streamed_node(graph, path, where)


def _check_streamed_node(graph: Any, path: str, where: str) -> None:
    """As far down as nodes are graphs. One that a function calls cannot be seen."""
    name, _, rest = path.partition("/")
    nodes = graph.builder.nodes
    if name not in nodes:
        raise ConfigError(f'{where} has no node "{name}" to stream. Its nodes are {", ".join(nodes)}.')
    if rest and hasattr(inner := nodes[name].runnable, "builder"):
        _check_streamed_node(inner, rest, f'{where}, in "{name}",')


def recursion_limit(route: Route) -> int:
    """LangGraph's limit, which subgraphs share. It counts the step that finds nothing left to do."""
    if route.step_limit is not None:
        return route.step_limit + 1
    if own := _own_limit(route.graph):
        return own
    # Each hook of an agent's middleware is a step of its own, on each call of the model.
    hooks = sum(name.endswith(_HOOKS) for name, _ in _nodes(route.graph))
    return max(_STEPS + _MODEL_CALLS * hooks + 1, *map(_own_limit, _parts(route.graph)))


def _own_limit(graph: Any) -> int:
    limit: int = (getattr(graph, "config", None) or {}).get("recursion_limit", 0)
    return limit if limit < _AS_GOOD_AS_NO_LIMIT else 0


def direct_tools(graph: Any) -> frozenset[str]:
    """The names of the tools whose result is the reply."""
    return frozenset(
        name
        for _, node in _nodes(graph)
        for name, tool in getattr(node.bound, "tools_by_name", {}).items()
        if tool.return_direct
    )


def has_reducer(graph: Any, key: str) -> bool:
    return hasattr(graph.channels.get(key), "operator")


def _parts(graph: Any) -> list[Any]:
    return [graph, *(part for _, part in graph.get_subgraphs(recurse=True))]


def _nodes(graph: Any) -> list[tuple[str, Any]]:
    return [named for part in _parts(graph) for named in getattr(part, "nodes", {}).items()]


def input_keys(graph: Any) -> frozenset[str]:
    return frozenset(graph.builder.schemas[graph.builder.input_schema])


def copies_state(graph: Any) -> bool:
    """Whether a node takes its state as an object, such as a pydantic model, which is built for it alone."""
    return any(node.mapper for node in graph.nodes.values())


def styles(graph: Any) -> set[str]:
    """Which of "sync", "async" and "either" its code is written as. Sync middleware is "never async"."""
    return set(_styles(graph))


def _styles(step: Any) -> Iterator[str]:
    if hasattr(step, "builder"):
        for node in step.builder.nodes.values():
            yield from _styles(node.runnable)
            yield from _middleware_styles(node.runnable)
        for branches in step.builder.branches.values():
            for branch in branches.values():
                yield from _styles(branch.path)
    elif hasattr(step, "tools_by_name"):
        yield "either"
        if any(getattr(tool, "func", True) is None for tool in step.tools_by_name.values()):
            yield "async"
    elif hasattr(step, "afunc") and getattr(step, "func", None) is None:
        yield "async"
    else:
        # LangGraph gives a plain function an async twin that only runs it on an executor.
        yield "sync" if isinstance(getattr(step, "afunc", None), functools.partial) else "either"


def _middleware_styles(step: Any) -> Iterator[str]:
    """A wrapper around model or tool calls works only in the style that it is written in."""
    base = getattr(sys.modules.get("langchain.agents.middleware.types"), "AgentMiddleware", None)
    if base is None:
        return
    for middleware in _owners(list(getattr(step, "__dict__", {}).values())):
        for hook in ("wrap_model_call", "wrap_tool_call") if isinstance(middleware, base) else ():
            sync, awaited = (getattr(type(middleware), h) is not getattr(base, h) for h in (hook, f"a{hook}"))
            if sync != awaited:
                yield "never async" if sync else "async"


def _owners(held: list[Any]) -> Iterator[Any]:
    """The objects whose methods LangChain's functions hold: an agent keeps its middleware nowhere else."""
    seen = set()
    while held:
        if id(value := held.pop()) in seen:
            continue
        seen.add(id(value))
        if isinstance(value, list | tuple):
            held += value
        elif inspect.ismethod(value):
            yield value.__self__
        elif inspect.isfunction(value) and hasattr(value, "__wrapped__"):
            held.append(value.__wrapped__)
        elif inspect.isfunction(value) and str(value.__module__).startswith("langchain."):
            for cell in value.__closure__ or ():
                with suppress(ValueError):  # a variable that was never set
                    held.append(cell.cell_contents)
