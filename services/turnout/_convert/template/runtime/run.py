"""One run of a crew on some inputs. A graph's nodes each perform one of its tasks."""

from __future__ import annotations

import json
import operator
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any, TypedDict

from langchain_core.messages import convert_to_messages
from langchain_core.tools import BaseTool
from langgraph.graph import START, StateGraph
from pydantic import BaseModel

from ..wording import WORDING
from .definitions import Agent, Crew, Guardrail, Process, Task
from .delegation import delegation_tools, manager, with_context
from .loop import Schema, parse, repair, spec_of, work
from .models import Messages
from .results import AgentOutput, CrewOutput, TaskOutput
from .specs import PLACEHOLDER, fill
from .toolbox import Cache, settled

Outputs = dict[str, TaskOutput]


class _Progress(TypedDict):
    outputs: Annotated[Outputs, operator.or_]


class Run:
    """`names` are the graph's names for the crew's tasks, in order.

    `arguments` are the values that the crew was built from. Braces that came with them stay text.
    """

    def __init__(
        self,
        crew: Crew,
        inputs: Mapping[str, Any] | None,
        names: Sequence[str] = (),
        arguments: object = None,
    ) -> None:
        if names and len(names) != len(crew.tasks):
            raise ValueError(f"The crew has {len(crew.tasks)} tasks, and the graph has nodes for {names}.")
        given = dict(inputs or {})
        for callback in crew.before_kickoff_callbacks:
            given = settled(callback(given)) or {}
        if special := {"crew_chat_messages", "crewai_trigger_payload"} & given.keys():
            raise ValueError(f"CrewAI gave {special} a meaning of its own. Name it in a task's description.")
        self.crew, self._inputs = crew, given
        self._verbatim = "|".join(map(re.escape, _braced(arguments)))
        names = names or [f"{task.name or 'task'}_{number}" for number, task in enumerate(crew.tasks, 1)]
        self._names = dict(zip(crew.tasks, names, strict=True))
        self._tasks = {name: self._filled_task(task) for task, name in self._names.items()}
        self._agents = {agent: self._filled_agent(agent) for agent in crew.agents}
        self._cache: Cache | None = {} if crew.cache else None

    @staticmethod
    def of(state: Mapping[str, Any]) -> Run:
        run: Run | None = state.get("run")
        if run is None:
            raise LookupError(
                "A checkpoint does not hold the crew, so its run cannot resume. Invoke it anew."
            )
        return run

    def perform(self, name: str, outputs: Outputs) -> Outputs:
        """Do one task, given the outputs so far: answer, pass the guardrails, save, and call back."""
        task = self._tasks[name]
        agent, tools = self._worker(task)
        guardrails = task.guardrails or ([task.guardrail] if task.guardrail else [])
        answer = self._attempt(task, agent, tools, self._context(name, outputs))
        output = _output(task, agent, answer, structure=not guardrails)
        for guardrail in guardrails:
            output = self._guarded(task, agent, tools, guardrail, output)
        if task.output_file:
            _save(task, output)
        for callback in dict.fromkeys((task.callback, self.crew.task_callback)):
            if callback:
                settled(callback(output))
        return {name: output}

    def finish(self, outputs: Outputs) -> CrewOutput:
        done = [outputs[name] for name in self._in_view(len(self._tasks))]
        last = next((output for output in reversed(done) if output.raw), None)
        if last is None:
            raise ValueError("Every task's answer is empty.")
        result = CrewOutput(last.raw, last.pydantic, last.json_dict, done)
        for callback in self.crew.after_kickoff_callbacks:
            result = settled(callback(result))
        return result

    def as_subgraph(self) -> CrewOutput:
        def node(name: str, state: _Progress) -> _Progress:
            return {"outputs": self.perform(name, state["outputs"])}

        builder = StateGraph(_Progress)
        last, waiting = START, list[str]()
        for name, task in self._tasks.items():
            builder.add_node(name, partial(node, name))
            builder.add_edge(last if task.async_execution else waiting or last, name)
            last, waiting = (last, [*waiting, name]) if task.async_execution else (name, [])
        graph = builder.compile(checkpointer=False)
        return self.finish(
            graph.invoke({"outputs": {}}, {"recursion_limit": len(self._tasks) + 2})["outputs"]
        )

    def _filled(self, text: str) -> str:
        pieces = re.split(f"({self._verbatim})", text) if self._verbatim else [text]
        if self._inputs and (
            missing := set(PLACEHOLDER.findall(" ".join(pieces[::2]))) - self._inputs.keys()
        ):
            raise ValueError(f"The inputs lack {', '.join(sorted(missing))}.")
        pieces[::2] = [fill(piece, self._inputs) for piece in pieces[::2]]
        return "".join(pieces)

    def _filled_agent(self, agent: Agent) -> Agent:
        role, goal, backstory = map(self._filled, (agent.role, agent.goal, agent.backstory))
        step_callback = agent.step_callback or self.crew.step_callback
        return replace(agent, role=role, goal=goal, backstory=backstory, step_callback=step_callback)

    def _filled_task(self, task: Task) -> Task:
        path = task.output_file and self._filled(task.output_file)
        if path != task.output_file and ".." in Path(path or "").parts:
            raise ValueError(f"The inputs lead {task.output_file} out of its folder.")
        description, expected = self._filled(task.description), self._filled(task.expected_output)
        return replace(task, description=description, expected_output=expected, output_file=path)

    def _worker(self, task: Task) -> tuple[Agent, list[BaseTool]]:
        """Who does the task, and with which tools."""
        agent = task.agent and self._agents.get(task.agent, task.agent)
        tools = list(task.tools or (agent and agent.tools) or ())
        everyone = list(self._agents.values())
        if self.crew.process == Process.hierarchical:
            coworkers = [agent] if agent and task.agent is not self.crew.manager_agent else everyone
            agent = self.crew.manager_agent or manager(self.crew.manager_llm)
        elif agent is None:
            raise ValueError(f"The task {task.name or task.description!r} has no agent.")
        else:
            coworkers = [other for other in everyone if other is not agent] if agent.allow_delegation else []
        return agent, tools + (delegation_tools(coworkers, self._cache) if coworkers else [])

    def _in_view(self, position: int) -> list[str]:
        """The tasks before `position` whose outputs are still at hand there."""
        names, start = list(self._tasks)[:position], 0
        if WORDING.async_resets_context:
            is_async = [False, *(self._tasks[name].async_execution for name in names)]
            start = max((n for n in range(position) if is_async[n + 1] and not is_async[n]), default=0)
        return names[start:]

    def _context(self, name: str, outputs: Outputs) -> str:
        task, position = self._tasks[name], list(self._tasks).index(name)
        if isinstance(task.context, Sequence):
            earlier = list(self._tasks)[:position]
            sources = [source for source in map(self._names.get, task.context) if source in earlier]
        else:
            sources = [*self._in_view(position)] if task.context and not task.async_execution else []
        return WORDING.context_divider.join(outputs[source].raw for source in sources if source in outputs)

    def _attempt(self, task: Task, agent: Agent, tools: list[BaseTool], context: str) -> str | BaseModel:
        schema = task.output_pydantic or task.output_json
        prompt = fill(WORDING.task, vars(task)) + (WORDING.markdown if task.markdown else "")
        prompt += spec_of(schema).instructions if schema else ""
        return work(agent, with_context(prompt, context), tools, schema, self._cache if agent.cache else None)

    def _guarded(
        self, task: Task, agent: Agent, tools: list[BaseTool], guardrail: Guardrail, output: TaskOutput
    ) -> TaskOutput:
        passed, result = guardrail(output)
        for _ in range(task.guardrail_max_retries):
            if passed:
                break
            context = fill(WORDING.rejected, {"error": result, "answer": output.raw})
            output = _output(task, agent, self._attempt(task, agent, tools, context))
            passed, result = guardrail(output)
        if not passed or result is None:
            raise ValueError(f"A guardrail did not accept the answer: {result}")
        if isinstance(result, TaskOutput):
            return result if result.structured else _output(task, agent, result.raw)
        if isinstance(result, dict):
            result = json.dumps(result, default=str)
        return _output(task, agent, result) if isinstance(result, str | BaseModel) else output


