"""`invoke`, taken step by step, so that an interrupt is still known after the run has failed."""

from __future__ import annotations

from typing import Any


class Streamed:
    def __init__(self, graph: Any, inputs: Any, options: dict[str, Any]) -> None:
        self.interrupted = False
        self._graph = graph
        self._inputs = inputs
        self._options = {
            "output_keys": graph.output_channels,
            **options,
            # A static interrupt shows only among the updates.
            "stream_mode": ["updates", "values"],
        }
        self._final: Any = None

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
        elif "__interrupt__" in payload:
            self.interrupted = True
