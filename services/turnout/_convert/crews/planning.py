"""From a crew, a `@CrewBase` class or a function to the files of its graph, and the way to verify them."""

from __future__ import annotations

import builtins
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from turnout._convert import inputs, obstacles
from turnout._convert.crews import moving, samples, shape
from turnout._convert.crews.building import Builder
from turnout._convert.crews.parts import named_parts
from turnout._convert.crews.writing import NAMES, graph_text
from turnout._convert.plan import Plan
from turnout._convert.refusals import Failed
from turnout._convert.target import Target, describe, place_of


def plan(target: Target, out: Path, without: Collection[str]) -> Plan:
    """Raises `Refused`, with every reason that can be found."""
    builder = Builder(target)
    mover = moving.mover(out, without, taken=NAMES)
    source = mover.name(target.module, target.name)
    files = mover.files()
    arguments = samples.sample_arguments(target, builder)
    crews = list(_built(target, builder, arguments))
    declared = [target.value] if builder.is_instance else crews
    filled = list(dict.fromkeys(name for crew in crews for name in samples.placeholders(crew)))
    only_built = [each.name for each in builder.parameters if each.name not in filled]
    nodes = shape.nodes(crews, mover, {*NAMES, source.code, *vars(builtins)})
    rest = {name: inputs.sample(name) for name in filled if name not in builder.arguments(arguments[0])}
    found = [rest | each for each in arguments]

    def run(given: dict[str, Any]) -> tuple[Any, Any]:
        result = builder.build(given).kickoff({k: v for k, v in given.items() if k not in only_built})
        return result.raw, result.json_dict if result.pydantic is None else result.pydantic

    def unchecked() -> list[str]:
        advice = "Not verified, because no input led here. Give --inputs that do."
        return [f"{file}:{line}: {advice}" for file, line in builder.lines_not_run()]

    starred = [
        f"Gap: the graph passes nothing to `{each}` of {target.spec}. Name each input as a parameter."
        for each in builder.starred
    ]
    return Plan(
        files={"graph.py": graph_text(target.spec, source, builder, nodes, only_built), **files},
        inputs=samples.distinct([*found, *inputs.variants(found[0])]),
        run=run,
        notes=[*starred, *mover.notes],
        unchecked=unchecked,
        ordered=not any(task.async_execution for crew in crews for task in crew.tasks),
        parts=[*named_parts(mover), *(part for crew in declared for part in obstacles.members(crew))],
    )


def _built(target: Target, builder: Builder, arguments: list[dict[str, Any]]) -> Iterator[Any]:
    """A function may well refuse empty or odd arguments, but not the first."""
    for position, each in enumerate(arguments):
        try:
            yield builder.build(each)
        except Exception as error:  # noqa: BLE001 - the code is the user's
            if position == 0:
                advice = " If it needs other inputs, give them with --inputs." if builder.parameters else ""
                problem = f"{place_of(error)}{target.spec} cannot be built: {describe(error)}.{advice}"
                raise Failed(problem) from None
