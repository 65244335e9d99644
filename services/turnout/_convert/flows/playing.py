"""Playing the user's Flow, to compare its graph with."""

from __future__ import annotations

import asyncio
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import cycle
from typing import Any
from unittest import mock

import libcst as cst

from turnout._convert.flows.classes import FlowClass
from turnout._convert.flows.samples import literals
from turnout._convert.flows.steps import Method
from turnout._convert.moving.sources import find
from turnout._convert.stage.isolation import around
from turnout._convert.template.stepping import outcome

_NO_TEXT = 'The Flow returned no text in any run. In the route, take the reply from values["structured"].'


class Player:
    """`rivals` are the steps that end the Flow in parallel, so that its last value is a matter of luck."""

    def __init__(self, flow: FlowClass, rivals: Sequence[str]) -> None:
        self._flow, self._rivals = flow, rivals
        self._reached: set[str] = set()
        self._gives_text = False

    def run(self, inputs: dict[str, Any]) -> tuple[Any, Any]:
        from crewai.events import MethodExecutionFinishedEvent, crewai_event_bus

        flow, results = self._flow.flow(), dict[str, Any]()
        flow.persistence, flow.suppress_flow_events = None, False

        def record(source: object, event: Any) -> None:
            if source is flow:
                results[event.method_name] = event.result
                self._reached.add(event.method_name)

        crewai_event_bus.on(MethodExecutionFinishedEvent)(record)
        try:
            last = flow.kickoff(inputs=dict(inputs))
        finally:
            crewai_event_bus.flush()
            crewai_event_bus.off(MethodExecutionFinishedEvent, record)
        state = flow._state  # `flow.state` is a locking proxy in some versions
        done = [*results.items(), ("", last)]
        final = outcome({"inputs": inputs, "fields": dict(state), "done": done}, *self._rivals)
        self._gives_text |= isinstance(final["output"], str)
        return final["output"], final["structured"]

    @contextmanager
    def guard(self) -> Iterator[None]:
        """No step waits, reads the terminal, or saves a made-up state beside the real ones."""
        asking = [method for method in self._flow.methods.values() if reads_terminal(method)]
        typed = cycle([*map(str, reversed(literals(asking))), "typed"])
        with (
            mock.patch("builtins.input", side_effect=typed),
            mock.patch("crewai.flow.persistence.decorators.PersistenceDecorator.persist_state"),
            mock.patch("time.sleep", partial(_briefly, time.sleep)),
            mock.patch("asyncio.sleep", partial(_briefly, asyncio.sleep)),
            _one_kickoff_at_a_time(),
        ):
            yield

    def unchecked(self) -> list[str]:
        missed = ", ".join(step.name for step in self._flow.steps if step.name not in self._reached)
        advice = "Give --inputs or an --answer that leads there, or compare it in shadow."
        notes = [f"Not verified, because no run finished it: {missed}. {advice}"] if missed else []
        return notes if self._gives_text else [*notes, _NO_TEXT]


def reads_terminal(method: Method) -> bool:
    calls = find(method.node, cst.Call)
    return any(method.source.code(call.func) == "input" for call in calls)


@contextmanager
def _one_kickoff_at_a_time() -> Iterator[None]:
    """Crews that a step gathers end in the order in which they began, so their results have one order."""
    locks = defaultdict[object, asyncio.Lock](asyncio.Lock)

    async def in_turn(real: Any, *arguments: Any, **options: Any) -> Any:
        async with locks[asyncio.get_running_loop()]:
            return await real(*arguments, **options)

    def to_thread(real: Any, function: Any, /, *arguments: Any, **options: Any) -> Any:
        start = partial(real, function, *arguments, **options)
        return in_turn(start) if getattr(function, "__name__", "") == "kickoff" else start()

    with (
        around("asyncio.to_thread", to_thread),
        around("crewai.Crew.akickoff", in_turn),
        around("crewai.Agent.kickoff_async", in_turn),
    ):
        yield


def _briefly(sleep: Any, seconds: float, *arguments: Any, **options: Any) -> Any:
    return sleep(min(seconds, 0.01), *arguments, **options)