def answer_alone(agent: Agent, messages: Messages, schema: Schema | None) -> AgentOutput:
    turns = [{"role": "user", "content": messages}] if isinstance(messages, str) else [*map(dict, messages)]
    earlier, last = (turns[:-1], turns[-1:]) if WORDING.keeps_history else ([], turns)
    prompt = "\n".join(str(turn["content"]) for turn in last if turn["content"])
    cache: Cache | None = {} if WORDING.caches_tools and agent.cache else None
    answer = work(agent, prompt, agent.tools or (), schema, cache, convert_to_messages(earlier), alone=True)
    if isinstance(answer, BaseModel):
        return AgentOutput(answer.model_dump_json(), answer)
    return AgentOutput(answer, schema and (parse(schema, answer) or repair(agent, schema, answer)))


def _braced(value: object) -> list[str]:
    """The texts in a value that look as if they held a placeholder."""
    if isinstance(value, Mapping | list | tuple):
        items = value.values() if isinstance(value, Mapping) else value
        return [text for item in items for text in _braced(item)]
    return [value.strip()] if isinstance(value, str) and PLACEHOLDER.search(value) else []


def _output(task: Task, agent: Agent, answer: str | BaseModel, *, structure: bool = True) -> TaskOutput:
    raw = answer if isinstance(answer, str) else answer.model_dump_json()
    schema = task.output_pydantic or task.output_json
    instance = answer if schema and isinstance(answer, schema) else None
    if schema and structure and instance is None:
        instance = parse(schema, raw) or repair(agent, schema, raw)
    return TaskOutput(
        raw=raw,
        pydantic=instance if task.output_pydantic else None,
        json_dict=instance.model_dump(mode="json") if instance and task.output_json else None,
        name=task.name or task.description,
        description=task.description,
        expected_output=task.expected_output,
        agent=agent.role,
    )


def _save(task: Task, output: TaskOutput) -> None:
    path = Path(task.output_file or "").expanduser()
    if task.create_directory:
        path.parent.mkdir(parents=True, exist_ok=True)
    if output.json_dict:
        path.write_text(json.dumps(output.json_dict, ensure_ascii=False, indent=2), "utf-8")
    else:
        path.write_text(output.pydantic.model_dump_json() if output.pydantic else output.raw, "utf-8")
