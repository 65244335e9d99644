"""LangSmith traces, switched on by its own environment variables, tagged and masked."""

from __future__ import annotations

import os
from collections.abc import Iterator
from concurrent.futures import wait
from contextlib import contextmanager
from functools import cache
from typing import Any

from turnout._core.errors import ConfigError
from turnout._core.turn import Turn
from turnout._privacy.masking import mask
from turnout._runtime.threads import in_thread


def _setting(*names: str) -> str:
    found = (os.environ.get(f"{prefix}_{name}") for name in names for prefix in ("LANGSMITH", "LANGCHAIN"))
    return next(filter(None, found), "").strip()


def tracing_is_on() -> bool:
    return _setting("TRACING_V2", "TRACING").lower() == "true"


def start_tracing() -> bool:
    """Whether tracing is on. If it is, model calls outside turns are masked too, and a key is required."""
    if not tracing_is_on():
        return False
    if not _setting("API_KEY"):
        raise ConfigError(
            "LANGSMITH_TRACING is on, but LANGSMITH_API_KEY is not set. Set it, or turn tracing off."
        )
    import langsmith

    if not hasattr(langsmith, "configure"):
        raise ConfigError("Masking model calls outside turns needs langsmith 0.4.10 or later. Upgrade it.")
    langsmith.configure(client=_client(os.getpid()))
    return True


@cache
def _client(pid: int) -> Any:
    from langsmith import Client

    class Masking(Client):
        """An old langsmith gives its anonymizer neither errors nor metadata."""

        def create_run(self, *args: Any, **run: Any) -> None:
            super().create_run(*args, **{**run, "error": mask(run.get("error"))})

        def update_run(self, *args: Any, **run: Any) -> None:
            super().update_run(*args, **{**run, "error": mask(run.get("error"))})

    return Masking(anonymizer=lambda values: mask(_without_live_objects(values)), hide_metadata=mask)


@contextmanager
def traced(turn: Turn, engine: str) -> Iterator[Any]:
    """One engine's pass over a turn, as a run. Graphs and models that run inside become its children."""
    from langsmith import trace, tracing_context

    labels = {"tenant": turn.key.tenant_id, "agent": turn.key.agent_id, "state": turn.state, "engine": engine}
    tags = [f"{name}:{value}" for name, value in labels.items()]
    client = _client(os.getpid())
    inputs = {"user_input": turn.user_input, "context": turn.context}
    with (
        tracing_context(client=client, tags=tags, metadata={**labels, "thread_id": str(turn.key)}),
        trace(f"{turn.state} on {engine}", inputs=inputs, client=client) as run,
    ):
        yield run


def flush_traces(seconds: float) -> None:
    wait([in_thread(_client(os.getpid()).flush, may_hang=True)], seconds)  # an old flush takes no timeout


def _without_live_objects(value: Any) -> Any:
    if isinstance(value, dict):
        kept = (key for key in value if key not in ("state_manager_ref", "deps", "_deferred"))
        return {key: _without_live_objects(value[key]) for key in kept}
    return list(map(_without_live_objects, value)) if isinstance(value, list) else value
