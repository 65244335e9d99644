"""The text that CrewAI puts round the user's own, and how its loop behaves."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from typing import Any
from unittest import mock

from pydantic import BaseModel

from turnout._convert.capture.probing import Probe, filling, marker, template, unlike
from turnout._convert.stage.stand_ins import TOOL_ERROR
from turnout._convert.stage.wire import Answer

Fields = dict[str, Any]
_MOST_REPEATS = 8
_NOT_JSON = '{"cut": '


class Small(BaseModel):
    text: str


def small_tool() -> Any:
    from crewai.tools import tool

    def body(text: str) -> str:
        """A stand-in runs in its place."""
        return text

    return tool(marker("tool"))(body)


def calling(name: str = marker("tool"), arguments: Any = None) -> Answer:
    return Answer(calls=((name, {"text": "a"} if arguments is None else arguments),))


def wording(probe: Probe) -> Fields:
    """The fields of the runtime's `Wording`."""
    fields = _prompts(probe)
    fields |= _tool_messages(probe) | _limits(probe) | _endings(probe) | _habits(probe)
    return fields | {"alone": _alone(probe)}


def _prompts(probe: Probe) -> Fields:
    from crewai.agents.constants import FINAL_ANSWER_ACTION

    def reject_first(output):  # type: ignore[no-untyped-def]  # CrewAI cannot read a postponed annotation
        return (False, marker("error")) if output.raw == marker("answer") else (True, output.raw)

    agent = probe.agent()
    tasks = [probe.task(agent), probe.task(agent, markdown=True), probe.task(agent, guardrail=reject_first)]
    prompt, answers = tasks[0].prompt(), [marker(name) for name in ("one", "two", "answer", "last")]
    first, second, third, again = probe.crew(tasks, *answers)
    request = template(first.texts("user")[0], task=prompt)
    with_one = filling(request, "task", second.texts("user")[0]).replace(tasks[1].prompt(), prompt)
    with_context = template(with_one, task=prompt, context=marker("one"))

    def context_of(text: str) -> str:
        return filling(with_context.replace("{task}", prompt), "context", filling(request, "task", text))

    return {
        "system": template(first.texts("system")[0], "role", "goal", "backstory"),
        "request": request,
        "task": template(prompt, "description", "expected_output"),
        "markdown": tasks[1].prompt().removeprefix(prompt),
        "with_context": with_context,
        "context_divider": context_of(third.texts("user")[0])
        .removeprefix(answers[0])
        .removesuffix(answers[1]),
        "rejected": template(context_of(again.texts("user")[0]), "error", "answer"),
        "answer_marker": FINAL_ANSWER_ACTION,
    }


def _tool_messages(probe: Probe) -> Fields:
    from crewai import Crew

    task = probe.task(probe.agent(tools=[small_tool()], max_iter=3))
    calls = (calling(), calling(marker("unknown")), calling(arguments=_NOT_JSON))
    requests = probe.play(Crew(agents=[task.agent], tasks=[task]).kickoff, *calls, "done", tools_fail=True)
    if not requests[0].tools:
        raise unlike("it describes tools in the prompt, and does not offer them to the model")
    failed, unknown, bad_json = requests[-1].texts("tool")
    try:
        json.loads(_NOT_JSON)
    except ValueError as error:
        bad_json = template(bad_json, error=str(error))
    last_call = requests[-1].messages[-1]
    return {
        "request_with_tools": template(requests[0].texts("user")[0], task=task.prompt()),
        "tool_failed": template(failed, error=TOOL_ERROR),
        "unknown_tool": unknown.replace(marker("unknown"), "{tool}"),
        "bad_json": bad_json.replace(marker("tool"), "{tool}"),
        "after_tools": "".join(requests[1].texts("user")[1:]),
        "last_call": last_call["content"],
        "last_call_role": last_call["role"],
    }


def _limits(probe: Probe) -> Fields:
    task = probe.task(probe.agent(tools=[small_tool()], max_iter=_MOST_REPEATS))
    requests = probe.crew([task], calling())
    results = requests[-1].texts("tool")
    warning = next((each.removeprefix(results[0]) for each in results if each != results[0]), "")
    return {
        "repeat_warning": warning.replace(marker("tool"), "{tool}"),
        "repeat_limit": len(results) if len(results) < _MOST_REPEATS else None,
    }


