"""Offers an agent's tools to its model, and performs the calls. What goes wrong is told to the model."""

from __future__ import annotations

import asyncio
import inspect
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from unicodedata import normalize

from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.runnables.config import ContextThreadPoolExecutor
from langchain_core.tools import BaseTool, StructuredTool
from langgraph.errors import GraphBubbleUp
from pydantic import BaseModel, ValidationError

from ..wording import TOOLS, WORDING
from .specs import ToolSpec, fill

Cache = dict[tuple[str, str], str]


@dataclass(frozen=True)
class Call:
    """`arguments` is text when the model wrote something that is not JSON."""

    id: str
    name: str
    arguments: dict[str, Any] | str


def calls_in(reply: AIMessage) -> list[Call]:
    calls = [Call(call["id"] or "", call["name"], call["args"]) for call in reply.tool_calls]
    broken = reply.invalid_tool_calls
    return calls + [Call(call["id"] or "", call["name"] or "", call["args"] or "") for call in broken]


class Toolbox:
    """The tools of one agent on one task."""

    def __init__(self, tools: Sequence[BaseTool], cache: Cache | None) -> None:
        self._tools = {_spec(tool).name: tool for tool in tools}
        self._cache = cache
        self._last: tuple[object, ...] = ()
        self._streak = 0
        self.final_answer: str | None = None

    @property
    def going_in_circles(self) -> bool:
        return self._streak == WORDING.repeat_limit

    def offers(self, provider: str) -> list[dict[str, Any]]:
        return [_offer(tool, provider) for tool in self._tools.values()]

    def chosen(self, reply: AIMessage) -> AIMessage:
        """The calls to perform: all, or perhaps only the first if one of them may end the task."""
        for call in reply.tool_calls:
            call["name"] = self._offered_name(call["name"])
        if (
            WORDING.ending_tool_drops_calls
            and reply.tool_calls
            and any(map(self._ends_task, calls_in(reply)))
        ):
            return AIMessage("", tool_calls=reply.tool_calls[:1])
        return reply

    def perform(self, calls: list[Call]) -> list[ToolMessage]:
        """Several calls run at once, unless one of them may end the task."""
        if len(calls) > 1 and not any(map(self._ends_task, calls)):
            with ContextThreadPoolExecutor(max_workers=8) as pool:
                results = [future.result() for future in [pool.submit(self._result, call) for call in calls]]
            return [self._message(call, text) for call, (text, _) in zip(calls, results, strict=True)]
        messages = []
        for call in calls:
            text, worked = self._result(call)
            messages.append(self._message(call, text))
            if (worked or WORDING.failed_tool_ends_task) and self._ends_task(call):
                self.final_answer = text
                break
        return messages

    def _offered_name(self, name: str) -> str:
        """A model may spell a tool as a task's text does: "Find order" for find_order."""
        alike = (offered for offered in self._tools if _letters(offered) == _letters(name))
        return name if name in self._tools else next(alike, name)

    def _ends_task(self, call: Call) -> bool:
        return call.name in self._tools and self._tools[call.name].return_direct

    def _message(self, call: Call, text: str) -> ToolMessage:
        if WORDING.repeat_limit and not self.going_in_circles:
            this = (call.name, call.arguments, text)
            self._last, self._streak = this, self._streak + 1 if this == self._last else 1
            if self._streak == WORDING.repeat_limit - 1:
                text += fill(WORDING.repeat_warning, {"tool": call.name})
        return ToolMessage(text, tool_call_id=call.id)

    def _result(self, call: Call) -> tuple[str, bool]:
        """The text for the model, and whether the tool gave it."""
        try:
            arguments = json.loads(call.arguments) if isinstance(call.arguments, str) else call.arguments
        except json.JSONDecodeError as error:
            return fill(WORDING.bad_json, {"error": error, "tool": call.name}), False
        if (tool := self._tools.get(call.name)) is None:
            return fill(WORDING.unknown_tool, {"tool": call.name}), False
        key = (call.name, json.dumps(arguments))
        if self._cache is not None and key in self._cache:
            return self._cache[key], True
        try:
            arguments = _validated(tool, arguments)
        except ValidationError as error:
            problem = str(error).replace(f" for {error.title}\n", f" for {_spec(tool).title}\n", 1)
            return fill(_spec(tool).invalid, {"error": problem}), False
        try:
            text = str(_invoke(tool, arguments))
        except GraphBubbleUp:
            raise
        except Exception as error:  # noqa: BLE001 - the model decides what to do about a failed tool
            return fill(WORDING.tool_failed, {"error": error}), False
        if self._cache is not None:
            self._cache[key] = text
        return text, True


def _letters(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", normalize("NFKD", name).lower())


def _spec(tool: BaseTool) -> ToolSpec:
    if tool.name not in TOOLS:
        raise LookupError(f'The tool "{tool.name}" is not in TOOLS. Add it to wording.py, or convert again.')
    return TOOLS[tool.name]


def _offer(tool: BaseTool, provider: str) -> dict[str, Any]:
    """The captured offer, with the tool's own description where that says something else."""
    offer = _spec(tool).offer[provider]
    if offer["description"].split() != tool.description.split():
        offer = {**offer, "description": tool.description}
    return {"type": "function", "function": offer} if provider == "openai" else offer


def _validated(tool: BaseTool, arguments: Any) -> Any:
    schema = tool.args_schema or tool.get_input_schema()
    if isinstance(schema, type) and issubclass(schema, BaseModel) and schema.model_fields:
        return schema.model_validate(arguments).model_dump()
    return arguments


def _invoke(tool: BaseTool, arguments: dict[str, Any]) -> Any:
    """Through a copy with a JSON schema, which LangChain does not validate against again.

    The copy calls the tool's own body: what that sets on `self` is kept, and it may take a `config`.
    """
    update: dict[str, Any] = {"args_schema": {"type": "object", "properties": {}}, "_run": tool._run}
    if isinstance(tool, StructuredTool):
        update |= {"_run": tool.func, "_arun": tool.coroutine}
    copy = tool.model_copy(update=update)
    return settled(copy.invoke(arguments) if update["_run"] else copy.ainvoke(arguments))


def settled(result: Any) -> Any:
    """What a function gave, whether it is sync or async."""
    return asyncio.run(result) if inspect.iscoroutine(result) else result
