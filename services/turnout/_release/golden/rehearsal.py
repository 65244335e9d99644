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
from turnout._core.outcome import Engine, Outcome
from turnout._core.turn import Turn
from turnout._dispatch.attempt import Attempt
from turnout._intercept.settings import Intercept
from turnout._journal.dry import Answer, GoldenRun
from turnout._journal.journal import Journal
from turnout._journal.run import Run
from turnout._runtime.callers import BLOCKING, finish


@dataclass(frozen=True)
class Rehearsed:
    """`error` is what the engine itself raised, where it did. `unused` names answers that no call took."""

    outcome: Outcome | None
    error: Exception | None
    unused: tuple[str, ...]
    edges: frozenset[tuple[str, str]]
    run: GoldenRun = field(repr=False)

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
    on_graph = engine == "graph" and turn.state in dispatcher.routes
    attempt = Attempt(turn, "flag_on" if on_graph else "flag_off", run, BLOCKING)
    steps = _Steps()
    outcome = error = None
    try:
        outcome = finish(pipeline.rehearse(attempt, [steps]))
    except Exception as raised:  # noqa: BLE001 - reported as the case's failure
        # A client wraps the refusal of an unmarked write in an error of its own, which hides the cure.
        blocked = run.interceptor is not None and run.interceptor.blocked
        error = (run.refusal if blocked else attempt.graph_error) or raised
    run.abandon()
    unused = tuple(answers[at].name for at in sorted(run.unused))
    return Rehearsed(outcome, error, unused, steps.edges() if outcome else frozenset(), run)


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

    def edges(self) -> frozenset[tuple[str, str]]:
        if not self._nodes:
            return frozenset()
        steps = [{"__start__"}, *(self._nodes[step] for step in sorted(self._nodes)), {"__end__"}]
        return frozenset(edge for at in range(len(steps) - 1) for edge in product(steps[at], steps[at + 1]))
