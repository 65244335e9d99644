"""`invoke`, taken step by step, so that an interrupt is still known after the run has failed."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from turnout._dispatch.writes import Writes


class Stepwise:
    """Asks LangGraph only for the events that this run needs, since each kind slows every step.

    `speaks` makes the graph's models stream, by having LangGraph listen for their messages.
    `copies_state` says that a node may get a copy of the state, whose changes `writes` carries back.
    """

    def __init__(
        self,
        graph: Any,
        inputs: Any,
        options: dict[str, Any],
        writes: Writes,
        *,
        speaks: bool,
        copies_state: bool,
    ) -> None:
        self._graph = graph
        self._inputs = inputs
        modes = ["values"] if copies_state else []
        if options.get("interrupt_before") or options.get("interrupt_after"):
            modes.append("updates")  # a pause between the graph's own nodes shows only there
        if speaks:
            modes.append("messages")
        self._options = {**options, "stream_mode": modes}
        self._writes = writes
        self._paused = False
        self.reached_its_end = False

    @property
    def interrupted(self) -> bool:
        return self._paused or self._writes.interrupted

    def invoke(self) -> Any:
        for mode, payload in self._graph.stream(self._inputs, **self._options):
            self._see(mode, payload)
        self.reached_its_end = True
        return self._writes.final_state

    async def ainvoke(self) -> Any:
        async for mode, payload in self._graph.astream(self._inputs, **self._options):
            self._see(mode, payload)
        self.reached_its_end = True
        return self._writes.final_state

    def _see(self, mode: str, payload: Any) -> None:
        if mode == "values":
            self._writes.saw_state(payload)
        elif mode == "updates" and "__interrupt__" in payload:
            self._paused = True
