"""Plays one turn on a chosen engine for the golden suite: no flags, observers, effects or fallback."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass, field
from itertools import product
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler

from turnout._app.dispatcher import Dispatcher, wiring_of
from turnout._core.errors import Decline
from turnout._core.outcome import Engine, Hop, Outcome
from turnout._core.turn import Turn
from turnout._dispatch.attempt import Attempt
from turnout._dispatch.pauses.pause import Pause
from turnout._dispatch.pipeline import MAX_HOPS, TOO_MANY_HOPS, turn_after
from turnout._intercept.settings import Intercept
from turnout._journal.dry import Answer, GoldenRun
from turnout._journal.journal import Journal
from turnout._journal.run import Run
from turnout._runtime.callers import BLOCKING, finish


@dataclass(frozen=True)
class Rehearsed:
    """`error` is what the engine itself raised, where it did. `unused` names answers that no call took.

    `states` are those that had the turn, in order. `edges` are those that each state's graph took.
    """

    outcome: Outcome | None
    error: Exception | None
    unused: tuple[str, ...]
    run: GoldenRun = field(repr=False)
    states: tuple[str, ...]
    edges: dict[str, frozenset[tuple[str, str]]]
    declined: bool
    pause: Pause | None

    @property
    def unanswered(self) -> list[str]:
        """The effects that answered None because the case gives them no answer."""
        return sorted(self.run.unanswered)


def rehearse(
    dispatcher: Dispatcher,
    turn: Turn,
    engine: Engine,
    *,
    answers: Sequence[Answer] = (),
    after: Rehearsed | None = None,
    prepare: Callable[[Run, Intercept], None] | None = None,
    resumed: Pause | None = None,
) -> Rehearsed:
    """Play `turn`. The query results of `after`, an earlier play of the same turn, are replayed.

    `prepare` may give the run of an intercepting dispatcher recorded reads, and an interceptor of its own.
    """
    pipeline = wiring_of(dispatcher).pipeline
    journal = Journal(turn)
    run = GoldenRun(journal, answers, after.run.journal if after else None)
    if prepare is not None and pipeline.intercept is not None:
        prepare(run, pipeline.intercept)
    if after is not None:
        journal.queries.update(after.run.journal.queries)
        # Effects that a query called come with its recorded result.
        journal.effects.update({at: copy(e) for at, e in after.run.journal.effects.items() if e.parents})
        run.unused &= after.run.unused
    attempts: list[Attempt] = []
    edges: dict[str, frozenset[tuple[str, str]]] = {}
    outcome = error = pause = None
    try:
        while outcome is None or isinstance(outcome, Hop):
            if outcome is not None:
                if len(attempts) > MAX_HOPS:
                    raise attempts[-1].failure(TOO_MANY_HOPS)
                turn, resumed = turn_after(outcome, turn), None
                run.hand_on()
            on_graph = engine == "graph" and turn.state in dispatcher.routes
            attempts.append(attempt := Attempt(turn, "flag_on" if on_graph else "flag_off", run, BLOCKING))
            attempt.resumed, steps = resumed and _as_stored(resumed, dispatcher), _Steps()
            outcome = finish(pipeline.rehearse(attempt, [steps]))
            if on_graph:
                taken = steps.edges(from_start=not resumed, to_end=not (attempt.pause or attempt.graph_error))
                edges[turn.state] = taken | edges.get(turn.state, frozenset())
        pause = attempt.pause and _as_stored(attempt.pause, dispatcher)
    except Exception as raised:  # noqa: BLE001 - reported as the case's failure
        # A client wraps the refusal of an unmarked write in an error of its own, which hides the cure.
        blocked = run.interceptor is not None and run.interceptor.blocked
        crash = None if isinstance(attempt.graph_error, Decline) else attempt.graph_error
        outcome, error = None, (run.refusal if blocked else crash) or raised
    run.abandon()
    unused = tuple(answers[at].name for at in sorted(run.unused))
    states = tuple(attempt.turn.state for attempt in attempts)
    declined = any(attempt.reason == "declined" for attempt in attempts)
    return Rehearsed(outcome, error, unused, run, states, edges, declined, pause)


def _as_stored(pause: Pause, dispatcher: Dispatcher) -> Pause:
    """The pause as the checkpointer would give it back. It raises for a state that could not be saved."""
    serde = dispatcher.checkpointer.serde
    return Pause(**serde.loads_typed(serde.dumps_typed(vars(pause))))


class _Steps(BaseCallbackHandler):
    """Notes which of the graph's own nodes ran at each step."""

    run_inline = True

    def __init__(self) -> None:
        self._root: UUID | None = None
        self._nodes: dict[int, set[str]] = {}

    def on_chain_start(
        self,
        serialized: dict[str, Any],
        inputs: dict[str, Any],
        *,
        run_id: UUID,
        parent_run_id: UUID | None = None,
        metadata: dict[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        if self._root is None:
            self._root = run_id
        elif parent_run_id == self._root and metadata and metadata.get("langgraph_node") != "__start__":
            self._nodes.setdefault(metadata["langgraph_step"], set()).add(metadata["langgraph_node"])

    def edges(self, *, from_start: bool, to_end: bool) -> frozenset[tuple[str, str]]:
        if not self._nodes:
            return frozenset()
        steps = [self._nodes[step] for step in sorted(self._nodes)]
        steps = [{"__start__"} if from_start else set(), *steps, {"__end__"} if to_end else set()]
        return frozenset(edge for at in range(len(steps) - 1) for edge in product(steps[at], steps[at + 1]))
