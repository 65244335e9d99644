"""Obstacles that only the live objects show: an option from a dictionary, a model, a global hook."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import partial
from typing import Any

from turnout._convert import frozen
from turnout._convert.crews import options
from turnout._convert.moving.modules import is_users
from turnout._convert.moving.sources import is_bridged, is_crewai_tool
from turnout._convert.refusals import Refusal, Refused

Place = tuple[str | None, int | None]
_CLIENTS = ("OpenAICompletion", "OpenAICompatibleCompletion", "AnthropicCompletion")
_OTHER_PROVIDER = 'Only Anthropic and OpenAI\'s protocol are converted. Try LLM("openai/NAME", base_url=...).'
_HOOKS = ("before_llm_call", "after_llm_call", "before_tool_call", "after_tool_call")


def require_none(parts: Iterable[Any], places: Mapping[Any, Place], without: Collection[str]) -> None:
    """`places` says where each agent, task and crew was made, by its `id`."""
    found = [*_hooks(without)]
    for part in {id(part): part for part in parts}.values():
        found += [*frozen.refusals(part), *_own_run(part)]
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
        value = vars(part).get(name)  # reading a deprecated field as an attribute warns
        if value and not (options.is_kept(kind, name, value) or options.is_left_out(name, without)):
            yield name, options.advice(kind, name)
    llm = getattr(part, "llm", None) or getattr(part, "manager_llm", None)
    if hasattr(llm, "model") and not is_supported(llm):
        yield getattr(llm, "model", ""), _OTHER_PROVIDER


def _own_run(part: Any) -> Iterator[Refusal]:
    if is_crewai_tool(kind := type(part)) and not is_bridged(kind):
        file, line = place_of_function(kind.run)
        if file and is_users(file):
            advice = "LangChain calls a tool's `run` with other arguments. Move this code into `_run`."
            yield Refusal(f"{kind.__name__}.run", file, line, advice)


def _hooks(without: Collection[str]) -> Iterator[Refusal]:
    advice = "Do it in a tool, a guardrail or runtime/loop.py. `--without hooks` converts the rest."
    for point, registered, clear in _hook_points():
        if "hooks" in without:
            clear()
        yield from (Refusal(f"a hook at {point}", *place_of_function(hook), advice) for hook in registered())


def _hook_points() -> Iterator[tuple[str, Callable[[], Any], Callable[[], Any]]]:
    """Each point, with the functions that list and clear its hooks."""
    from crewai import hooks

    for name in _HOOKS:
        yield name, getattr(hooks, f"get_{name}_hooks"), getattr(hooks, f"clear_{name}_hooks")
    for point in getattr(hooks, "InterceptionPoint", ()):  # CrewAI 1.14 has only those round calls
        if not point.value.endswith("_call"):
            yield point.value, partial(hooks.get_hooks, point), partial(hooks.clear_hooks, point)


def place_of_function(function: Any) -> Place:
    code = getattr(inspect.unwrap(function), "__code__", None)
    return (code.co_filename, code.co_firstlineno) if code else (None, None)
