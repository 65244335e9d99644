"""A rehearsed rollback: hold a state on legacy, time the workers, and let go."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace

import sqlalchemy as sa

from turnout._core.errors import ConfigError
from turnout._flags.decision import Opinion
from turnout._flags.values import flag_name
from turnout._release.positions import Position, known_routes, positions
from turnout._release.rollout import TIMEOUT_SECONDS, find_flag, obstacles, unconfirmed
from turnout._release.schema import suggest
from turnout._store.fleet import POLL_SECONDS, Confirmation, confirm, members
from turnout._store.runtime_flags import Change, PastChange, change_flags, history, write_flag
from turnout._store.schema import Now, drills, flags
from turnout._store.store import Store

# How long a hold outlives the longest that its drill can take, when the drill is killed.
_GRACE_SECONDS = 2.0


@dataclass(frozen=True)
class Drill:
    """`before` and `after` are where the state stood. `meanwhile` are others' changes, which stand."""

    state: str
    problems: tuple[str, ...]
    held: Confirmation = Confirmation()  # noqa: RUF009 - frozen
    lifted: Confirmation = Confirmation()  # noqa: RUF009 - frozen
    before: tuple[Position, ...] = ()
    after: tuple[Position, ...] = ()
    meanwhile: tuple[PastChange, ...] = ()

    @property
    def passed(self) -> bool:
        return not self.problems


def run_drill(
    store: Store,
    name: str,
    change: Change,
    *,
    timeout: float = TIMEOUT_SECONDS,
    hold: float = 0.0,
    interrupted: Callable[[], bool] = lambda: False,
) -> Drill:
    """Drill one state, keeping it on legacy for `hold` seconds once confirmed, and record the result."""
    flag = find_flag(store, name, change.scope)
    routes = known_routes(store, change.scope)
    state = next((state for state in routes if flag_name(state) == flag), None)
    if state is None and routes:
        raise ConfigError(f'A drill takes one state, and "{name}" is not one. {suggest(name, routes)}')
    before = positions((worker for worker in members(store, change.scope) if worker.live), [flag])
    if state is None or all(position.standing.reason == "no_legacy" for position in before):
        why = "There is no legacy to go back to" if before else "No live worker routes this state"
        drill = Drill(state or flag, (f"{why}, so nothing was drilled.",))
        _record(store, drill, change)
        return drill

    grip = _Hold(store, flag, replace(change, source="drill"), timeout + hold + _GRACE_SECONDS)
    try:
        held = confirm(
            store, grip.take, [flag], dispatcher=change.scope, timeout=timeout, interrupted=interrupted
        )
        deadline = time.monotonic() + hold
        while time.monotonic() < deadline and not interrupted():
            time.sleep(POLL_SECONDS)
        cut_short = interrupted()
    finally:
        lifted = confirm(store, grip.release, [flag], dispatcher=change.scope, timeout=timeout)

    problems = [
        *unconfirmed(held),
        *obstacles(positions(held.confirmed, [flag]), Opinion(flag, "drill", "false")),
        *(f"{worker.label} has not confirmed that the hold is lifted." for worker in lifted.missing),
    ]
    if not held.workers:
        problems.append("Every worker ended before it confirmed.")
    if cut_short:
        problems.append("The drill was interrupted.")
    meanwhile = tuple(
        past
        for past in history(store, routes[state], change.scope, after=grip.taken)
        if past.id != grip.released
    )
    drill = Drill(
        state, tuple(problems), held, lifted, before, positions(lifted.confirmed, [flag]), meanwhile
    )
    _record(store, drill, change)
    return drill


class _Hold:
    """The drill's own row. It lapses by itself, and the operator's flag is never touched."""

    def __init__(self, store: Store, flag: str, change: Change, lasts: float) -> None:
        self._store, self._flag, self._change, self._lasts = store, flag, change, lasts
        self.taken = self.released = 0

    def take(self) -> int:
        self.taken = change_flags(
            self._store, {self._flag: "false"}, replace(self._change, lasts=self._lasts)
        )
        return self.taken

    def release(self) -> int:
        """Returns the change after which workers no longer have this hold."""
        with self._store.transaction(lock="flags") as db:
            standing = list(db.scalars(sa.select(flags.c.change_id)))
            if self.taken not in standing:  # a later change, or another drill, has replaced it
                return max(standing, default=0)
            self.released = write_flag(
                self._store, db, self._flag, "", replace(self._change, action="restore")
            )
            return self.released


def _record(store: Store, drill: Drill, change: Change) -> None:
    """One row for each dispatcher that took part, since each is gated alone."""
    confirmed = Counter(worker.dispatcher for worker in drill.held.confirmed)
    awaited = confirmed + Counter(worker.dispatcher for worker in drill.held.missing)
    with store.transaction() as db:
        for dispatcher in awaited or [change.dispatcher]:
            db.execute(
                drills.insert().values(
                    dispatcher=dispatcher,
                    state=drill.state,
                    author=change.author,
                    workers=awaited[dispatcher],
                    confirmed=confirmed[dispatcher],
                    seconds=drill.held.seconds,
                    passed=drill.passed,
                    at=Now(),
                )
            )
