"""What becomes of each option of `Agent`, `Task`, `Crew` and `LLM`."""

from __future__ import annotations

import ast
from collections.abc import Collection
from functools import cache
from pathlib import Path
from typing import Any

from turnout._convert import template

KINDS = ("Agent", "Task", "Crew", "LLM")
UNKNOWN: Any = object()

# They change neither a request nor a result. Those of a refused feature go with it.
_IDLE = {
    *("verbose", "tracing", "share_crew", "callbacks", "chat_llm", "embedder"),
    *("respect_context_window", "code_execution_mode", "date_format"),
    *("knowledge_config", "planning_llm", "max_reasoning_attempts"),
}
_FEATURES = {
    "knowledge_sources": "knowledge",
    "knowledge_storage": "knowledge",
    "planning_config": "planning",
    "reasoning": "planning",
    "guardrails": "guardrail",
}
_TEMPLATES = "Edit `system` and `request` in wording.py instead."
_ADVICE = {
    "memory": "Keep what must be remembered in the host's context, or in a LangGraph store.",
    "knowledge": "Give the agent a tool that searches a LangChain retriever.",
    "planning": "Add a task that writes the plan, or use LangChain's TodoListMiddleware.",
    "human_input": "Reply with the question, and make the wait for the answer a state.",
    "max_rpm": "Give the model in runtime/models.py a LangChain InMemoryRateLimiter.",
    "max_execution_time": "Use Route(timeout=).",
    "inject_date": "Put the date in a task's description, as an input.",
    "allow_code_execution": "Give the agent a tool that runs code in a sandbox of your own.",
    "mcps": "Load the server's tools with langchain-mcp-adapters.",
    "function_calling_llm": "The agent's own model restates a broken structured answer.",
    "output_log_file": "Log from a LangChain callback.",
    "stream": 'Use graph.stream(stream_mode="messages").',
    "guardrail": "Give the task a guardrail that is a function.",
    **dict.fromkeys(("system_template", "prompt_template", "response_template", "prompt_file"), _TEMPLATES),
}
ADVISED = (*_ADVICE, "knowledge_sources", "reasoning", "guardrails")


def feature_of(option: str) -> str:
    """The name that `--without` takes."""
    return _FEATURES.get(option, option)


def is_left_out(option: str, without: Collection[str]) -> bool:
    return option in without or feature_of(option) in without


def advice(kind: str, option: str) -> str:
    if kind == "LLM":
        return "The graph's model takes no such option. Convert without it, and add it in runtime/models.py."
    feature = feature_of(option)
    instead = _ADVICE.get(feature, "The graph has nothing like it.")
    return f"{instead} `--without {feature}` converts the rest."


def is_kept(kind: str, option: str, value: object = UNKNOWN) -> bool:
    values = value if isinstance(value, list) else [value]
    is_in_words = option.startswith("guardrail") and any(isinstance(each, str) for each in values)
    return option in _runtime_members(ast.AnnAssign)[kind] and not is_in_words


def is_lost(kind: str, name: str) -> bool:
    """Whether CrewAI's class has this field or method, and the runtime's does not."""
    import crewai

    theirs = getattr(crewai, kind)
    is_theirs = name in (*getattr(theirs, "model_fields", ()), *dir(theirs))
    return (
        is_theirs and name not in _runtime_members(ast.AnnAssign, ast.FunctionDef, ast.AsyncFunctionDef)[kind]
    )


def is_idle(kind: str, option: str, value: object = UNKNOWN) -> bool:
    """Whether the graph does the same without it."""
    import crewai

    if option in _IDLE or (kind, option) == ("LLM", "stream"):
        return True
    if kind == "LLM":
        return value is None or (option == "provider" and value in ("openai", "anthropic"))
    field = getattr(crewai, kind).model_fields.get(option)
    return field is None or value == field.default or not (value or field.default is True)


@cache
def _runtime_members(*kinds: type[Any]) -> dict[str, set[str]]:
    """Read from its source, since the runtime cannot be imported before its wording is captured."""
    folder = Path(template.__file__).with_name("runtime")
    trees = [ast.parse((folder / name).read_bytes()) for name in ("definitions.py", "models.py")]
    return {
        kind.name: {
            getattr(each, "name", None) or each.target.id for each in kind.body if isinstance(each, kinds)
        }
        for tree in trees
        for kind in tree.body
        if isinstance(kind, ast.ClassDef)
    }
