"""Writes turns and comparisons in batches, off the reply path, and rolls them up by hour."""

from __future__ import annotations

import math
import threading
from collections import Counter, deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from turnout._core.errors import StoreUnavailable
from turnout._dispatch.events import ShadowEvent, TurnEvent, golden_case_of
from turnout._dispatch.shadow_pool import Job
from turnout._privacy.masking import mask_text
from turnout._privacy.stand_ins import StandIns
from turnout._runtime.log import Outage
from turnout._runtime.process import on_fork
from turnout._runtime.threads import Repeater
from turnout._store.declines import decline_row
from turnout._store.samples import Trimmer, sample_rows
from turnout._store.schema import comparisons, hours, samples, turns
from turnout._store.store import Store
from turnout._store.unmarked import adding_unmarked, unmarked_rows

MAX_WAITING = 50_000
_BATCH = 2_000
_WRITE_SECONDS = 0.5
_LONGEST_REST = 5.0
_BUCKET_RATIO = 1.2

_Count = tuple[int, str, str, str, str]  # hour, state, engine, reason, measure


def latency_bucket(seconds: float) -> int:
    """Bucket N holds the times up to `bucket_seconds(N)`, each 20% above the last."""
    return math.ceil(math.log(max(seconds, 1e-4) / 1e-4, _BUCKET_RATIO))


def bucket_seconds(bucket: int) -> float:
    return 1e-4 * _BUCKET_RATIO**bucket


