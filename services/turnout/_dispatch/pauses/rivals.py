"""Whether two calls in one node could compete for an answer. LangGraph gives it to whichever asks first."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from langgraph.types import Interrupt


class Rivals:
    def __init__(self) -> None:
        self._raised: list[Interrupt] = []
        self._calls_given: dict[str, int] = {}  # by step
        self._tools_started: defaultdict[str, list[object]] = defaultdict(list)
        self._a_tool_asked: set[str] = set()

    def node_started(self, step: str, state: Any) -> None:
        messages = state.get("messages") if isinstance(state, dict) else getattr(state, "messages", None)
        last = messages[-1] if isinstance(messages, list) and messages else None
        self._calls_given[step] = len(getattr(last, "tool_calls", ()))

    def tool_started(self, step: str, run_id: object) -> None:
        self._tools_started[step].append(run_id)

    def tool_asked(self, step: str) -> None:
        self._a_tool_asked.add(step)

    def raised(self, interrupts: list[Interrupt]) -> None:
        self._raised += interrupts

    def exist(self) -> bool:
        """Two that asked, or one that asked while another had yet to start, and may ask next time."""
        share_an_id = len({each.id for each in self._raised}) < len(set(map(id, self._raised)))
        return share_an_id or any(
            len(self._tools_started[step]) < self._calls_given.get(step, 0) for step in self._a_tool_asked
        )
