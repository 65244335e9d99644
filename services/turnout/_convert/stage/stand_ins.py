"""Tools, callbacks and guardrails that report to the stage, in CrewAI and in a converted package alike."""

from __future__ import annotations

import dis
import inspect
import json
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial, wraps
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from turnout._convert import inputs
from turnout._convert.moving import modules
from turnout._convert.stage.isolation import around
from turnout._convert.stage.transcript import plain
from turnout._journal.calls import Call
from turnout._journal.marks import effects_replaced

if TYPE_CHECKING:
    from turnout._convert.stage.stage import Stage

TOOL_ERROR = "the stand-in tool failed"
_CREWAI_TOOLS = "crewai.tools.base_tool"
# CrewAI calls the private copies of a task's guardrails.
_GUARDRAILS = ("guardrail", "guardrails", "_guardrail", "_guardrails")


class StandIns:
    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._replacements: dict[Any, Any] = {}

    @contextmanager
    def in_place(self) -> Iterator[None]:
        with ExitStack() as stack:
            for kind in (
                f"{_CREWAI_TOOLS}.BaseTool",
                f"{_CREWAI_TOOLS}.Tool",
                "langchain_core.tools.BaseTool",
            ):
                stack.enter_context(around(f"{kind}.run", partial(self._run, is_async=False)))
                stack.enter_context(around(f"{kind}.arun", partial(self._run, is_async=True)))
            stack.enter_context(effects_replaced(self._effect))
            yield

    def disarm(self, crew: Any) -> None:
        """Replace the callbacks and guardrails of CrewAI's crew, or the runtime's."""
        crew.task_callback = self._replaced(crew.task_callback, self._callback)
        for owner in filter(None, (crew, crew.manager_agent, *crew.agents, *(t.agent for t in crew.tasks))):
            self.disarm_steps(owner)
        for task in crew.tasks:
            task.callback = self._replaced(task.callback, self._callback)
            for name in _GUARDRAILS:
                if guardrails := getattr(task, name, None):
                    setattr(task, name, self._replaced(guardrails, self._guardrail))

    def disarm_steps(self, crew_or_agent: Any) -> None:
        crew_or_agent.step_callback = self._replaced(crew_or_agent.step_callback, self._callback)

    def _replaced(self, function: Any, stand_in: Callable[[Any, Any], Any]) -> Any:
        if isinstance(function, list | tuple):
            return [self._replaced(each, stand_in) for each in function]
        if not callable(function) or function in self._replacements.values():
            return function
        if function not in self._replacements:  # one for each, since a task and its crew may share one
            self._replacements[function] = wraps(function)(lambda output: stand_in(function, output))
        return self._replacements[function]

    def _callback(self, function: Any, output: Any) -> None:
        call = {"callback": _name(function), "output": getattr(output, "output", output)}
        lacking = sorted(_attributes_read(function) - set(dir(output)))
        self._stage.record(
            "callback", call | {"attributes it reads that the output lacks": ", ".join(lacking)}
        )

    def _guardrail(self, function: Any, output: Any) -> Any:
        passed, result = function(output)
        call = {"guardrail": _name(function), "output": output, "passed": passed}
        verdict = self._stage.scenario.guardrails
        is_first = verdict == "reject once" and self._stage.is_new((_name(function), output.description))
        if verdict == "reject" or is_first:
            passed, result = False, "The stand-in guardrail said no."
        elif not passed and verdict != "real":
            passed, result = True, output.raw
        is_kept = passed and (result is output or result == output.raw)
        self._stage.record("guardrail", call | {"keeps the answer": is_kept})
        return passed, result

    def _effect(self, call: Call) -> Any:
        self._stage.record("effect", {"effect": call.mark.name, "arguments": call.args})
        return inputs.sample("result", call.mark.signature.return_annotation)

    def _run(self, real: Callable[..., Any], tool: Any, *args: Any, is_async: bool, **options: Any) -> Any:
        """The tool checks its arguments as it always does, and then calls a stand-in for its body."""
        if is_machinery(tool):
            return real(tool, *args, **options)

        def body(*positional: Any, **named: Any) -> Any:
            names = getattr(tool.args_schema, "model_fields", ())
            return self._result(tool, dict(zip(names, positional, strict=False)) | named)

        async def async_body(*positional: Any, **named: Any) -> Any:
            return body(*positional, **named)

        copy = tool.model_copy()
        vars(copy).update(_run=body, _arun=async_body, func=async_body if is_async else body)
        return real(copy, *args, **options)

    def _result(self, tool: Any, arguments: dict[str, Any]) -> Any:
        call = {"tool": tool.name, "body": _name(_body(tool)), "arguments": plain(arguments)}
        self._stage.record("tool call", call)
        if self._stage.scenario.tools_fail:
            raise RuntimeError(TOOL_ERROR)
        return {"result of": tool.name, "for": json.dumps(call["arguments"], sort_keys=True)}


def is_machinery(tool: Any) -> bool:
    """A tool that the engine adds by itself, such as one that delegates."""
    home = _body(tool).__module__ or ""
    return modules.is_crewai(home) or home.endswith(".runtime.delegation")


def _body(tool: Any) -> Any:
    tool = getattr(tool, "inner", tool) if type(tool).__name__ == "Bridged" else tool
    return getattr(tool, "func", None) or getattr(tool, "coroutine", None) or type(tool)


def _attributes_read(callback: Any) -> set[str]:
    """Those that it takes from its first argument. Its body is never run, so nothing else would show them."""
    function = inspect.unwrap(callback)
    if not (inspect.isfunction(function) or inspect.ismethod(function)):
        return set()
    argument = next(iter(inspect.signature(callback).parameters), None)
    return {
        after.argval
        for before, after in pairwise(dis.get_instructions(function))
        if after.opname in ("LOAD_ATTR", "LOAD_METHOD") and before.argrepr.split(", ")[-1] == argument
    }


def _name(function: Any) -> str:
    return getattr(function, "__name__", type(function).__name__)
