"""`invoke`, taken step by step, so that an interrupt is still known after the run has failed."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from turnout._dispatch.writes import Writes


class Stepwise:
    """`speaks` makes the graph's models stream, by having LangGraph listen for their messages."""

    def __init__(
        self, graph: Any, inputs: Any, options: dict[str, Any], writes: Writes, *, speaks: bool
    ) -> None:
        self._graph = graph
        self._inputs = inputs
        # A pause between the graph's own nodes shows only among the updates, which are not free.
        may_pause = options.get("interrupt_before") or options.get("interrupt_after")
        modes = ["updates", "values"] if may_pause else ["values"]
        self._options = {**options, "stream_mode": [*modes, "messages"] if speaks else modes}
        self._writes = writes
        self._paused = False
        self._final: Any = None

    @property
    def interrupted(self) -> bool:
        return self._paused or self._writes.interrupted

    def invoke(self) -> Any:
        for mode, payload in self._graph.stream(self._inputs, **self._options):
            self._see(mode, payload)
        return self._final

    async def ainvoke(self) -> Any:
        async for mode, payload in self._graph.astream(self._inputs, **self._options):
            self._see(mode, payload)
        return self._final

    def _see(self, mode: str, payload: Any) -> None:
        if mode == "values":
            self._final = payload
            self._writes.saw_state(payload)
        elif mode == "updates" and "__interrupt__" in payload:
            self._paused = True
