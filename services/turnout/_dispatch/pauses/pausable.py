"""One run of a resumable graph: how it starts from a pause, and how it ends in one."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langgraph.errors import GraphInterrupt
from langgraph.types import Command, Interrupt

from turnout._core.errors import InvalidOutcome
from turnout._core.outcome import Outcome
from turnout._core.turn import Turn
from turnout._dispatch.answers import as_mapping
from turnout._dispatch.pauses.memory import Memory, Record
from turnout._dispatch.pauses.pause import Pause
from turnout._dispatch.pauses.rivals import Rivals
from turnout._dispatch.pauses.steps import Steps
from turnout._dispatch.route import Route
from turnout._dispatch.writes import carry_changes
from turnout._journal.rerun import Made, Rerun
from turnout._journal.run import Run
from turnout._privacy.checksums import sha256
from turnout._runtime.copying import copy_data


class Pausable(BaseCallbackHandler):
    """`turn` is the graph's own copy. `memory` is the saver to run it on.

    Each node waits here for the checkpoint before it, which its changes in place must not get into.
    """

    run_inline = False  # that wait must not hold up an event loop

    def __init__(self, route: Route, turn: Turn, run: Run, resumed: Pause | None) -> None:
        self._route = route
        self._turn = turn
        self._run = run
        self._resumed = resumed
        self._steps = Steps()
        self._interrupts: dict[str, Interrupt] = {}  # by the step that will run again
        self._rivals = Rivals()
        self.memory = Memory(turn, self._with_hosts_changes(resumed) if resumed else ())
        earlier = [Made(*call) for call in resumed.calls] if resumed else []
        self._rerun = run.rerun = Rerun(earlier, self._step_that_would_rerun)

    def resume(self) -> Command[Any]:
        """Only the interrupt that was asked about gets the answer. Any other is asked about next."""
        assert self._resumed is not None
        adapter = self._route.to_resume
        answer = adapter(self._turn) if adapter else self._turn.user_input
        return Command(resume={self._resumed.interrupt: answer})

    @property
    def is_paused(self) -> bool:
        return bool(self._nodes())

    def question(self) -> Mapping[str, Any]:
        """The engine's answer for this turn."""
        if self._run.deferred:
            name = self._run.deferred[0].name
            raise InvalidOutcome(f"A node deferred {name} before interrupt(). Defer it afterwards.")
        value = self._first().value
        if adapter := self._route.on_interrupt:
            return as_mapping(adapter(value, self._turn))
        message = value.get("message") if isinstance(value, Mapping) else value
        if not isinstance(message, str) or not message.strip():
            raise InvalidOutcome(
                'interrupt() was given neither text nor a mapping with "message". '
                "Word it with Route(on_interrupt=...)."
            )
        return {"message": message}

    def pause(self, asking: Outcome) -> Pause:
        """Raises if the nodes could not safely run again."""
        if self._rivals.exist():
            raise InvalidOutcome(
                "Calls that run side by side in one node may each call interrupt(), and the quickest "
                "would get the answer. Give each a node or a Send of its own, or make one call at a time."
            )
        for entry in self._rerun.entries():
            if isinstance(entry.error, GraphInterrupt):
                raise InvalidOutcome(
                    f"{entry.name} called interrupt(). Ask before the effect, not inside it."
                )
        if not all(self.memory.has(step.rpartition("|")[0]) for step in self._interrupts):
            raise InvalidOutcome("A subgraph with checkpointer=False called interrupt(), and cannot resume.")
        calls = self._rerun.to_carry(self._interrupts)
        for call in calls:
            if call.kind == "write":
                raise InvalidOutcome(
                    f"A node wrote to {call.name} before interrupt(), and would write again when it resumes. "
                    f"Mark the function that does it with @effect ({call.result})."
                )
        nodes = [step.partition(":")[0] for step in self._nodes()]
        return Pause(
            interrupt=self._first().id,
            question=sha256(ascii((asking.message, asking.data))),
            nodes=nodes,
            checkpoints=self.memory.to_keep(),
            calls=[*map(list, calls)],
            context=copy_data(asking.context),
        )

    def on_chain_start(self, serialized: Any, inputs: Any, *, run_id: UUID, **run: Any) -> None:
        if step := self._steps.start(run_id, run):
            self._rivals.node_started(step, inputs)
            # `durability="sync"` would do this, but it crashes a subgraph that has `checkpointer=False`.
            self.memory.wait_for(step.rpartition("|")[0], run["metadata"]["langgraph_step"] - 1)

    def on_chain_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        if isinstance(error, GraphInterrupt) and error.args[0]:
            self._rivals.raised(error.args[0])
            if step := self._steps.of_node(run_id):
                self._interrupts[step] = error.args[0][0]

    def on_tool_start(self, serialized: Any, input_str: str, *, run_id: UUID, **run: Any) -> None:
        self._steps.start(run_id, run)
        self._rivals.tool_started(self._steps.around(run_id), run_id)

    def on_tool_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        if isinstance(error, GraphInterrupt):
            self._rivals.tool_asked(self._steps.around(run_id))
        self.on_chain_error(error, run_id=run_id)

    def _nodes(self) -> list[str]:
        """The interrupted steps of the graph itself, in an order that does not depend on their timing."""
        return sorted(step for step in self._interrupts if "|" not in step)

    def _first(self) -> Interrupt:
        return self._interrupts[self._nodes()[0]]

    def _step_that_would_rerun(self) -> str:
        """The running node or, in a subgraph that keeps no checkpoints, the node that called that."""
        path = self._steps.running().split("|")
        while len(path) > 1 and (path[-1].isdigit() or not self.memory.has("|".join(path[:-1]))):
            path.pop()
        return "|".join(path)

    def _with_hosts_changes(self, pause: Pause) -> list[Record]:
        """What the host did to the context while it waited is done to the graph's copies of it."""
        records: list[Record] = copy_data(pause.checkpoints)
        was, now, keys = pause.context, self._turn.context, self._route.context_keys
        for record in records:
            values = record["checkpoint"]["channel_values"]
            written = [value for *_, channel, value in record["writes"] if channel == "context"]
            for context in (values.get("context"), *written):
                if isinstance(context, dict):
                    carry_changes(was, now, context)
            if not record["ns"]:
                before, after = ({key: side[key] for key in keys if key in side} for side in (was, now))
                carry_changes(before, after, values)
        return records
