"""The tools, output models and models that moved code names, on any of its branches."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import libcst as cst

from turnout._convert.crews.classes import crewai_name
from turnout._convert.crews.rewriting import kind_of
from turnout._convert.moving import Mover
from turnout._convert.moving.sources import UNKNOWN, Source, find, is_crewai_tool
from turnout._convert.refusals import Refusal

_OUTPUTS = ("output_pydantic", "output_json", "response_format")
_UNSEEN = (
    "No run made this tool, so wording.py lacks it, and the graph would fail there. "
    "Convert again with --inputs or an --answer that leads to it."
)


@dataclass(frozen=True)
class _Needed:
    """A tool's class, or a function inside another, of which some run must make a tool."""

    name: str
    otherwise: Refusal


def named_parts(mover: Mover) -> list[Any]:
    """A graph needs wording for each, even if no verifying run goes near it."""
    found: list[Any] = []
    kinds = (cst.SimpleString, cst.Call, cst.Attribute, cst.Name)
    for source, node in (each for kind in kinds for each in mover.moved(kind)):
        with suppress(Exception):  # a tool's class may need arguments, and a model a package
            found += _parts(source, node)
    return [*found, *_needed(mover)]


def unseen_tools(named: Sequence[Any], played: Sequence[Any]) -> list[str]:
    """A line for each tool that neither the source nor a run gave."""
    tools = [part for part in (*named, *played) if is_crewai_tool(type(part))]
    seen = {type(tool).__name__ for tool in tools}
    seen |= {getattr(getattr(tool, "func", None), "__name__", "") for tool in tools}
    return [str(part.otherwise) for part in named if isinstance(part, _Needed) and part.name not in seen]


def _needed(mover: Mover) -> Iterator[_Needed]:
    for source, call in mover.moved(cst.Call):
        if is_crewai_tool(kind := source.value(call.func)) and _is_for_an_agent(source, call):
            yield _Needed(kind.__name__, source.refusal(call, kind.__name__, _UNSEEN))
    for source, function in mover.moved(cst.FunctionDef):
        marks = (getattr(each.decorator, "func", each.decorator) for each in function.decorators)
        if source.enclosing(function, cst.FunctionDef) and "tool" in (crewai_name(source, m) for m in marks):
            yield _Needed(function.name.value, source.refusal(function, function.name.value, _UNSEEN))


def _is_for_an_agent(source: Source, call: cst.Call) -> bool:
    """And not one that the user's code only calls itself."""
    function = source.enclosing(call, cst.FunctionDef)
    is_beside_one = function and any(kind_of(source, each) == "Agent" for each in find(function, cst.Call))
    return bool(is_beside_one) or isinstance(source.parents[call], cst.Element)


def _known(source: Source, argument: cst.Arg) -> Any:
    """A global or a literal. Raises `ValueError` for anything else."""
    value = source.value(argument.value)
    return ast.literal_eval(f"({source.code(argument.value)})") if value is UNKNOWN else value


def _parts(source: Source, node: cst.CSTNode) -> Iterator[Any]:
    from crewai import LLM, BaseLLM

    argument = source.enclosing(node, cst.Arg)
    keyword = argument.keyword.value if argument and argument.keyword else None
    if isinstance(node, cst.SimpleString) and argument:
        is_model = kind_of(source, source.parents[argument]) == "LLM" and keyword in ("model", None)
        if (is_model or keyword in ("llm", "manager_llm")) and isinstance(
            source.parents[node], cst.Arg | cst.IfExp
        ):
            yield LLM(model=str(node.evaluated_value))
    elif isinstance(node, cst.Call) and is_crewai_tool(kind := source.value(node.func)):
        named = {each.keyword.value: _known(source, each) for each in node.args if each.keyword}
        yield kind(*(_known(source, each) for each in node.args if not each.keyword), **named)
    elif isinstance(node, cst.Attribute) or (isinstance(node, cst.Name) and source.is_variable(node)):
        value = source.value(node)
        is_output = keyword in _OUTPUTS and hasattr(value, "model_fields")
        if is_output or is_crewai_tool(type(value)) or isinstance(value, BaseLLM):
            yield value
