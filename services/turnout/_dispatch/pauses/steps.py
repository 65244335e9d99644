"""Which node of a resumable graph some code is running for."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any
from uuid import UUID

from langchain_core.runnables.config import var_child_runnable_config

from turnout._journal.scope import values_along

_STEP = "langgraph_checkpoint_ns"


class Steps:
    """A step is a node's path, such as "agent:<id>|tools:<id>", which is the same when it resumes.

    A graph that a node calls with a thread id of its own, or on another thread, is no subgraph: its paths are
    new each time. What it does belongs to the node that called it.
    """

    def __init__(self) -> None:
        self._nodes: dict[UUID, str] = {}
        self._step_around: dict[UUID | None, str] = {}  # for every run
        self._owners: dict[str, str] = {}  # for every path, the step that it is or that it belongs to

    def start(self, run_id: UUID, run: Mapping[str, Any]) -> str | None:
        """Note a run. If it is a node of the graph or of a subgraph, this gives its step."""
        around = self._step_around[run_id] = self._step_around.get(run.get("parent_run_id"), "")
        if not any(tag.startswith("graph:step:") for tag in run.get("tags") or ()):
            return None
        path: str = run["metadata"][_STEP]
        top = path.partition("|")[0]
        is_a_subgraphs = top != path and self._owners.get(top, top) == top
        if around and not is_a_subgraphs:
            self._owners[path] = around
            return None
        self._nodes[run_id] = self._step_around[run_id] = self._owners[path] = path
        return path

    def of_node(self, run_id: UUID) -> str | None:
        return self._nodes.get(run_id)

    def around(self, run_id: UUID) -> str:
        return self._step_around.get(run_id, "")

    def running(self) -> str:
        """Empty outside any node."""
        paths = (config.get("metadata", {}).get(_STEP) for config in values_along(var_child_runnable_config))
        return next((self._owners[path] for path in paths if path in self._owners), "")
