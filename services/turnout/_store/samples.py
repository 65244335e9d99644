"""A bounded, uniform sample of shadow runs: where each differed, and the wording that needs a judge.

Each run draws a random lot. The sample of any stretch from a whole hour until now is its `SIZE` lowest lots,
whichever workers wrote them, so a run that has `SIZE` lower lots in its own hour or later is never needed.
"""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from os.path import commonprefix
from random import SystemRandom
from typing import Any, Literal

import sqlalchemy as sa

from turnout._dispatch.events import ShadowEvent
from turnout._parity.difference import Difference, Rewording
from turnout._parity.facts import amounts_conflict
from turnout._store.schema import samples
from turnout._store.store import Store

SIZE = 4_000
AMOUNT = "an amount of money"
"""Among a run's fields when two of its texts state different amounts."""

_TRIM_EVERY = 500
_MAX_FIELDS = 200
_MAX_PAIRS = 10
_MAX_CHARACTERS = 8_000
_dice = SystemRandom()  # the host may have seeded the shared one

Side = Literal["graph", "baseline", "declined"]


@dataclass
class Pair:
    """Two masked texts, which `passed` the route's rule or not. `same` is the verdict of `judge`."""

    path: str
    legacy: str
    other: str
    passed: bool
    judge: str | None = None
    same: bool | None = None


@dataclass(frozen=True)
class SampledRun:
    """One play set against legacy's answer. `request` is where its model requests parted from legacy's."""

    fields: frozenset[str]
    pairs: tuple[Pair, ...]
    request: Difference | None = None
    id: int = 0


def runs_of(event: ShadowEvent) -> Iterator[tuple[Side, SampledRun]]:
    if event.skipped is None:
        yield "graph", _run(event.differences, event.reworded, event.request_difference)
    if event.baseline is not None:
        yield "baseline", _run(event.baseline, event.baseline_reworded, None)


def _run(
    found: Sequence[Difference], reworded: Sequence[Rewording], request: Difference | None
) -> SampledRun:
    counted = [each for each in found if not each.ignored]
    texts = [each for each in counted if type(each.legacy) is str and type(each.graph) is str]
    fields = {each.path for each in counted[:_MAX_FIELDS]}
    if any(amounts_conflict(each.legacy, each.graph) for each in texts[:_MAX_FIELDS]):
        fields.add(AMOUNT)
    # A reply that failed its rule may yet be put down to noise, and must then be judged too.
    to_judge = [*(each for each in texts if each.path == "message"), *reworded][:_MAX_PAIRS]
    return SampledRun(frozenset(fields), tuple(map(_pair, to_judge)), request)


def _pair(found: Difference) -> Pair:
    """Texts that are too long are cut around the place where they first part."""
    texts = [str(found.legacy), str(found.graph)]
    too_long = max(map(len, texts)) > _MAX_CHARACTERS
    shared = len(commonprefix(texts))  # noqa: RUF071 - these are no paths
    start = max(shared - _MAX_CHARACTERS // 2, 0) if too_long else 0
    legacy, other = (text[start : start + _MAX_CHARACTERS] for text in texts)
    return Pair(found.path, legacy, other, passed=isinstance(found, Rewording))


def sample_rows(event: ShadowEvent, row: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """`row` has the columns that all of the ledger's tables share."""
    return (sample_row(row, side, run) for side, run in runs_of(event))


def sample_row(row: dict[str, Any], side: Side, run: SampledRun) -> dict[str, Any]:
    return {
        **row,
        "side": side,
        "lot": _dice.random(),
        "fields": sorted(run.fields),
        "pairs": list(map(asdict, run.pairs)),
        "request": run.request and asdict(run.request),
    }


class Trimmer:
    """Deletes the runs that no sample needs: after a worker's first of a state, and now and then."""

    def __init__(self, store: Store, dispatcher: str) -> None:
        self._store = store
        self._dispatcher = dispatcher
        self._credit: Counter[tuple[str, str]] = Counter()

    def note(self, written: Iterable[dict[str, Any]]) -> None:
        self._credit.subtract((row["state"], row["side"]) for row in written)

    def trim(self) -> None:
        for state, side in [which for which, credit in self._credit.items() if credit < 0]:
            needless = list(self._needless(state, side))
            for start in range(0, len(needless), _TRIM_EVERY):
                with self._store.transaction(lock="samples") as db:
                    db.execute(
                        samples.delete().where(samples.c.id.in_(needless[start : start + _TRIM_EVERY]))
                    )
            self._credit[state, side] = _TRIM_EVERY

    def _needless(self, state: str, side: str) -> Iterator[int]:
        query = sa.select(*samples.c["id", "lot", "at"]).filter_by(
            dispatcher=self._dispatcher, state=state, side=side
        )
        with self._store.connection() as db:
            rows = db.execute(query).all()
        lowest: list[float] = []  # negated, so that the highest of them is first
        for row in sorted(rows, key=lambda row: (-(row.at // 3600), row.lot)):
            if len(lowest) < SIZE:
                heapq.heappush(lowest, -row.lot)
            elif heapq.heappushpop(lowest, -row.lot) == -row.lot:
                yield row.id


def read_sample(
    store: Store, dispatcher: str, state: str, side: Side, start: float, end: float, size: int
) -> list[SampledRun]:
    """In the order of their lots, so that the first few are a uniform sample too."""
    query = (
        sa.select(*samples.c["id", "fields", "pairs", "request"])
        .filter_by(dispatcher=dispatcher, state=state, side=side)
        .where(samples.c.at >= start, samples.c.at < end)
        .order_by(samples.c.lot)
        .limit(size)
    )
    with store.connection() as db:
        rows = db.execute(query).all()
    return [
        SampledRun(
            frozenset(row.fields),
            tuple(Pair(**pair) for pair in row.pairs),
            Difference(**row.request) if row.request else None,
            row.id,
        )
        for row in rows
    ]


def save_verdicts(store: Store, run: SampledRun) -> None:
    with store.connection() as db:
        db.execute(samples.update().filter_by(id=run.id).values(pairs=list(map(asdict, run.pairs))))


def last_sampled(store: Store, dispatcher: str | None) -> dict[tuple[str, str], float]:
    """By dispatcher and state, the time of the newest run that was compared."""
    by = samples.c["dispatcher", "state"]
    query = sa.select(*by, sa.func.max(samples.c.at).label("last")).group_by(*by)
    query = query.where(samples.c.side != "declined")
    with store.connection() as db:
        rows = db.execute(query if dispatcher is None else query.filter_by(dispatcher=dispatcher))
        return {(row.dispatcher, row.state): row.last for row in rows}
