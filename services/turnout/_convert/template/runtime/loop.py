"""An agent's loop: ask the model, perform its tool calls, and ask again until it answers."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage
from langchain_core.tools import BaseTool
from pydantic import BaseModel, ValidationError

from ..wording import OUTPUTS, WORDING
from .definitions import Agent
from .models import LLM, TASK
from .results import AgentFinish
from .specs import OutputSpec, fill
from .toolbox import Cache, Toolbox, calls_in, settled

Schema = type[BaseModel]
_REPAIR_ATTEMPTS = 3


def work(
    agent: Agent,
    prompt: str,
    tools: Sequence[BaseTool],
    schema: Schema | None = None,
    cache: Cache | None = None,
    history: Sequence[BaseMessage] = (),
    *,
    alone: bool = False,
) -> str | BaseModel:
    """The agent's answer to `prompt`: an instance of `schema` if the provider gave one, or else text."""
    llm, toolbox = LLM.of(agent.llm), Toolbox(tools, cache)
    offers = toolbox.offers(llm.provider)
    prompt += "" if alone else WORDING.trained.get(agent.role, "")
    request = WORDING.request_with_tools if tools else WORDING.request
    messages: list[BaseMessage] = [
        SystemMessage(fill(WORDING.system, vars(agent)).rstrip()),
        *history,
        HumanMessage(fill(request, {"task": prompt}).rstrip(), id=TASK),
    ]
    enforced = schema if not tools or WORDING.schema_beside_tools else None
    after_tools = WORDING.alone.after_tools if alone else WORDING.after_tools
    retries = WORDING.alone.empty_retries if alone else agent.max_retry_limit
    for _ in range(agent.max_iter):
        answer = _ask(llm, messages, offers, enforced, retries, alone=alone)
        if isinstance(answer, AIMessage):
            answer = toolbox.chosen(answer)
            messages += [answer, *toolbox.perform(calls_in(answer))]
            if toolbox.final_answer is not None:
                return toolbox.final_answer
            if after_tools:
                messages.append(HumanMessage(after_tools))
            if toolbox.going_in_circles:
                break
            continue
        if isinstance(answer, str) and tools and schema and not enforced and parse(schema, answer) is None:
            answer = _restate(llm, messages, schema) or answer
        return _finished(agent, answer, has_tools=bool(tools))
    messages.append((HumanMessage if WORDING.last_call_role == "user" else AIMessage)(WORDING.last_call))
    answers = [
        _ask(llm, messages, [], None, retries) for _ in range(WORDING.alone.last_calls if alone else 1)
    ]
    return _after_marker(str(answers[-1]))


def _finished(agent: Agent, answer: str | BaseModel, *, has_tools: bool) -> str | BaseModel:
    text = answer if isinstance(answer, str) else answer.model_dump_json()
    output = _after_marker(answer) if isinstance(answer, str) and not has_tools else answer
    if agent.step_callback and (has_tools or WORDING.reports_steps_without_tools):
        thought = text.partition(WORDING.answer_marker)[0].strip() if output != answer else ""
        settled(agent.step_callback(AgentFinish(thought, output, text)))
    return output


def parse(schema: Schema, text: str) -> BaseModel | None:
    """The instance that `text` holds, alone or amid other words."""
    for candidate in (text, *re.findall(r"\{.*\}", text, re.DOTALL)):
        with suppress(ValueError):
            return schema.model_validate_json(json.dumps(json.loads(candidate, strict=False)))
    return None


def repair(agent: Agent, schema: Schema, text: str) -> BaseModel | None:
    """Ask the agent's model to restate a text that does not fit."""
    messages = [SystemMessage(spec_of(schema).repair), HumanMessage(text)]
    attempts = (_restate(LLM.of(agent.llm), messages, schema) for _ in range(_REPAIR_ATTEMPTS))
    return next((instance for instance in attempts if instance is not None), None)


def spec_of(schema: Schema) -> OutputSpec:
    if schema.__name__ not in OUTPUTS:
        raise LookupError(f"{schema.__name__} is not in OUTPUTS. Add it to wording.py, or convert again.")
    return OUTPUTS[schema.__name__]


def _ask(
    llm: LLM,
    messages: list[BaseMessage],
    offers: list[dict[str, Any]],
    schema: Schema | None,
    retries: int,
    *,
    alone: bool = False,
) -> AIMessage | BaseModel | str:
    """Tool calls or an answer. An empty or ill-formed one is asked for again, and no tool runs twice."""
    problem: Exception = ValueError(f"{llm.model} gave an empty answer.")
    for _ in range(retries + 1):
        reply = _ask_for(schema, llm, messages, offers) if schema else llm.ask(messages, offers)
        if schema and (text := llm.text_of(reply)):
            try:
                return schema.model_validate_json(text)
            except ValidationError as error:
                if alone:
                    raise
                problem = error
                continue
        if schema and llm.provider == "openai":  # tool calls too are asked for again, with no schema
            reply = llm.ask(messages, offers)
        if offers and calls_in(reply):
            return AIMessage("", tool_calls=reply.tool_calls, invalid_tool_calls=reply.invalid_tool_calls)
        if text := llm.text_of(reply):
            return text
    raise problem


def _restate(llm: LLM, messages: Sequence[BaseMessage], schema: Schema) -> BaseModel | None:
    text = llm.text_of(_ask_for(schema, llm, messages, []))
    if not text and llm.provider == "openai":
        text = llm.text_of(llm.ask(messages))
    return parse(schema, text)


def _ask_for(
    schema: Schema, llm: LLM, messages: Sequence[BaseMessage], offers: list[dict[str, Any]]
) -> AIMessage:
    """Some models give a structured answer only as the arguments of a call that they are made to make."""
    reply = llm.ask(messages, offers, spec_of(schema).request[llm.spec.schema_field])
    is_forced = llm.spec.schema_field == "tool_choice" and reply.tool_calls
    return AIMessage(json.dumps(reply.tool_calls[0]["args"])) if is_forced else reply


def _after_marker(text: str) -> str:
    if WORDING.answer_marker not in text:
        return text
    answer = text.rpartition(WORDING.answer_marker)[2].strip()
    return answer.removesuffix("```").rstrip() if answer.count("```") % 2 else answer
