"""From a Flow class to the files of its graph, and the way to verify them."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path as Folder

from turnout._convert import crews, route
from turnout._convert.flows.classes import FlowClass
from turnout._convert.flows.hazards import hazards
from turnout._convert.flows.paths import Path, paths
from turnout._convert.flows.playing import Player, reads_terminal
from turnout._convert.flows.samples import sample_answers, sample_inputs
from turnout._convert.flows.wiring import Wiring
from turnout._convert.flows.writing import NAMES, GraphWriter
from turnout._convert.moving import Ref
from turnout._convert.plan import Plan
from turnout._convert.refusals import Failed, Refused
from turnout._convert.target import Target, describe, place_of
from turnout._convert.template import stepping

_MOST_PATHS = 2000
_SUBSTITUTES = {name: Ref.to(".stepping", name) for name in ("Flow", "FlowState")}


def plan(target: Target, out: Folder, without: Collection[str]) -> Plan:
    """Raises `Refused`, with every reason that can be found."""
    mover = crews.mover(out, without, reserved={"stepping", "steps"}, taken=NAMES, substitutes=_SUBSTITUTES)
    flow = FlowClass(target.value, mover)
    wiring = Wiring(flow.steps)
    ways = list(islice(paths(wiring), _MOST_PATHS))
    if refusals := [*flow.refusals(), *hazards(wiring, ways, flow.methods)]:
        raise Refused(*refusals)
    _require_built(target)
    rivals = _rivals(wiring, ways)
    rounds = getattr(target.value, "model_fields", {})["max_method_calls"].default
    writer, player = GraphWriter(wiring, ways, rivals, rounds), Player(flow, rivals)
    graph = writer.text(target.spec, *flow.move(), persists=flow.persists)
    runtime = Folder(stepping.__file__).read_text("utf-8")
    inputs = sample_inputs(flow, target.inputs)
    return Plan(
        files={"graph.py": graph, "stepping.py": runtime, **mover.files()},
        inputs=inputs,
        run=player.run,
        notes=[*_notes(flow, ways, rivals), *mover.notes],
        guard=player.guard,
        answers=sample_answers(flow),
        unchecked=player.unchecked,
        route=_route(flow, {name: value for name, value in inputs[0].items() if name != "id"}),
        parts=crews.named_parts(mover),
    )


def _require_built(target: Target) -> None:
    try:
        target.value()
    except Exception as error:  # noqa: BLE001 - the code is the user's
        raise Failed(f"{place_of(error)}{target.spec} cannot be built: {describe(error)}.") from None


def _route(flow: FlowClass, sample: Mapping[str, object]) -> list[str]:
    """What `@persist` kept in CrewAI's database is kept in the host's context."""
    if not flow.persists:
        return route.default_options(sample)
    given = ['**turn.context.get("flow", {})', '"id": turn.key.session_id', *route.entries(sample)]
    kept = '{**turn.context, "flow": values["saved"]}'
    return [
        route.to_input(given),
        f'to_outcome=lambda values, turn: {{"message": values["output"], "context": {kept}}}',
    ]


def _rivals(wiring: Wiring, ways: Sequence[Path]) -> list[str]:
    """The steps that end the Flow in parallel, if it matters which of them is last."""
    found = [
        end
        for way in ways
        for end in way.ends
        if end in wiring.steps and any(way.in_parallel(end, other) for other in way.ends)
    ]
    rivals = list(dict.fromkeys(found))
    return rivals if any(wiring.steps[name].returns_value for name in rivals) else []


def _notes(flow: FlowClass, ways: Sequence[Path], rivals: Sequence[str]) -> Iterator[str]:
    if flow.persists:
        yield (
            "@persist is gone, because the host keeps the state: the route saves it in the context, "
            "and gives it back as inputs. Have the legacy Flow do the same, so that both see one record."
        )
    if rivals:
        yield (
            f"{', '.join(rivals)} end the Flow in parallel, and it returns the value of the slowest. "
            "The graph always returns that of the last one in this list."
        )
    reached = {node for way in ways for node in way.done}
    if len(ways) == _MOST_PATHS:
        yield f"Only {_MOST_PATHS} ways through the routers were searched for steps that race."
    elif unreached := [step.name for step in flow.steps if step.name not in reached]:
        yield f"Nothing leads to {', '.join(unreached)}, so the graph has no node for it."
    for method in filter(reads_terminal, flow.methods.values()):
        yield f"{method.name} calls input(). In a server, reply with the question and make the wait a state."
