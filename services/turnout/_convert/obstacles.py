"""Obstacles that only the live objects show: an option from a dictionary, a model, a global hook."""

from __future__ import annotations

import inspect
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from turnout._convert.crews import options
from turnout._convert.refusals import Refusal, Refused

Place = tuple[str | None, int | None]
_CLIENTS = ("OpenAICompletion", "OpenAICompatibleCompletion", "AnthropicCompletion")
_OTHER_PROVIDER = 'Only Anthropic and OpenAI\'s protocol are converted. Try LLM("openai/NAME", base_url=...).'
_HOOKS = ("before_llm_call", "after_llm_call", "before_tool_call", "after_tool_call")


def require_none(parts: Iterable[Any], places: Mapping[Any, Place], without: Collection[str]) -> None:
    """`places` says where each agent, task and crew was made, by its `id`."""
    found = [*_hooks(without)]
    for part in parts:
        found += (
            Refusal(name, *places.get(part.id, (None, None)), advice) for name, advice in _of(part, without)
        )
    placed = {each.feature for each in found if each.file}
    if found:
        raise Refused(*(each for each in found if each.file or each.feature not in placed))


def is_supported(llm: object) -> bool:
    return type(llm).__name__ in _CLIENTS


def members(runner: Any) -> list[Any]:
    """A crew or an agent, with the agents, tasks, models, tools and output models in it."""
    tasks = getattr(runner, "tasks", [])
    agents = [*getattr(runner, "agents", [runner]), *(task.agent for task in tasks)]
    agents = [agent for agent in (*agents, getattr(runner, "manager_agent", None)) if agent]
    return [
        *(runner, *agents, *tasks, getattr(runner, "manager_llm", None)),
        *(agent.llm for agent in agents),
        *(tool for owner in (*agents, *tasks) for tool in owner.tools or ()),
        *(task.output_pydantic or task.output_json for task in tasks),
    ]


def _of(part: Any, without: Collection[str]) -> Iterator[tuple[str, str]]:
    from crewai import Agent, Crew, Task

    kind = next((each.__name__ for each in (Agent, Task, Crew) if isinstance(part, each)), None)
    if kind is None:
        return
    for name in options.ADVISED:
        value = getattr(part, name, None) if name in type(part).model_fields else None
        if value and not (options.is_kept(kind, name, value) or options.is_left_out(name, without)):
            yield name, options.advice(kind, name)
    llm = getattr(part, "llm", None) or getattr(part, "manager_llm", None)
    if hasattr(llm, "model") and not is_supported(llm):
        yield getattr(llm, "model", ""), _OTHER_PROVIDER


def _hooks(without: Collection[str]) -> Iterator[Refusal]:
    from crewai import hooks

    advice = "Do it in a tool, a guardrail or runtime/loop.py. `--without hooks` converts the rest."
    for point in _HOOKS:
        if "hooks" in without:
            getattr(hooks, f"clear_{point}_hooks")()
        for hook in getattr(hooks, f"get_{point}_hooks")():
            code = getattr(inspect.unwrap(hook), "__code__", None)
            yield Refusal(f"a {point} hook", code and code.co_filename, code and code.co_firstlineno, advice)
