"""Tells the journal which node is running, and when a `RetryPolicy` starts one again."""

from __future__ import annotations

from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langgraph.config import get_config

from turnout._journal.run import Run

_STEP = "langgraph_checkpoint_ns"  # the same on each try of a node, and the start of its subgraphs' own


class RetryWatcher(BaseCallbackHandler):
    run_inline = True

    def __init__(self, run: Run) -> None:
        self._run = run
        run.step = _running_step

    def on_chain_start(
        self, *_: Any, tags: list[str] | None = None, metadata: dict[str, Any] | None = None, **__: Any
    ) -> None:
        if metadata and _STEP in metadata and any(tag.startswith("graph:step:") for tag in tags or ()):
            self._run.retry(metadata[_STEP])


def _running_step() -> str:
    try:
        return str(get_config().get("metadata", {}).get(_STEP, ""))
    except RuntimeError:  # outside any node
        return ""
