"""Agents, tasks and crews. They are data: a run never changes them, so threads can share them."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from enum import StrEnum
from functools import wraps
from typing import Any, TypeVar, cast

from langchain_core.tools import BaseTool
from pydantic import BaseModel

from ..wording import WORDING
from .models import LLM, Messages
from .results import AgentOutput, CrewOutput

Method = TypeVar("Method", bound=Callable[..., Any])
Part = TypeVar("Part", "Agent", "Task", "Crew")
Guardrail = Callable[[Any], tuple[bool, Any]]


class Process(StrEnum):
    sequential = "sequential"
    hierarchical = "hierarchical"


@dataclass(kw_only=True, eq=False)
class Agent:
    role: str
    goal: str
    backstory: str
    llm: LLM | str | None = None
    tools: Sequence[BaseTool] | None = None
    max_iter: int = WORDING.max_iter
    max_retry_limit: int = 2
    allow_delegation: bool = False
    cache: bool = True
    step_callback: Callable[[Any], Any] | None = None

    def kickoff(self, messages: Messages, response_format: type[BaseModel] | None = None) -> AgentOutput:
        """Answer one message or a conversation, outside any crew."""
        from .run import answer_alone

        return answer_alone(self, messages, response_format)

    async def kickoff_async(
        self, messages: Messages, response_format: type[BaseModel] | None = None
    ) -> AgentOutput:
        return await asyncio.to_thread(self.kickoff, messages, response_format)


@dataclass(kw_only=True, eq=False)
class Task:
    """`context` names the tasks whose answers this one is given. Left out, it is given all earlier ones."""

    description: str
    expected_output: str
    name: str | None = None
    agent: Agent | None = None
    context: Sequence[Task] | bool | None = True
    tools: Sequence[BaseTool] | None = None
    async_execution: bool = False
    markdown: bool = False
    output_pydantic: type[BaseModel] | None = None
    output_json: type[BaseModel] | None = None
    output_file: str | None = None
    create_directory: bool = True
    guardrail: Guardrail | None = None
    guardrails: Sequence[Guardrail] | None = None
    guardrail_max_retries: int = 3
    callback: Callable[[Any], Any] | None = None


@dataclass(kw_only=True, eq=False)
class Crew:
    tasks: Sequence[Task]
    agents: Sequence[Agent] = ()
    name: str | None = None
    process: Process | str = Process.sequential
    manager_llm: LLM | str | None = None
    manager_agent: Agent | None = None
    cache: bool = WORDING.caches_tools
    step_callback: Callable[[Any], Any] | None = None
    task_callback: Callable[[Any], Any] | None = None
    before_kickoff_callbacks: Sequence[Callable[[Any], Any]] = ()
    after_kickoff_callbacks: Sequence[Callable[[Any], Any]] = ()

    def kickoff(self, inputs: Mapping[str, Any] | None = None) -> CrewOutput:
        """Run the tasks as a subgraph, for a crew whose shape is known only now."""
        from .run import Run

        return Run(self, inputs).as_subgraph()

    async def kickoff_async(self, inputs: Mapping[str, Any] | None = None) -> CrewOutput:
        return await asyncio.to_thread(self.kickoff, inputs)

    akickoff = kickoff_async

    def kickoff_for_each(self, inputs: Sequence[Mapping[str, Any]]) -> list[CrewOutput]:
        return [self.kickoff(each) for each in inputs]

    def copy(self) -> Crew:
        return self


def configured(kind: type[Part], *configs: Mapping[str, Any], **options: Any) -> Part:
    """An agent, task or crew from settings that are read while the program runs, such as a YAML file's."""
    settings = {
        name: value for each in (*configs, options) for name, value in each.items() if value is not None
    }
    known: set[str] = {field.name for field in fields(kind)}
    if unknown := [name for name in settings if name not in (*known, "verbose") and settings[name]]:
        raise ValueError(f"{kind.__name__} has no {', '.join(unknown)}.")
    return kind(**{name: settings[name] for name in known & settings.keys()})


def once(method: Method) -> Method:
    """Make a method give the same object each time, so that tasks can name an agent or another task."""

    @wraps(method)
    def remembered(self: Any, *arguments: Any) -> Any:
        made = vars(self).setdefault("_made", {})
        if (key := (method, *arguments)) not in made:
            made[key] = method(self, *arguments)
        return made[key]

    return cast(Method, remembered)


def staff(tasks: Sequence[Task], agents: Sequence[Agent]) -> list[Agent]:
    """One agent for each role, in the order in which the tasks use them, and then the rest."""
    by_role: dict[str, Agent] = {}
    for agent in (*(task.agent for task in tasks if task.agent), *agents):
        by_role.setdefault(agent.role, agent)
    return list(by_role.values())
