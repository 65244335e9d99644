"""The tools, output models and models that moved code names, on any of its branches."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import libcst as cst

from turnout._convert.crews.rewriting import kind_of
from turnout._convert.moving import Mover
from turnout._convert.moving.sources import Source, is_crewai_tool

_OUTPUTS = ("output_pydantic", "output_json", "response_format")


def named_parts(mover: Mover) -> list[Any]:
    """A graph needs wording for each, even if no verifying run goes near it."""
    found: list[Any] = []
    kinds = (cst.SimpleString, cst.Call, cst.Attribute, cst.Name)
    for source, node in (each for kind in kinds for each in mover.moved(kind)):
        with suppress(Exception):  # a tool's class may need arguments, and a model a package
            found += _parts(source, node)
    return found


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
        yield from [] if node.args else [kind()]
    elif isinstance(node, cst.Attribute) or (isinstance(node, cst.Name) and source.is_variable(node)):
        value = source.value(node)
        is_output = keyword in _OUTPUTS and hasattr(value, "model_fields")
        if is_output or is_crewai_tool(type(value)) or isinstance(value, BaseLLM):
            yield value