class Ledger:
    """An observer. While the store is down it holds `MAX_WAITING` events, and counts those that it drops.

    `at_risk` gives the shadow runs that the process may not live to finish. They are on record as dropped
    for as long as it gives them.
    """

    _presumed: Counter[_Count]

    def __init__(self, store: Store, name: str) -> None:
        self._store = store
        self._name = name
        self.at_risk: Callable[[], list[Job]] = list
        self._outage = Outage("ledger.write")
        self._trimmer = Trimmer(store, name)
        self._add_unmarked = adding_unmarked(store)
        insert = store.insert(hours)
        self._add_totals = insert.on_conflict_do_update(
            index_elements=list(hours.primary_key), set_={"total": hours.c.total + insert.excluded.total}
        )
        self._empty()
        on_fork(child=self._empty)  # the parent writes what was waiting
        self._repeater = Repeater(self.flush, _WRITE_SECONDS, "turnout-ledger", up_to=_LONGEST_REST)

    def __call__(self, event: object) -> None:
        if not isinstance(event, TurnEvent | ShadowEvent):
            return
        if len(self._waiting) < MAX_WAITING:
            self._waiting.append(event)
        else:
            self._drop(event)

    def flush(self) -> None:
        """Write what is waiting now, if the store is up."""
        with self._writing:
            # Read first: a run that ends in between is then counted twice for a moment, and never missed.
            at_risk = Counter(
                (_hour(job), _storable(job.state), "shadow", "dropped", "turns") for job in self.at_risk()
            )
            for _ in range(math.ceil(len(self._waiting) / _BATCH) or at_risk != self._presumed):
                batch = [self._waiting.popleft() for _ in range(min(_BATCH, len(self._waiting)))]
                with self._counting:
                    dropped = self._dropped.copy()
                counts = dropped + at_risk
                counts.subtract(self._presumed)
                try:
                    self._write(batch, counts)
                except StoreUnavailable as error:
                    self._waiting.extendleft(reversed(batch))
                    self._outage.failed(error)
                    return
                except Exception as error:  # noqa: BLE001 - trying this batch again would block all later ones
                    self._outage.failed(error)
                    for event in batch:
                        self._drop(event)
                    continue
                with self._counting:
                    self._dropped -= dropped
                self._presumed = at_risk
                self._outage.recovered()
            with suppress(StoreUnavailable):  # it is tried again, and the next write reports the outage
                self._trimmer.trim()

    def close(self) -> None:
        self._repeater.stop()
        self.flush()

    def _empty(self) -> None:
        self._waiting: deque[TurnEvent | ShadowEvent] = deque()
        self._dropped: Counter[_Count] = Counter()
        self._presumed = Counter()
        self._writing = threading.Lock()
        self._counting = threading.Lock()

    def _drop(self, event: TurnEvent | ShadowEvent) -> None:
        with self._counting:
            self._dropped[_hour(event), _storable(event.state), "ledger", "dropped", "turns"] += 1

    def _write(self, batch: list[TurnEvent | ShadowEvent], counts: Counter[_Count]) -> None:
        turn_rows = [self._turn(event, counts) for event in batch if isinstance(event, TurnEvent)]
        shadowed = [event for event in batch if isinstance(event, ShadowEvent)]
        compared = [self._comparison(event, counts) for event in shadowed]
        sampled = [row for event in shadowed for row in sample_rows(event, self._row(event))]
        sampled += filter(None, (decline_row(event, self._row(event)) for event in batch if event.declined))
        unmarked = unmarked_rows(
            (write, self._row(event))
            for event in batch
            if isinstance(event, TurnEvent)
            for write in event.unmarked
        )
        # Sorted, so that two workers never wait for each other's rows.
        totals = [
            dict(zip(("hour", "state", "engine", "reason", "measure"), count, strict=True))
            | {"dispatcher": self._name, "total": total}
            for count, total in sorted(counts.items())
            if total
        ]
        writes = [
            (turns.insert(), turn_rows),
            (comparisons.insert(), list(filter(None, compared))),
            (samples.insert(), sampled),
            (self._add_unmarked, unmarked),
            (self._add_totals, totals),
        ]
        with self._store.transaction() as db:
            for statement, rows in writes:
                if rows:
                    db.execute(statement, rows)
            if min(counts.values(), default=0) < 0:
                db.execute(hours.delete().filter_by(dispatcher=self._name, engine="shadow", total=0))
        self._trimmer.note(sampled)

    def _row(self, event: TurnEvent | ShadowEvent) -> dict[str, Any]:
        return {
            "dispatcher": self._name,
            "conversation": self._store.digest(str(event.key)),
            "state": _storable(event.state),
            "at": event.at.timestamp(),
        }

    def _turn(self, event: TurnEvent, counts: Counter[_Count]) -> dict[str, Any]:
        row = self._row(event)
        reason = "drill" if event.decision.source == "drill" else event.reason
        where = (_hour(event), row["state"], event.engine, reason)
        counts[*where, "turns"] += 1
        counts[*where, f"latency:{latency_bucket(event.seconds)}"] += 1
        if event.handoff:
            counts[*where, "handoffs"] += 1
        if event.failed:
            counts[*where, "failed"] += 1
        if event.continued:
            counts[*where, "hops"] += 1
        if event.paused:
            counts[*where, "pauses"] += 1
        if event.resumed:
            counts[*where, "resumes"] += 1
        row.update(
            engine=event.engine,
            reason=reason,
            handoff=event.handoff,
            failed=event.failed,
            seconds=event.seconds,
        )
        return row

    def _comparison(self, event: ShadowEvent, counts: Counter[_Count]) -> dict[str, Any] | None:
        row = self._row(event)
        where = (_hour(event), row["state"], "shadow", event.result)
        counts[*where, "turns"] += 1
        counts[*where, "crashed"] += any(each.path == "error" for each in event.differences)
        counts[*where, "reworded"] += bool(event.reworded)
        counts[*where, "model_calls"] += event.model_calls
        counts[*where, "replayed"] += event.model_calls_replayed
        if not event.differences:
            return None
        return {
            **row,
            "match": event.match,
            "differences": list(map(asdict, event.differences)),
            "golden": golden_case_of(event, StandIns(self._store.secret)),
        }


def _hour(event: TurnEvent | ShadowEvent | Job) -> int:
    return int(event.at.timestamp() // 3600)


def _storable(state: str) -> str:
    """An unrouted state is whatever the host sent, and one that is refused would block every batch."""
    return state if state.isidentifier() and len(state) <= 100 else mask_text(state)[:100]
