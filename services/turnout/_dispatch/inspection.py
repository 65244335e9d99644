"""What can be learnt about a graph before it runs."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import Any

from turnout._core.errors import ConfigError
from turnout._dispatch.route import Route


def check_graph(route: Route) -> None:
    """Refuse a graph that could not answer a turn safely."""
    from langgraph.graph.state import CompiledStateGraph

    graph, where = route.graph, f'The graph of "{route.state}"'
    if not isinstance(graph, CompiledStateGraph):
        raise ConfigError(f"{where} is a {type(graph).__name__}, not a compiled StateGraph. Call .compile().")
    parts: list[Any] = [graph, *(part for _, part in graph.get_subgraphs(recurse=True))]
    if any(part.interrupt_before_nodes or part.interrupt_after_nodes for part in parts):
        raise ConfigError(f"{where} has static interrupts. A turn runs to its end: make the wait a state.")
    if graph.checkpointer not in (None, False):
        raise ConfigError(
            f"{where} brings its own checkpointer, which would carry one turn's values into the next. "
            "Compile it without one, and pass it as Dispatcher(checkpointer=...)."
        )
    for key in route.context_keys:
        if key not in input_keys(graph) or key not in graph.output_channels:
            raise ConfigError(f'{where} does not take and return the context key "{key}". Declare it.')


def retries_nodes(graph: Any) -> bool:
    parts = [graph, *(part for _, part in graph.get_subgraphs(recurse=True))]
    steps = [*parts, *(node for part in parts for node in getattr(part, "nodes", {}).values())]
    return any(getattr(step, "retry_policy", None) for step in steps)


def input_keys(graph: Any) -> frozenset[str]:
    return frozenset(graph.builder.schemas[graph.builder.input_schema])


def styles(graph: Any) -> set[str]:
    """Which of "sync", "async" and "either" the graph's nodes, edges and tools are written as."""
    return set(_styles(graph))


def _styles(step: Any) -> Iterator[str]:
    if hasattr(step, "builder"):
        for node in step.builder.nodes.values():
            yield from _styles(node.runnable)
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
