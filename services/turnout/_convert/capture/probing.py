"""Playing a small crew, and turning the markers in its requests into placeholders."""

from __future__ import annotations

from collections.abc import Callable
from importlib.metadata import version
from typing import Any

from turnout._convert.refusals import Failed
from turnout._convert.stage.scenarios import Scenario
from turnout._convert.stage.stage import Stage
from turnout._convert.stage.transcript import Transcript
from turnout._convert.stage.wire import Answer, Asked

MODEL = "gpt-4o"


def marker(name: str) -> str:
    return f"zz{name.replace('_', '')}zz"


def template(text: str, *names: str, **values: str) -> str:
    """With `{name}` in place of each name's marker, and of each value."""
    for name, value in {**values, **{name: marker(name) for name in names}}.items():
        if value not in text:
            raise unlike(f"a prompt lacks its {name}")
        text = text.replace(value, f"{{{name}}}")
    return text


def filling(pattern: str, name: str, text: str) -> str:
    """What stands for `{name}` in a text that was made from this pattern."""
    before, _, after = pattern.partition(f"{{{name}}}")
    return text.removeprefix(before).removesuffix(after)


def unlike(problem: str) -> Failed:
    return Failed(
        f"The prompts of crewai {version('crewai')} cannot be captured: {problem}. "
        "Convert with a version that the manual lists."
    )


class Probe:
    def __init__(self, stage: Stage, llm: Callable[[], Any] = lambda: MODEL) -> None:
        self._stage, self.llm = stage, llm
        self.last = Transcript()

    def agent(self, **options: Any) -> Any:
        from crewai import Agent

        return Agent(
            llm=self.llm(), **{name: marker(name) for name in ("role", "goal", "backstory")} | options
        )

    def task(self, agent: Any, **options: Any) -> Any:
        from crewai import Task

        options = {name: marker(name) for name in ("description", "expected_output")} | options
        return Task(agent=agent, **options)

    def crew(self, tasks: list[Any], *answers: Answer | str, **options: Any) -> list[Asked]:
        from crewai import Crew

        crew = Crew(tasks=tasks, **{"agents": [tasks[0].agent], **options})
        return self.play(crew.kickoff, *answers)

    def play(self, run: Callable[[], Any], *answers: Answer | str, tools_fail: bool = False) -> list[Asked]:
        """The requests of a run in which the model gives these answers, and then the last one again."""
        waiting = [Answer(each) if isinstance(each, str) else each for each in answers or ["done"]]
        scenario = Scenario("capture", tools_fail=tools_fail, guardrails="real")

        def model(asked: Asked) -> Answer:
            answer = waiting.pop(0) if waiting[1:] else waiting[0]
            return answer if asked.tools or not answer.calls else Answer("done")

        self.last = played = self._stage.play(lambda: {"output": run()}, scenario, model)
        if played.error:
            raise unlike(f"a small crew {played.ending}")
        return played.requests
