"""From a crew, a `@CrewBase` class or a function to the files of its graph, and the way to verify them."""

from __future__ import annotations

import builtins
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import libcst as cst

from turnout._convert import inputs, obstacles, route
from turnout._convert.crews import moving, samples, shape
from turnout._convert.crews.building import Builder
from turnout._convert.crews.parts import named_parts
from turnout._convert.crews.writing import NAMES, graph_text, runner_text
from turnout._convert.moving import Mover, Ref
from turnout._convert.plan import Plan
from turnout._convert.refusals import Failed
from turnout._convert.target import Target, describe, place_of

Inputs = dict[str, Any]


def plan(target: Target, out: Path, without: Collection[str]) -> Plan:
    """Raises `Refused`, with every reason that can be found."""
    from crewai import Crew

    builder = Builder(target)
    mover = moving.mover(out, without, taken=NAMES)
    source = mover.name(target.module, target.name)
    files = mover.files()
    arguments = samples.sample_arguments(target, builder)
    first = _first(target, builder, arguments[0])
    if isinstance(first, Crew):
        crews = [first, *(each for each in _others(builder, arguments[1:]) if isinstance(each, Crew))]
        found = _of_crews(target, source, builder, mover, arguments, crews)
    elif any("kickoff" in node.attr.value for _, node in mover.moved(cst.Attribute)):
        found = _of_runner(target, source, builder, mover, arguments)
    else:
        raise Failed(f"{target.spec} returns a {type(first).__name__}. It must return a crew, or run one.")

    def unchecked() -> list[str]:
        advice = "Not verified, because no input led here. Give --inputs or an --answer that does."
        return [f"{file}:{line}: {advice}" for file, line in builder.lines_not_run()]

    starred = [
        f"Gap: the graph passes nothing to `{each}` of {target.spec}. Name each input as a parameter."
        for each in builder.starred
    ]
    optional = [each.name for each in builder.parameters if each.default is not each.empty]
    return replace(
        found,
        files=found.files | files,
        notes=[*starred, *found.notes, *mover.notes],
        unchecked=unchecked,
        route=route.default_options(found.inputs[0], optional),
        parts=[*named_parts(mover), *found.parts],
    )


def _of_crews(
    target: Target, source: Ref, builder: Builder, mover: Mover, arguments: list[Inputs], crews: list[Any]
) -> Plan:
    declared = crews if builder.links else [target.value]
    filled = list(dict.fromkeys(name for crew in crews for name in samples.placeholders(crew)))
    only_built = [each.name for each in builder.parameters if each.name not in filled]
    nodes = shape.nodes(crews, mover, {*NAMES, source.code, *vars(builtins)})
    rest = {name: inputs.sample(name) for name in filled if name not in builder.arguments(arguments[0])}
    found = [rest | each for each in arguments]

    def run(given: Inputs) -> tuple[Any, Any]:
        return _values(builder.build(given).kickoff({k: v for k, v in given.items() if k not in only_built}))

    return Plan(
        files={"graph.py": graph_text(target.spec, source, builder, nodes, only_built, bool(found[0]))},
        inputs=samples.distinct([*found, *inputs.variants(found[0])]),
        run=run,
        ordered=not any(task.async_execution for crew in crews for task in crew.tasks),
        parts=[part for crew in declared for part in obstacles.members(crew)],
    )


def _of_runner(target: Target, source: Ref, builder: Builder, mover: Mover, arguments: list[Inputs]) -> Plan:
    return Plan(
        files={"graph.py": runner_text(target.spec, source, builder)},
        inputs=arguments,
        run=lambda given: _values(builder.build(given)),
        notes=[f"The graph also does all else that {target.spec} does. Mark its writes with @effect."],
        answers=samples.sample_answers(mover),
        must_ask=True,
    )


def _values(result: Any) -> tuple[Any, Any]:
    """What the graph calls `output` and `structured`."""
    if not (hasattr(result, "raw") and hasattr(result, "pydantic")):
        return result, None
    return result.raw, getattr(result, "json_dict", None) if result.pydantic is None else result.pydantic


def _first(target: Target, builder: Builder, arguments: Inputs) -> Any:
    try:
        return builder.build(arguments)
    except (Exception, SystemExit) as error:  # noqa: BLE001 - the code is the user's
        advice = " If it needs other inputs, give them with --inputs." if builder.parameters else ""
        raise Failed(f"{place_of(error)}{target.spec} cannot be built: {describe(error)}.{advice}") from None


def _others(builder: Builder, arguments: list[Inputs]) -> Iterator[Any]:
    for each in arguments:
        with suppress(Exception):  # a function may well refuse empty or odd arguments
            yield builder.build(each)
