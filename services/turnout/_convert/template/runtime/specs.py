"""The shapes of what `wording.py` holds."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

PLACEHOLDER = re.compile(r"\{([A-Za-z_][A-Za-z0-9_-]*)\}")


def fill(template: str, values: Mapping[str, object]) -> str:
    """Fill `{name}` in one pass, so that braces inside a value stay text."""
    return PLACEHOLDER.sub(lambda found: str(values.get(found[1], found[0])), template)


@dataclass(frozen=True)
class Wording:
    """The text round the agents' and tasks' own, and the habits of the CrewAI that it was captured from."""

    system: str
    request: str
    request_with_tools: str
    task: str
    markdown: str
    with_context: str
    context_divider: str
    rejected: str
    answer_marker: str
    tool_failed: str
    unknown_tool: str
    bad_json: str
    after_tools: str
    repeat_warning: str
    repeat_limit: int | None
    last_call: str
    last_call_role: str
    default_model: str
    max_iter: int
    caches_tools: bool
    schema_beside_tools: bool
    async_resets_context: bool
    keeps_history: bool
    reports_steps_without_tools: bool
    failed_tool_ends_task: bool
    ending_tool_drops_calls: bool
    alone: Alone
    delegation: Delegation | None = None
    trained: Mapping[str, str] = field(default_factory=dict)  # by role, from `crewai train`
    servers: Mapping[str, Server] = field(default_factory=dict)


@dataclass(frozen=True)
class Alone:
    """Where `Agent.kickoff` differs from an agent's work in a crew."""

    empty_retries: int
    after_tools: str
    last_calls: int


@dataclass(frozen=True)
class Server:
    """A provider that speaks OpenAI's protocol, and the environment variables that say where and who."""

    url: str
    url_variable: str | None
    key_variable: str
    default_key: str | None = None


@dataclass(frozen=True)
class Delegation:
    """`tools` gives each tool's description, and its arguments: the work, its context and the coworker."""

    tools: dict[str, tuple[str, list[str]]]
    expected_output: str
    unknown_coworker: str
    manager: dict[str, str]


@dataclass(frozen=True)
class ModelSpec:
    """`defaults` go in every request, and an answer ends before `stop`. `schema_field` asks for structure."""

    provider: str
    schema_field: str
    stop: str | None
    defaults: dict[str, Any]
    tool_defaults: dict[str, Any]
    marks_cache: bool = False
    lists_used_tools: bool = False
    rejects_empty: bool = False


@dataclass(frozen=True)
class ToolSpec:
    """`offer` is the tool as each provider is shown it. `invalid` answers arguments that do not fit."""

    name: str
    offer: dict[str, dict[str, Any]]
    title: str
    invalid: str


@dataclass(frozen=True)
class OutputSpec:
    """`request` asks for a structured answer, by `schema_field`. `repair` asks to restate a text."""

    instructions: str
    request: dict[str, dict[str, Any]]
    repair: str
