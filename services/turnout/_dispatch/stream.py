"""`invoke`, taken step by step, so that an interrupt is still known after the run has failed."""

from __future__ import annotations

from typing import Any


class Streamed:
    def __init__(self, graph: Any, inputs: Any, options: dict[str, Any]) -> None:
        self.interrupted = False
        self._graph = graph
        self._inputs = inputs
        # Interrupts come with the values, so nobody needs the update that `invoke` builds for each node.
        self._options = {"output_keys": graph.output_channels, **options, "stream_mode": "values"}
        self._final: Any = None

    def invoke(self) -> Any:
        for values in self._graph.stream(self._inputs, **self._options):
            self._see(values)
        return self._final

    async def ainvoke(self) -> Any:
        async for values in self._graph.astream(self._inputs, **self._options):
            self._see(values)
        return self._final

    def _see(self, values: Any) -> None:
        self._final = values
        if isinstance(values, dict) and "__interrupt__" in values:
            self.interrupted = True