def _endings(probe: Probe) -> Fields:
    """What happens round a tool whose result is the task's answer."""

    def goes_on(*calls: Answer) -> bool:
        last = small_tool().model_copy(update={"name": "last", "result_as_answer": True})
        task = probe.task(probe.agent(tools=[small_tool(), last]))
        return len(probe.crew([task], Answer(calls=tuple(each.calls[0] for each in calls)), "done")) > 1

    return {
        "failed_tool_ends_task": not goes_on(calling("last", {})),
        "ending_tool_drops_calls": goes_on(calling(), calling("last")),
    }


def _habits(probe: Probe) -> Fields:
    from crewai import Agent, Crew

    agent = probe.agent()
    tasks = [probe.task(agent), probe.task(agent, async_execution=True), probe.task(agent)]
    after_async = probe.crew(tasks, marker("one"), "two")[-1]
    structured = probe.task(probe.agent(tools=[small_tool()]), output_pydantic=Small)
    probe.crew([probe.task(probe.agent(step_callback=print))])
    reports_steps = "callback" in probe.last.events
    turns = [{"role": role, "content": role} for role in ("user", "assistant", "user")]
    with mock.patch.dict(os.environ, dict.fromkeys(("MODEL", "MODEL_NAME", "OPENAI_MODEL_NAME"), "")):
        default: Any = Agent(role="a", goal="b", backstory="c").llm
    return {
        "default_model": default.model,
        "max_iter": Agent.model_fields["max_iter"].default,
        "caches_tools": Crew.model_fields["cache"].default,
        "schema_beside_tools": "response_format" in probe.crew([structured], '{"text": "a"}')[0].body,
        "async_resets_context": marker("one") not in after_async.text,
        "reports_steps_without_tools": reports_steps,
        "keeps_history": bool(probe.play(lambda: probe.agent().kickoff(turns))[0].texts("assistant")),
    }


def _alone(probe: Probe) -> Fields:
    def until_it_gives_up() -> None:
        with suppress(ValueError):
            probe.agent().kickoff("a")

    requests = probe.play(lambda: probe.agent(tools=[small_tool()], max_iter=2).kickoff("a"), calling())
    return {
        "empty_retries": len(probe.play(until_it_gives_up, "")) - 1,
        "after_tools": "".join(requests[1].texts("user")[1:]),
        "last_calls": sum(not each.tools for each in requests),
    }


def trained(probe: Probe, roles: Iterable[str], request: str) -> dict[str, str]:
    """What `crewai train` has left for each role: CrewAI adds it to every task of that agent."""
    found = {}
    for role in sorted(roles):
        task = probe.task(probe.agent(role=role))
        prompt = filling(request, "task", probe.crew([task])[0].texts("user")[0])
        found[role] = prompt.removeprefix(task.prompt())
    return {role: advice for role, advice in found.items() if advice}


def delegation(probe: Probe, fields: Fields) -> tuple[Fields, list[Any]]:
    """The fields of the runtime's `Delegation`, and CrewAI's tools for it."""
    from crewai import Crew, Process

    coworker = probe.agent()
    tools = coworker.get_delegation_tools([coworker])
    crew = Crew(
        agents=[coworker], tasks=[probe.task(None)], process=Process.hierarchical, manager_llm=probe.llm()
    )
    offers = probe.crew([probe.task(probe.agent(tools=tools))])[0].offers
    arguments = {each["name"]: list(each["parameters"]["properties"]) for each in offers}
    name, (work, context, who) = next(iter(arguments.items()))
    calls = [
        calling(name, {work: marker("description"), context: "", who: marker(each)})
        for each in ("role", "name")
    ]
    _, delegated, _, last = probe.play(crew.kickoff, calls[0], "done", calls[1], "done")
    prompt = filling(fields["request"], "task", delegated.texts("user")[0])
    unknown = template(last.texts("tool")[-1], coworkers=f"- {marker('role')}")
    return {
        "tools": {
            each["name"]: (template(each["description"], coworkers=marker("role")), arguments[each["name"]])
            for each in offers
        },
        "expected_output": filling(
            fields["task"].replace("{description}", marker("description")), "expected_output", prompt
        ),
        "unknown_coworker": unknown.replace(marker("name"), "{name}"),
        "manager": {part: getattr(crew.manager_agent, part) for part in ("role", "goal", "backstory")},
    }, tools
