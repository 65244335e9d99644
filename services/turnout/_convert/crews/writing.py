"""The text of a crew's `graph.py`."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence

from turnout._convert.crews.building import Builder
from turnout._convert.crews.shape import Node
from turnout._convert.moving import Ref

NAMES = (
    *("asyncio", "AgentOutput", "kickoff"),
    *("operator", "Annotated", "Any", "TypedDict", "UntrackedValue", "END", "START", "StateGraph"),
    *("Run", "TaskOutput", "TASKS", "Input", "Output", "State", "prepare", "finish", "perform_tasks"),
    *("builder", "graph", "state", "inputs", "outputs", "output", "structured", "run", "arguments", "result"),
)

_HEAD = '''"""Converted from {origin}. {layout}"""

import asyncio
import operator
from typing import Annotated, Any, TypedDict

from langgraph.channels import UntrackedValue
from langgraph.graph import END, START, StateGraph

from .runtime import Run, TaskOutput
{imports}

{constants}

class Input(TypedDict, total=False):
    inputs: dict[str, Any]

class Output(TypedDict, total=False):
    output: str
    structured: Any

class State(Input, Output, total=False):
    run: Annotated[Run, UntrackedValue]  # live objects, which no checkpoint holds
    outputs: Annotated[dict[str, TaskOutput], operator.or_]

def prepare(state: State) -> State:
{reading}
{preparing}
'''
_READING = """\
    if (inputs := state.get("inputs")) is None:
        raise ValueError('Give the graph its inputs as {"inputs": {...}}.')"""
_TASK = """
def {name}(state: State) -> State:
    return {{"outputs": Run.of(state).perform("{name}", state["outputs"])}}
"""
_LAST = """
def {name}(state: State) -> State:
    result = Run.of(state).{call}
    return {{"output": result.raw, "structured": result.structured}}

builder = StateGraph(State, input_schema=Input, output_schema=Output)
"""
_RUNNER = '''"""Converted from {origin}. It runs its own crews, and the tasks of each are a subgraph."""

import asyncio
from typing import Any, TypedDict

from langgraph.graph import END, START, StateGraph

from .runtime import AgentOutput
{imports}

class Input(TypedDict, total=False):
    inputs: dict[str, Any]

class Output(TypedDict, total=False):
    output: Any
    structured: Any

class State(Input, Output, total=False):
    pass

def kickoff(state: State) -> State:
{calling}
    if isinstance(result, AgentOutput):
        return {{"output": result.raw, "structured": result.structured}}
    return {{"output": result, "structured": None}}

builder = StateGraph(State, input_schema=Input, output_schema=Output)
builder.add_node(kickoff)

builder.add_edge(START, "kickoff")
builder.add_edge("kickoff", END)

graph = builder.compile()
'''


def runner_text(origin: str, source: Ref, builder: Builder) -> str:
    """For a function or a method that runs crews, and does not return one."""
    *lines, call = _calling(source, builder)
    lines = [_READING.lstrip(), *lines] if lines else []
    calling = "\n".join(f"    {line}" for line in [*lines, f"result: Any = {call}"])
    return _RUNNER.format(origin=origin, imports="\n".join(source.imports), calling=calling)


def graph_text(
    origin: str,
    source: Ref,
    builder: Builder,
    nodes: Sequence[Node] | None,
    only_built: Sequence[str],
    has_inputs: bool,
) -> str:
    """`only_built` are the inputs that go to the function or class, and fill no placeholder."""
    names = [node.name for node in nodes or ()]
    last, call = ("finish", 'finish(state["outputs"])') if nodes else ("perform_tasks", "as_subgraph()")
    head = _HEAD.format(
        origin=origin,
        layout="Each task is a node." if nodes else "Its tasks depend on its inputs, so they are a subgraph.",
        imports="\n".join(source.imports),
        constants=f"TASKS = {json.dumps(names, ensure_ascii=False)}" if nodes else "",
        reading=_READING if has_inputs else '    inputs = state.get("inputs", {})',
        preparing="\n".join(f"    {line}" for line in _preparing(source, builder, bool(nodes), only_built)),
    )
    lines = [
        head,
        *(_TASK.format(name=name) for name in names),
        _LAST.format(name=last, call=call).rstrip(),
        *(f"builder.add_node({name})" for name in ("prepare", *names, last)),
        "",
        'builder.add_edge(START, "prepare")',
        *_edges([*(nodes or ()), Node(last, is_async=False)]),
        f'builder.add_edge("{last}", END)',
        "",
        f"graph = builder.compile().with_config(recursion_limit={len(names) + 3})",
    ]
    return "\n".join([*lines, ""])


def _preparing(source: Ref, builder: Builder, has_nodes: bool, only_built: Sequence[str]) -> Iterator[str]:
    *lines, crew = _calling(source, builder)
    yield from lines
    inputs, options = "inputs", ["TASKS"] if has_nodes else []
    if builder.parameters:
        options.append("arguments=arguments")
    if only_built:
        others = "arguments" if len(only_built) == len(builder.parameters) else json.dumps(only_built)
        yield f"inputs = {{name: value for name, value in inputs.items() if name not in {others}}}"
    yield f'return {{"run": Run({", ".join([crew, inputs, *options])})}}'


def _calling(source: Ref, builder: Builder) -> Iterator[str]:
    """The lines that pick `arguments` from `inputs`, and last the expression that calls the source."""

    def picked(names: list[str], given: str) -> str:
        listed = json.dumps(names, ensure_ascii=False)
        return f"{{name: {given}[name] for name in {listed} if name in {given}}}"

    code, names = source.code, [each.name for each in builder.parameters]
    if names:
        yield f"arguments = {picked(names, 'inputs')}"
    for link in builder.links:
        given = "**arguments" if link.names == names else f"**{picked(link.names, 'arguments')}"
        code += f"{f'.{link.method}' if link.method else ''}({given if link.names else ''})"
        code = f"asyncio.run({code})" if link.is_async else code
    yield code


def _edges(nodes: Sequence[Node]) -> Iterator[str]:
    """Async tasks start together after the last other one, and the next other one waits for them all."""
    last, waiting = "prepare", list[str]()
    for node in nodes:
        before = [last] if node.is_async or not waiting else waiting
        sources = json.dumps(before if len(before) > 1 else before[0], ensure_ascii=False)
        yield f'builder.add_edge({sources}, "{node.name}")'
        last, waiting = (last, [*waiting, node.name]) if node.is_async else (node.name, [])
