"""How CrewAI presents each of the user's models, tools and output models."""

from __future__ import annotations

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from turnout._convert import frozen
from turnout._convert.capture.probing import Probe, filling, marker
from turnout._convert.capture.wording import Fields, Small, calling, small_tool
from turnout._convert.stage.schemas import fitting
from turnout._convert.stage.wire import Answer, Asked

_CONVERSATION = ("model", "messages", "system", "stream", "stream_options")
_SCHEMA_FIELDS = ("response_format", "output_format", "output_config", "tool_choice")


def model_spec(probe: Probe) -> Fields:
    from crewai.utilities.i18n import I18N

    stop = I18N().slice("observation")
    agent = probe.agent()
    tasks = [probe.task(agent), probe.task(agent, output_pydantic=Small)]
    tasks.append(probe.task(probe.agent(tools=[small_tool()], max_iter=1)))
    answers = (f"a{stop}{marker('cut')}", '{"text": "a"}', calling())
    bare, structured, with_tools, last = probe.crew(tasks, *answers, agents=[agent, tasks[-1].agent])
    added = _added(bare, structured)
    return {
        "provider": bare.provider,
        "schema_field": next((name for name in _SCHEMA_FIELDS if name in added), "prompt"),
        "stop": None if marker("cut") in structured.text else stop,
        "defaults": _settings(bare),
        "tool_defaults": {name: value for name, value in _added(bare, with_tools).items() if name != "tools"},
        "marks_cache": "cache_control" in json.dumps(bare.body),
        "lists_used_tools": bool(last.offers),
        "rejects_empty": _rejects_empty(probe),
    }


def _rejects_empty(probe: Probe) -> bool:
    """Whether `LLM.call` raises for an empty answer."""
    answers: list[str] = []

    def call() -> None:
        with suppress(ValueError):
            answers.append(probe.agent().llm.call("a"))

    probe.play(call, "")
    return not answers


def tool_specs(probe: Probe, tools: Sequence[Any]) -> list[Fields]:
    """For each tool: its offer to this probe's provider, and the answer to arguments that do not fit."""
    from crewai.utilities.string_utils import sanitize_tool_name

    tools = [tool.model_copy(update={"result_as_answer": False}) for tool in tools]
    misfits = [_misfit(tool.args_schema) for tool in tools]
    calls = [(sanitize_tool_name(tool.name), bad) for tool, (bad, _) in zip(tools, misfits, strict=True)]
    first, second = probe.crew([probe.task(probe.agent(tools=tools))], Answer(calls=tuple(calls)), "done")
    results = second.texts("tool")
    return [
        {
            "name": offer["name"],
            "offer": {first.provider: _lasting(offer, tool)},
            "title": error.title if error else "",
            "invalid": result.replace(str(error), "{error}") if error else "{error}",
        }
        for tool, offer, result, (_, error) in zip(tools, first.offers, results, misfits, strict=True)
    ]


def _lasting(offer: Fields, tool: Any) -> Fields:
    """Without a description that may change. The runtime then reads the tool's own."""
    return (
        offer | {"description": ""} if frozen.has_computed_description(tool, offer["description"]) else offer
    )


def output_spec(probe: Probe, schema: Any, request: str) -> Fields:
    """`request` is the wording round a task. The result's own `request` is for this probe's model alone."""

    def spoil(_):  # type: ignore[no-untyped-def]  # CrewAI cannot read a postponed annotation
        return True, "no JSON"

    # The same schema with no validator, which might reject what the scripted model makes up.
    lenient = _lenient(schema)
    agent = probe.agent()
    tasks = [probe.task(agent), probe.task(agent, output_pydantic=lenient, context=[], guardrail=spoil)]
    answer = json.dumps(fitting(schema.model_json_schema(), "a"))
    bare, structured, repair, *_ = probe.crew(tasks, answer)
    prompt = filling(request, "task", structured.texts("user")[0])
    return {
        "instructions": prompt.removeprefix(tasks[0].prompt()),
        "request": _added(bare, structured),
        "repair": repair.texts("system")[0],
    }


def _lenient(schema: Any) -> Any:
    def accept(cls: Any, *_: Any, **__: Any) -> Any:
        return cls.model_construct()

    members = dict.fromkeys(("model_validate", "model_validate_json"), classmethod(accept))
    return type(
        schema.__name__, (schema,), {"__doc__": schema.__doc__, "__module__": schema.__module__, **members}
    )


def _settings(asked: Asked) -> Fields:
    beta = asked.headers.get("anthropic-beta")
    settings = {name: value for name, value in asked.body.items() if name not in _CONVERSATION}
    return settings | ({"extra_headers": {"anthropic-beta": beta}} if beta else {})


def _added(bare: Asked, asked: Asked) -> Fields:
    return {name: value for name, value in _settings(asked).items() if _settings(bare).get(name) != value}


def _misfit(schema: Any) -> tuple[Fields, ValidationError | None]:
    """Arguments that a tool rejects, if there are any."""
    wrong: tuple[object, ...] = ([[]], "a")
    for arguments in ({}, *(dict.fromkeys(schema.model_fields, value) for value in wrong)):
        try:
            schema.model_validate(arguments)
        except ValidationError as error:
            return arguments, error
    return {}, None
