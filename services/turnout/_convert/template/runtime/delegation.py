"""The tools with which one agent hands work or a question to another."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from langchain_core.tools import BaseTool, StructuredTool
from pydantic import create_model

from ..wording import WORDING
from .definitions import Agent
from .loop import work
from .models import LLM
from .specs import Delegation, fill
from .toolbox import Cache


def manager(llm: LLM | str | None) -> Agent:
    role, goal, backstory = (_wording().manager[part] for part in ("role", "goal", "backstory"))
    return Agent(role=role, goal=goal, backstory=backstory, llm=llm)


def delegation_tools(coworkers: Sequence[Agent], cache: Cache | None) -> list[BaseTool]:
    def hand_over(**arguments: str) -> str:
        description, context, name = arguments.values()
        name = _plain(name[1:-1].split(",")[0] if name.startswith("[") and name.endswith("]") else name)
        agent = next((agent for agent in coworkers if _plain(agent.role) == name), None)
        if agent is None:
            listed = "\n".join(f"- {_plain(agent.role)}" for agent in coworkers)
            return fill(_wording().unknown_coworker, {"coworkers": listed, "name": name})
        task = {"description": description, "expected_output": _wording().expected_output}
        prompt = with_context(fill(WORDING.task, task), context)
        return str(work(agent, prompt, agent.tools or (), cache=cache if agent.cache else None))

    roles = {"coworkers": ", ".join(agent.role for agent in coworkers)}
    tools: list[BaseTool] = []
    for name, (description, arguments) in _wording().tools.items():
        fields: dict[str, Any] = dict.fromkeys(arguments, (str, ...))
        schema = create_model("Arguments", **fields)
        tools.append(
            StructuredTool(
                name=name, description=fill(description, roles), args_schema=schema, func=hand_over
            )
        )
    return tools


def with_context(prompt: str, context: str) -> str:
    return fill(WORDING.with_context, {"task": prompt, "context": context}) if context else prompt


def _wording() -> Delegation:
    if WORDING.delegation is None:
        raise LookupError("wording.py has nothing on delegation. Convert again with an agent that delegates.")
    return WORDING.delegation


def _plain(role: str) -> str:
    return " ".join(role.split()).replace('"', "").casefold()
