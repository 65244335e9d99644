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
from turnout._convert.stage.schemas import schema_in
from turnout._convert.stage.stage import Stage
from turnout._convert.stage.transcript import Transcript, difference

Inputs = dict[str, Any]


@dataclass
class Verified:
    """`runs` were identical. In `finished` of them both sides reached their end, and did not fail alike."""

    runs: int = 0
    finished: int = 0
    requests: int = 0
    scenarios: list[str] = field(default_factory=list)
    difference: list[str] = field(default_factory=list)


class Verifier:
    """Making one plays the original on every input, which also shows the stage what it uses."""

    def __init__(self, stage: Stage, plan: Plan) -> None:
        self._stage, self._plan = stage, plan
        runs = [(scenarios.PLAIN, each) for each in plan.inputs]
        for text in plan.answers:
            runs.append((Scenario(f"the answer {json.dumps(text)}", says=text), plan.inputs[0]))
        self._played = [(*run, self._play(plan.run, *run)) for run in runs]
        if any(schema_in(each.text) for *_, played in self._played for each in played.requests):
            run = scenarios.OTHER_WAY, plan.inputs[0]
            self._played.append((*run, self._play(plan.run, *run)))

    @property
    def ordinary(self) -> Transcript:
        return self._played[0][2]

    def compare(self, graph: Any, marked_answer: str | None) -> Verified:
        """Stops at the first difference."""

        def invoke(inputs: Inputs) -> tuple[Any, Any]:
            values = graph.invoke({"inputs": inputs})
            return values["output"], values["structured"]

        verified = Verified()
        for scenario, inputs, crew in self._runs(marked_answer):
            if lines := difference(crew, self._play(invoke, scenario, inputs), ordered=self._plan.ordered):
                given = json.dumps(inputs, ensure_ascii=False, default=str)[:300]
                verified.difference = [f"With {scenario.name}, on the inputs {given}:", *lines]
                break
            verified.runs += 1
            verified.finished += crew.error is None
            verified.requests += len(crew.requests)
            verified.scenarios += [] if scenario.name in verified.scenarios else [scenario.name]
        return verified

    def _runs(self, marked_answer: str | None) -> Iterator[tuple[Scenario, Inputs, Transcript]]:
        yield from self._played
        for run in self._harder(marked_answer):
            yield *run, self._play(self._plan.run, *run)

    def _harder(self, marked_answer: str | None) -> Iterator[tuple[Scenario, Inputs]]:
        """Each scenario once, on the first inputs that give it something to work on. Each tool is called."""
        called, done = set[str](), set[Scenario]()
        for scenario, inputs, played in self._played:
            tools = {name for each in played.requests for name in each.tools}
            if tools - called:
                called |= tools
                yield scenario.but(scenarios.TOOL_CALLS), inputs
            fitting = [scenarios.ANOTHER_DAY]
            if played.requests and marked_answer:
                fitting += [scenarios.EMPTY, Scenario("marks in the answers", says=marked_answer)]
            fitting += scenarios.WITH_TOOLS if tools else ()
            fitting += [scenarios.BROKEN] if any(schema_in(each.text) for each in played.requests) else ()
            fitting += scenarios.WITH_GUARDRAILS if "guardrail" in played.events else ()
            yield from ((scenario.but(each), inputs) for each in fitting if each not in done)
            done.update(fitting)

    def _play(self, side: Callable[[Inputs], Any], scenario: Scenario, inputs: Inputs) -> Transcript:
        def result() -> dict[str, Any]:
            output, structured = side(copy.deepcopy(inputs))
            return {"output": output, "structured": structured}

        with self._plan.guard():
            return self._stage.play(result, scenario)
