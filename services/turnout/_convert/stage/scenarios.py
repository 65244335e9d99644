"""How the model, the tools and the guardrails behave in each verifying run.

An answer depends on the request alone, so both sides get the same one in whatever order they ask.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from turnout._convert.stage.schemas import fitting
from turnout._convert.stage.wire import Answer, Asked
from turnout._privacy.checksums import sha256

Call = tuple[str, dict[str, Any] | str]
Calls = Callable[[Asked], Sequence[Call]]
_MADE_UP = "made up for a tool"


@dataclass(frozen=True)
class Scenario:
    """One way for a run to go.

    Attributes:
        calls: The tool calls to answer a request with, if any.
        first: The answer to a request that has not been seen before in this run, in place of a good one.
        says: The text of the answers, round `{mark}`, which tells one from another.
        high: Which way booleans, numbers and choices go in a structured answer.
        guardrails: Their real verdicts are always compared. This says which verdict the task gets.
        days_ago: How far the clock is set back. Never ahead: LangGraph's checkpoint ids would stay there.
    """

    name: str
    calls: Calls = lambda asked: ()
    first: str | None = None
    says: str = "Answer {mark}."
    high: bool = True
    tools_fail: bool = False
    coworkers_call: bool = False
    guardrails: Literal["accept", "real", "reject once", "reject"] = "accept"
    days_ago: int = 0

    def but(self, other: Scenario) -> Scenario:
        """The other scenario, with the answers that decide which way this one goes."""
        return other if other.says != PLAIN.says else replace(other, says=self.says, high=self.high)

    def answer(self, asked: Asked, *, is_new: bool) -> Answer:
        is_delegated = _MADE_UP in asked.texts("user")[0] if asked.texts("user") else False
        if asked.tools and (self.coworkers_call or not is_delegated) and (calls := self.calls(asked)):
            return Answer(calls=tuple(calls))
        schema = asked.schema
        if self.first is not None and is_new and (schema or not self.first):
            return Answer(self.first)
        text = self.says.replace("{mark}", asked.mark)
        return Answer(json.dumps(fitting(schema, text, high=self.high), indent=1) if schema else text)


def _arguments(asked: Asked, name: str, text: str) -> dict[str, Any]:
    arguments = fitting(asked.tools[name], f"{_MADE_UP} {text}")
    if "coworker" in arguments and (roles := _coworkers(asked, name)):
        arguments["coworker"] = roles[asked.rounds % len(roles)]
    return dict(arguments)


def _coworkers(asked: Asked, tool: str) -> list[str]:
    """A tool that delegates lists their roles in its description."""
    description = next(each["description"] for each in asked.offers if each["name"] == tool)
    return [role for role in asked.roles if re.search(rf"[:,] {re.escape(role)}[,\n]", description)]


def _each_coworker(asked: Asked) -> list[Call]:
    """A coworker, in its turn, calls each of its own tools."""
    if not (names := [name for name in asked.tools if name not in _own_tools(asked)]):
        return _each_in_turn(asked)
    is_done = asked.rounds >= len(_coworkers(asked, names[0]))
    return [] if is_done else [(names[0], _arguments(asked, names[0], asked.mark))]


def can_delegate(asked: Asked) -> bool:
    return len(_own_tools(asked)) < len(asked.tools)


def _own_tools(asked: Asked) -> list[str]:
    """Without those that delegate: in CrewAI, two calls at once to one coworker race."""
    return [name for name, schema in asked.tools.items() if "coworker" not in schema.get("properties", {})]


def _each_in_turn(asked: Asked) -> list[Call]:
    return [(name, _arguments(asked, name, asked.mark)) for name in list(asked.tools)[asked.rounds :][:1]]


def _numbered(asked: Asked, name: str, number: int) -> Call:
    """Unlike any other call, whatever the tool takes, so that it meets no cache and no limit on repeats."""
    return name, _arguments(asked, name, asked.mark) | {"call_number": number}


def _all_at_once(asked: Asked) -> list[Call]:
    names = [] if asked.rounds else _own_tools(asked)
    return [_numbered(asked, name, number) for name in names for number in (1, 2)]


def _badly(asked: Asked) -> list[Call]:
    bad: list[Call] = [("no_such_tool", {})]
    for name in _own_tools(asked)[:1]:  # as a task's text might spell it
        bad.append((name.replace("_", " ").capitalize(), _arguments(asked, name, asked.mark)))
    for name, schema in asked.tools.items():
        fields = schema.get("properties", {})
        bad += [(name, {}), (name, {field: [[]] for field in fields})] if name in _own_tools(asked) else []
        if "coworker" in fields:
            bad.append((name, dict.fromkeys(fields, _MADE_UP)))
    if asked.provider == "openai":  # Anthropic's arguments are always JSON
        # Beside a schema, OpenAI's client raises on it, and CrewAI would start the task again.
        bad.append((next(iter(asked.tools)), {} if "response_format" in asked.body else '{"cut": '))
    return bad[asked.rounds :][:1]


def _the_same(asked: Asked) -> list[Call]:
    names = _own_tools(asked)[:1] if asked.rounds < 7 else []
    return [(name, _arguments(asked, name, sha256(asked.texts("user")[0])[:8])) for name in names]


def _without_end(asked: Asked) -> list[Call]:
    if names := _own_tools(asked):
        return [_numbered(asked, names[0], asked.rounds)]
    return [(name, _arguments(asked, name, asked.mark)) for name in list(asked.tools)[:1]]


def marked() -> Scenario:
    """Answers that hold the marks at which CrewAI cuts one."""
    from crewai.agents.constants import FINAL_ANSWER_ACTION
    from crewai.utilities.i18n import I18N

    says = f"First this.\n{FINAL_ANSWER_ACTION} {PLAIN.says} {I18N().slice('observation')} And more."
    return Scenario("marks in the answers", says=says)


PLAIN = Scenario("plain answers")
TOOL_CALLS = Scenario("tool calls", _each_in_turn)
DELEGATION = Scenario("delegation", _each_coworker, coworkers_call=True)
EMPTY = Scenario("empty answers", first="")
ANOTHER_DAY = Scenario("another day", days_ago=40)
OTHER_WAY = Scenario("other structured answers", high=False)
BROKEN = Scenario("broken structured answers", first='Here it is: {"broken": ')
WITH_TOOLS = (
    Scenario("parallel calls", _all_at_once),
    Scenario("tool errors", _each_in_turn, tools_fail=True),
    Scenario("bad arguments", _badly),
    Scenario("repeated calls", _the_same),
    Scenario("the iteration limit", _without_end),
)
WITH_GUARDRAILS = (
    Scenario("the guardrails' own verdicts", guardrails="real"),
    Scenario("one rejected answer", guardrails="reject once"),
    Scenario("every answer rejected", guardrails="reject"),
)
