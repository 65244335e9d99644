"""One worker's guard: it watches turns, and stores a rollback that every worker then follows."""

from __future__ import annotations

import logging
import os
import threading
from collections import Counter, deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import asdict
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple

from turnout._core.errors import ConfigError, StoreUnavailable
from turnout._dispatch.events import RollbackEvent, TurnEvent, is_excused
from turnout._guard import canary, visits
from turnout._guard.settings import Guard
from turnout._guard.webhook import announce
from turnout._runtime import log
from turnout._runtime.process import on_fork
from turnout._runtime.threads import Repeater, in_background
from turnout._store.ledger import MAX_WAITING
from turnout._store.runtime_flags import Change, is_off, read_flags, write_flag
from turnout._store.worker import Worker

ACTION = "auto-rollback"
_CHECK_SECONDS = 0.25
_LONGEST_REST = 5.0


class _Verdict(NamedTuple):
    epoch: int
    reason: str
    evidence: dict[str, Any]


class Monitor:
    """An observer. `flags` are those of each routed state, its own first."""

    def __init__(
        self,
        guard: Guard,
        worker: Worker,
        flags: Mapping[str, Sequence[str]],
        publish: Callable[[object], None],
        clock: Callable[[], datetime],
    ) -> None:
        self._guard = guard
        self._worker = worker
        self._flags = flags
        self._publish = publish
        self._clock = clock
        self._webhook = guard.webhook or os.environ.get("TURNOUT_GUARD_WEBHOOK")
        if self._webhook and not self._webhook.startswith(("http://", "https://")):
            raise ConfigError("The guard's webhook must be an http:// or https:// address.")
        self._empty()
        on_fork(child=self._empty)
        self._repeaters = (
            Repeater(self._act_on_tripwires, _CHECK_SECONDS, "turnout-tripwires"),
            Repeater(self._check, _CHECK_SECONDS, "turnout-guard", up_to=_LONGEST_REST),
        )

    def __call__(self, event: object) -> None:
        if not isinstance(event, TurnEvent) or is_excused(event):
            return
        decision, state = event.decision, event.state
        on_graph = decision.mode == "graph"
        if not (on_graph or decision.is_control):
            return
        epoch = self._worker.flags.epoch(self._flags[state])
        # What legacy does with a declined turn is not the graph's doing, unless the journal had to refuse it.
        declined = event.declined and not event.refused
        failed = on_graph and not declined and (event.fell_back or event.failed)
        if on_graph and not declined:
            self._trip(event, epoch, failed)
        if decision.share is not None or not decision.by_rule:  # a tenant forced by a rule is no sample
            slow, at = event.seconds > self._guard.slow_seconds, event.at.timestamp()
            share = 1.0 if decision.share is None else decision.share
            self._seen.append(
                visits.Sighting(
                    str(event.key), state, epoch, share, on_graph, at, failed, event.handoff, slow, declined
                )
            )
            if failed and (state, epoch) not in self._answered:
                self._only_failed.append((state, epoch, event.error))

    def flush(self) -> None:
        self._check()
        wait(list(self._postings))

    def _check(self) -> None:
        """Act on tripwires, score the conversations whose window has closed, and act on the test."""
        with self._checking:
            try:
                self._act()
                self._score()
                self._act()
            except StoreUnavailable:
                return  # the worker logs the outage, and what is pending waits for the next round

    def _act_on_tripwires(self) -> None:
        """Unlike scoring, this needs the store only after a verdict, so load need not slow it."""
        with self._checking, suppress(StoreUnavailable):
            self._act()

    def close(self) -> None:
        for repeater in self._repeaters:
            repeater.stop()
        self.flush()

    def _empty(self) -> None:
        self._checking = threading.RLock()
        self._seen: deque[visits.Sighting] = deque(maxlen=MAX_WAITING)
        self._failures: Counter[tuple[str, int]] = Counter()
        self._answered: set[tuple[str, int]] = set()
        self._only_failed: deque[tuple[str, int, str | None]] = deque(maxlen=MAX_WAITING)
        self._verdicts: dict[str, _Verdict] = {}
        self._unread = set(self._flags)  # a worker may have died between scoring and acting
        self._postings: deque[Future[None]] = deque(maxlen=20)

    def _trip(self, event: TurnEvent, epoch: int, failed: bool) -> None:
        """These act at once, outside the test's bound on false alarms."""
        run = self._failures[event.state, epoch] = self._failures[event.state, epoch] + 1 if failed else 0
        if not failed:
            self._answered.add((event.state, epoch))
        if event.refused:
            reason, tripwire = "The journal refused an effect.", "refused_effect"
        elif run >= self._guard.consecutive_failures:
            reason, tripwire = f"The graph failed {run} times in a row.", "consecutive_failures"
        else:
            return
        self._verdicts.setdefault(
            event.state, _Verdict(epoch, reason, {"tripwire": tripwire, "error": event.error})
        )

    def _trip_across_workers(self, state: str, epoch: int, error: str | None) -> None:
        """A worker that has seen nothing but failures may not live to see enough of them."""
        count = self._guard.consecutive_failures
        if visits.latest_all_failed(self._worker.store, self._worker.name, state, epoch, count):
            reason = f"The graph failed in {count} conversations in a row."
            evidence = {"tripwire": "consecutive_failures", "error": error}
            self._verdicts.setdefault(state, _Verdict(epoch, reason, evidence))

    def _score(self) -> None:
        store, name, window = self._worker.store, self._worker.name, self._guard.window_seconds
        now = self._clock().timestamp()  # first, so that no turn from before it is still unrecorded
        only_failed = [self._only_failed.popleft() for _ in range(len(self._only_failed))]
        if batch := [self._seen.popleft() for _ in range(len(self._seen))]:
            try:
                visits.record(store, name, batch, window)
            except StoreUnavailable:
                self._seen.extendleft(reversed(batch))
                raise
            self._unread.update(seen.state for seen in batch)  # `promote` scores too, and never acts
        for (state, epoch), error in {(state, epoch): error for state, epoch, error in only_failed}.items():
            self._trip_across_workers(state, epoch, error)
        self._unread |= visits.score(store, name, now - window) & self._flags.keys()
        for state in sorted(self._unread):
            epoch = self._worker.flags.epoch(self._flags[state])
            readings = canary.read(
                visits.read_tallies(store, name, state, epoch), self._guard.max_failure_rate
            )
            worst = max(readings, key=lambda reading: reading.worse)
            if worst.worse >= canary.ROLL_BACK_AT:
                reason = f"{str(worst).capitalize()}, which is too many to be chance."
                self._verdicts.setdefault(state, _Verdict(epoch, reason, asdict(worst)))
            self._unread.discard(state)

    def _act(self) -> None:
        for state, verdict in self._verdicts.copy().items():
            stored = self._store(state, verdict)
            del self._verdicts[state]
            if stored:
                event = RollbackEvent(
                    self._worker.name, state, verdict.reason, verdict.evidence, self._clock()
                )
                self._worker.tick()
                log.emit(logging.ERROR, "guard.rolled_back", state=state, reason=verdict.reason)
                self._publish(event)
                if self._webhook:
                    self._postings.append(
                        in_background(partial(announce, self._webhook, event), may_hang=True)
                    )

    def _store(self, state: str, verdict: _Verdict) -> bool:
        """False when the state is already rolled back, or has been given a fresh start since the verdict."""
        store, flags = self._worker.store, self._flags[state]
        change = Change(ACTION, "guard", verdict.reason, self._worker.name, evidence=verdict.evidence)
        with store.transaction(lock="flags") as db:
            current = read_flags(db, self._worker.name)
            if current.epoch(flags) != verdict.epoch or is_off(current.store.get(flags[0], "")):
                return False
            write_flag(store, db, flags[0], "false", change)
        return True
