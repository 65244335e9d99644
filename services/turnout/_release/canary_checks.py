"""The checks that `promote` makes of a state that is on its graph for a share of conversations."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from turnout._guard import canary, visits
from turnout._release.checks import Check, failed, held, moment, passed
from turnout._release.config import Thresholds
from turnout._store.store import Store


def canary_checks(
    store: Store,
    dispatcher: str,
    state: str,
    epoch: int,
    share: float,
    guard: Mapping[str, Any] | None,
    limits: Thresholds,
) -> Iterator[Check]:
    """`guard` holds the guard's settings, as a worker reports them."""
    if guard is None:
        told = "the dispatcher has guard=None, so no conversation is scored"
        then = "Remove guard=None and deploy, or take each step yourself with `turnout set`."
        yield failed("canary", state, told, then)
        return
    now, window, most = time.time(), guard["window"], guard["max_failure_rate"]
    visits.score(store, dispatcher, now - window)
    tallies = visits.read_tallies(store, dispatcher, state, epoch)
    # Evidence adds up over the steps, so without this one good step would carry a state past all the rest.
    step = [tally for tally in tallies if math.isclose(tally.share, share, rel_tol=1e-5)]
    here = sum(tally.conversations for tally in step if tally.on_graph)
    needed = max(limits.min_turns_per_day, 1)
    told = f"{here} conversations on the graph have been scored at this share (it needs {needed})"
    if waiting := visits.waiting(store, dispatcher, state, epoch):
        told += f"; {waiting} more will be, {window:g} s after each began"
    if here >= needed:
        yield passed("canary size", state, told)
    else:
        scored = moment(math.ceil((now + window) / 60) * 60)
        then = f"Run this again after {scored}, when those have been scored."
        if missing := max(needed - here - waiting, 0):
            then = (
                f"Wait until {missing} more conversation(s) have reached the graph and been scored. "
                f"The earliest that this can pass is {scored}."
            )
        yield held("canary size", state, told, then)
    for reading in canary.read(step, most):
        if reading.worse >= canary.PROMOTE_AT:
            then = f"Wait for more traffic, or step down with `turnout set {state}` and a smaller share."
            yield held("this step", state, f"at this share {reading}, which looks too many", then)
    for reading in canary.read(tallies, most):
        if reading.graph_conversations:  # with none, "canary size" has said it all
            yield _judge(state, reading, tallies, most)


def _judge(state: str, reading: canary.Reading, tallies: Sequence[canary.Tally], most: float) -> Check:
    if reading.worse >= canary.ROLL_BACK_AT:
        then = (
            f"Run `turnout rollback {state}`, fix the graph, and start again: `turnout set {state} shadow`."
        )
        return failed("canary", state, f"{reading}, which is too many to be chance", then)
    claim = (
        f"it fails in under {most * 100:g}%" if reading.metric == "failed" else "the graph is safe on this"
    )
    if reading.is_safe:
        return passed("canary", state, f"{reading}, which shows that {claim}")
    if total := canary.conversations_to_pass(reading, tallies, most):
        then = f"Wait for more traffic. At these rates it takes about {total} conversations on the graph."
    else:
        then = "Wait for more traffic. At these rates it may never pass, so look into those conversations."
    return held("canary", state, f"{reading}, which does not yet show that {claim}", then)
