"""All that differs between supported versions of LangGraph and langchain-core. Importing it loads both."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler, BaseCallbackManager, Callbacks
from langchain_core.runnables.config import var_child_runnable_config
from langgraph import errors, runtime
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.pregel import Pregel

# Newer LangGraph wraps a CancelledError that a node raised. For `except`, where () catches nothing.
NODE_CANCELLED: type[Exception] | tuple[()] = getattr(errors, "NodeCancelledError", ())

# For `configurable`. The key is private, but nothing else reaches the caches of subgraphs.
NO_NODE_CACHE = {"__pregel_cache": None}
# Private too: the key under which a graph passes its saver on to its subgraphs.
_LENT_SAVER = "__pregel_checkpointer"


def stoppable(options: dict[str, Any]) -> tuple[dict[str, Any], Callable[[], None]]:
    """A run's options, and a function that stops that run, subgraphs included, before its next node."""
    if hasattr(runtime, "RunControl"):
        control = runtime.RunControl()
        return {**options, "control": control}, control.request_drain
    stopper = _Stopper()
    callbacks = _merged(options["config"]["callbacks"], [stopper])
    return {**options, "config": {**options["config"], "callbacks": callbacks}}, stopper.stop


def split_callbacks(graph: Any) -> tuple[Any, Callbacks]:
    """The graph without the callbacks that `with_config` gave it, and those."""
    config = dict(graph.config or {})
    callbacks = config.pop("callbacks", None)
    return graph.copy({"config": config}) if callbacks else graph, callbacks


def all_callbacks(*given: Callbacks) -> Any:
    """These, and those of the runnable that called us. Older LangGraph would keep only the last."""
    return _merged((var_child_runnable_config.get() or {}).get("callbacks"), *given)


@contextmanager
def outside_any_runnable() -> Iterator[None]:
    """A graph that starts here inherits nothing from a runnable that called the dispatcher."""
    token = var_child_runnable_config.set(None)
    try:
        yield
    finally:
        var_child_runnable_config.reset(token)


def saver_of_its_own() -> Any:
    """From a callback: the running graph's saver, unless it uses that of a graph around it instead.

    A callback is told neither the graph nor its config, so they come from the stack.
    """
    frame = inspect.currentframe()
    while frame is not None:
        if frame.f_code.co_name in ("stream", "astream") and isinstance(frame.f_locals.get("self"), Pregel):
            saver, config = frame.f_locals["self"].checkpointer, frame.f_locals.get("config") or {}
            is_lent = _LENT_SAVER in config.get("configurable", {})
            return saver if isinstance(saver, BaseCheckpointSaver) and not is_lent else None
        frame = frame.f_back
    return None


def _merged(*given: Callbacks) -> Any:
    """Not `merge_configs`, which brings in all the rest of a calling runnable's config."""
    handlers, managers = [], []
    for each in given:
        if isinstance(each, list):
            handlers += each
        elif isinstance(each, BaseCallbackManager):
            managers.append(each)
    if not managers:
        return handlers
    merged = managers[-1].copy()
    for handler in (*(h for other in managers[:-1] for h in other.inheritable_handlers), *handlers):
        merged.add_handler(handler)
    return merged


class _Stopper(BaseCallbackHandler):
    raise_error = run_inline = True
    stopped = False

    def stop(self) -> None:
        self.stopped = True

    def on_chain_start(self, *_: Any, tags: list[str] | None = None, **__: Any) -> None:
        if self.stopped and any(tag.startswith("graph:step:") for tag in tags or ()):
            raise TimeoutError("Nobody waits for this graph any more.")
