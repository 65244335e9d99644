"""All that differs between supported versions of LangGraph and langchain-core. Importing it loads both."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import BaseMessage
from langchain_core.runnables.config import merge_configs
from langgraph import errors, runtime

# Newer LangGraph wraps a CancelledError that a node raised. For `except`, where () catches nothing.
NODE_CANCELLED: type[Exception] | tuple[()] = getattr(errors, "NodeCancelledError", ())


def stoppable(options: dict[str, Any]) -> tuple[dict[str, Any], Callable[[], None]]:
    """A run's options, and a function that stops that run, subgraphs included, before its next node."""
    if hasattr(runtime, "RunControl"):
        control = runtime.RunControl()
        return {**options, "control": control}, control.request_drain
    stopper = _Stopper()
    callbacks = merge_configs(options["config"], {"callbacks": [stopper]})["callbacks"]
    return {**options, "config": {**options["config"], "callbacks": callbacks}}, stopper.stop


def text_of(message: BaseMessage) -> str:
    """`text` is a method before langchain-core 1.0."""
    text: Any = message.text
    return str(text if isinstance(text, str) else text())


class _Stopper(BaseCallbackHandler):
    raise_error = run_inline = True
    stopped = False

    def stop(self) -> None:
        self.stopped = True

    def on_chain_start(self, *_: Any, tags: list[str] | None = None, **__: Any) -> None:
        if self.stopped and any(tag.startswith("graph:step:") for tag in tags or ()):
            raise TimeoutError("Nobody waits for this graph any more.")
