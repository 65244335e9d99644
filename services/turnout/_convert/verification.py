"""Plays the original and its graph through the same scenarios, and compares all that they do."""

from __future__ import annotations

import copy
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from turnout._convert.plan import Plan
from turnout._convert.stage import scenarios
from turnout._convert.stage.scenarios import Scenario
from turnout._convert.stage.stage import Stage
from turnout._convert.stage.transcript import Transcript, difference

Inputs = dict[str, Any]
Played = tuple[Scenario, Inputs, Transcript]


@dataclass
class Verified:
    """`runs` were identical. In `finished` of them both sides reached their end, and did not fail alike."""

    runs: int = 0
    finished: int = 0
    requests: int = 0
    scenarios: list[str] = field(default_factory=list)
    difference: list[str] = field(default_factory=list)


class Verifier:
    def __init__(self, stage: Stage, plan: Plan) -> None:
        self._stage, self._plan = stage, plan
        self._played: list[Played] = []
        self._to_play = self._easy()

    def rehearse(self) -> None:
        """Play the original on every input, which shows the stage the tools and models that it uses."""
        self._played += self._to_play

    @property
    def ordinary(self) -> Transcript:
        return self._played[0][2]

    @property
    def original_ends(self) -> bool:
        """If the original fails on every input, there is nothing to compare a graph with."""
        ended = [played for *_, played in self._played if played.error is None]
        return any(played.requests or not self._plan.must_ask for played in ended)

    def unfinished(self) -> list[str]:
        """A note for each way in which the original failed on answers that should have let it end."""
        failed = {played.ending: inputs for _, inputs, played in reversed(self._played) if played.error}
        return [
            f"Compared only until it failed: on the inputs {_shown(inputs)}, the original {ending}."
            for ending, inputs in reversed(failed.items())
        ]

    def compare(self, graph: Any) -> Verified:
        """Stops at the first difference."""

        def invoke(inputs: Inputs) -> tuple[Any, Any]:
            values = graph.invoke({"inputs": inputs})
            return values["output"], values["structured"]

        verified = Verified()
        for scenario, inputs, crew in self._runs():
            if lines := difference(crew, self._play(invoke, scenario, inputs), ordered=self._plan.ordered):
                verified.difference = [f"With {scenario.name}, on the inputs {_shown(inputs)}:", *lines]
                break
            verified.runs += 1
            verified.finished += crew.error is None
            verified.requests += len(crew.requests)
            verified.scenarios += [] if scenario.name in verified.scenarios else [scenario.name]
        return verified

    def _easy(self) -> Iterator[Played]:
        plan = self._plan
        runs = [(scenarios.PLAIN, each) for each in plan.inputs]
        runs += [
            (Scenario(f"the answer {json.dumps(text)}", says=text), plan.inputs[0]) for text in plan.answers
        ]
        is_structured = False
        for run in runs:
            played = self._play(plan.run, *run)
            is_structured |= _is_structured(played)
            yield *run, played
        if is_structured:
            run = scenarios.OTHER_WAY, plan.inputs[0]
            yield *run, self._play(plan.run, *run)

    def _runs(self) -> Iterator[Played]:
        yield from self._played
        for played in self._to_play:
            self._played.append(played)
            yield played
        for run in self._harder():
            yield *run, self._play(self._plan.run, *run)

    def _harder(self) -> Iterator[tuple[Scenario, Inputs]]:
        """Each scenario once, on the first inputs that give it something to work on. Each tool is called."""
        called, done = set[str](), set[Scenario]()
        for scenario, inputs, played in self._played:
            tools = {name for each in played.requests for name in each.tools}
            if tools - called:
                called |= tools
                yield scenario.but(scenarios.TOOL_CALLS), inputs
            fitting = [scenarios.ANOTHER_DAY]
            if played.requests:
                fitting += [scenarios.EMPTY, scenarios.marked()]
            fitting += scenarios.WITH_TOOLS if tools else ()
            fitting += [scenarios.BROKEN] if _is_structured(played) else ()
            fitting += [scenarios.DELEGATION] if any(map(scenarios.can_delegate, played.requests)) else ()
            fitting += scenarios.WITH_GUARDRAILS if "guardrail" in played.events else ()
            yield from ((scenario.but(each), inputs) for each in fitting if each not in done)
            done.update(fitting)

    def _play(self, side: Callable[[Inputs], Any], scenario: Scenario, inputs: Inputs) -> Transcript:
        def result() -> dict[str, Any]:
            output, structured = side(copy.deepcopy(inputs))
            return {"output": output, "structured": structured}

        with self._plan.guard():
            return self._stage.play(result, scenario)


def _shown(inputs: Inputs) -> str:
    return json.dumps(inputs, ensure_ascii=False, default=str)[:300]


def _is_structured(played: Transcript) -> bool:
    return any(each.schema for each in played.requests)
