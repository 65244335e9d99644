"""Tells the journal which step of a graph is running, and when a step is tried again."""

from __future__ import annotations

import weakref
from collections.abc import Mapping
from typing import Any
from uuid import UUID

from langchain_core.runnables.config import var_child_runnable_config

from turnout._journal.run import Run
from turnout._journal.scope import values_along

_Details = Mapping[str, Any]  # what LangChain tells a callback about a step that starts


class Retries:
    """Sees the retries of nodes and tasks (`RetryPolicy`), of runnables (`with_retry`) and of tools.

    A step is named by a path. It is the same on each try, and is the start of the paths of all that it runs.
    Paths are worked out only once a marked call has asked for one, since most turns make none.
    """

    def __init__(self, run: Run) -> None:
        self._run = weakref.ref(run)  # a cycle would keep the turn in memory until a collection
        self._started: dict[int, _Details] = {}
        self._failed_tools: set[str] = set()
        self._in_use = False
        run.step = self._running_step

    def chain_started(self, run_id: UUID, details: _Details) -> None:
        self._started[run_id.int] = details
        if self._in_use and (self._is_a_node(details) or _is_a_later_attempt(details)):
            self._retry(self._path(run_id.int))  # a node's first try has nothing to give back

    def tool_started(self, run_id: UUID, details: _Details, call: str) -> None:
        self._started[run_id.int] = {**details, "name": call}
        if self._failed_tools and (path := self._path(run_id.int)) in self._failed_tools:
            self._failed_tools.discard(path)
            self._retry(path)

    def tool_failed(self, run_id: UUID) -> None:
        if run_id.int in self._started:
            self._failed_tools.add(self._path(run_id.int))

    def _retry(self, path: str) -> None:
        if run := self._run():  # background work may keep a node's callbacks after the turn is gone
            run.retry(path)

    def _running_step(self) -> str:
        self._in_use = True
        return next(filter(None, map(self._step_of, values_along(var_child_runnable_config))), "")

    def _step_of(self, config: _Details) -> str:
        run_id = getattr(config.get("callbacks"), "parent_run_id", None)
        if run_id is not None and run_id.int in self._started:
            return self._path(run_id.int)
        # Code that was given callbacks of its own is not watched, but the node around it is.
        for number, details in reversed(list(self._started.items())):
            if self._is_a_node(details) and _node(config).startswith(_node(details)):
                return self._path(number)
        return ""

    def _path(self, number: int) -> str:
        if (details := self._started.get(number)) is None:
            return ""
        parent = _parent(details)
        return f"{self._path(parent)}{parent:x} {_node(details)} {details.get('name')}/"

    def _is_a_node(self, details: _Details) -> bool:
        """Or a task."""
        parent = self._started.get(_parent(details))
        return parent is not None and _node(parent) != _node(details)


def _parent(details: _Details) -> int:
    return getattr(details.get("parent_run_id"), "int", 0)


def _node(details: _Details) -> str:
    """The node that this is in. It is the same on each try, and the start of the names of those inside."""
    return str((details.get("metadata") or {}).get("langgraph_checkpoint_ns", ""))


def _is_a_later_attempt(details: _Details) -> bool:
    return any(tag.startswith("retry:attempt:") for tag in details.get("tags") or ())
