"""Flags that operators change while workers run, with who changed them and why."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import sqlalchemy as sa

from turnout._core.errors import TurnoutError
from turnout._flags.standing import Standing, reach
from turnout._flags.values import parse
from turnout._store.schema import EVERY_DISPATCHER, Now, flag_changes, flags, workers
from turnout._store.store import Store

Source = Literal["store", "drill"]

_CURRENT = sa.select(flags, Now().label("now")).order_by(flags.c.dispatcher != EVERY_DISPATCHER)


@dataclass(frozen=True)
class RuntimeFlags:
    """What one dispatcher reads from the store. `change_id` is the newest change that this reflects."""

    store: dict[str, str]
    drill: dict[str, str]
    change_id: int
    epochs: dict[str, int]

    def epoch(self, names: Iterable[str]) -> int:
        """The change that last lifted a rollback from one of these flags. The canary starts afresh there."""
        return max(self.epochs.get(name, 0) for name in names)

    def unread_by(self, standing: Standing, names: Iterable[str]) -> bool:
        """Whether a worker that stands so has yet to read what the store now says about these flags."""
        read = {opinion.flag: opinion.value for opinion in standing.opinions if opinion.source == "store"}
        stored = {name: value for name in names if (value := self.store.get(name))}
        return standing.reason not in ("no_route", "no_legacy") and read != stored


class Superseded(TurnoutError):
    """Someone else changed a flag first, so nothing was written."""


def is_off(value: str) -> bool:
    """Whether this value is an opinion, and sends everyone to legacy."""
    return bool(value) and not any(reach(rule)[0] for rule in parse(value) or ())


def current_flags(store: Store, dispatcher: str) -> RuntimeFlags:
    with store.connection() as db:
        return read_flags(db, dispatcher)


def read_flags(db: sa.Connection, dispatcher: str) -> RuntimeFlags:
    values: dict[str, dict[str, str]] = {"store": {}, "drill": {}}
    epochs: dict[str, int] = {}
    rows = db.execute(_CURRENT).all()
    for row in rows:
        if row.dispatcher in (EVERY_DISPATCHER, dispatcher) and (row.until is None or row.until > row.now):
            values[row.source][row.flag] = row.value
            epochs[row.flag] = max(epochs.get(row.flag, 0), row.epoch)
    return RuntimeFlags(
        values["store"], values["drill"], max((row.change_id for row in rows), default=0), epochs
    )


@dataclass(frozen=True)
class Change:
    """`action` is what the history calls it: set, unset, rollback, drill, restore and so on."""

    action: str
    author: str
    reason: str = ""
    dispatcher: str = EVERY_DISPATCHER
    source: Source = "store"
    lasts: float | None = None
    evidence: Mapping[str, Any] | None = None

    @property
    def scope(self) -> str | None:
        """The one dispatcher that this is for, or None for all."""
        return None if self.dispatcher == EVERY_DISPATCHER else self.dispatcher


@dataclass(frozen=True)
class PastChange:
    """`before` is the value that was in force. If dispatchers had different ones, it names each."""

    id: int
    dispatcher: str
    flag: str
    action: str
    before: str
    after: str
    author: str
    reason: str
    evidence: Mapping[str, Any] | None
    at: float

    @property
    def is_drill(self) -> bool:
        """A drill's hold, or its end. Neither changes the operators' value."""
        return self.action in ("drill", "restore")


def history(
    store: Store,
    names: Collection[str] | None = None,
    dispatcher: str | None = None,
    *,
    after: int = 0,
    limit: int | None = None,
) -> list[PastChange]:
    """The changes to these flags, or to all, that reach a dispatcher, newest first. `after` is an id."""
    query = sa.select(flag_changes).where(flag_changes.c.id > after)
    if names is not None:
        query = query.where(flag_changes.c.flag.in_(names))
    if dispatcher is not None:
        query = query.where(flag_changes.c.dispatcher.in_([dispatcher, EVERY_DISPATCHER]))
    with store.connection() as db:
        rows = db.execute(query.order_by(flag_changes.c.id.desc()).limit(limit))
        return [PastChange(**row._asdict()) for row in rows]


def explain_changes(store: Store, ids: Collection[int], author: str, reason: str, nobody: str) -> None:
    """Fill in what changes made in a hurry left out: a reason, and the author if that is `nobody`."""
    these = flag_changes.update().where(flag_changes.c.id.in_(ids))
    with store.transaction() as db:
        db.execute(these.where(flag_changes.c.author == nobody).values(author=author))
        db.execute(these.where(flag_changes.c.reason == "").values(reason=reason))


def changed_at(store: Store, change_id: int) -> float:
    """When a change was made. Id 0, the epoch before any rollback, is the start of time."""
    with store.connection() as db:
        return db.scalar(sa.select(flag_changes.c.at).where(flag_changes.c.id == change_id)) or 0.0


def change_flags(
    store: Store,
    values: Mapping[str, str],
    change: Change,
    unless_changed: tuple[Collection[str], int] | None = None,
) -> int:
    """Set flags together, an empty value being none. Returns the change id that workers will confirm.

    `unless_changed` names flags and a change id: if one has changed since for a dispatcher that this change
    reaches, this raises `Superseded`.
    """
    # One at a time, so that a worker that has seen a change has seen every earlier one.
    with store.transaction(lock="flags") as db:
        if unless_changed is not None:
            names, since = unless_changed
            later = sa.exists().where(flags.c.flag.in_(names), flags.c.change_id > since)
            if change.scope is not None:
                later = later.where(flags.c.dispatcher.in_([change.scope, EVERY_DISPATCHER]))
            if db.scalar(sa.select(later)):
                raise Superseded
        return max(write_flag(store, db, flag, value, change) for flag, value in values.items())


def write_flag(store: Store, db: sa.Connection, flag: str, value: str, change: Change) -> int:
    """One flag of `change_flags`, for a caller that holds the "flags" lock and has checks of its own."""
    before = getattr(read_flags(db, change.dispatcher), change.source).get(flag, "")
    change_id: int = db.execute(
        flag_changes.insert()
        .values(
            dispatcher=change.dispatcher,
            flag=flag,
            action=change.action,
            before=_in_force(db, flag, change, before),
            after=value,
            author=change.author,
            reason=change.reason,
            evidence=change.evidence,
            at=Now(),
        )
        .returning(flag_changes.c.id)
    ).scalar_one()
    replaced = flags.delete().where(flags.c.flag == flag)
    if change.source == "drill":  # whereas an operator's change also ends a drill
        replaced = replaced.where(flags.c.source == "drill")
    if change.dispatcher != EVERY_DISPATCHER:
        replaced = replaced.where(flags.c.dispatcher == change.dispatcher)
    old = db.execute(replaced.returning(flags.c.source, flags.c.value, flags.c.epoch)).all()
    was_off = is_off(before) or any(row.source == "store" and is_off(row.value) for row in old)
    lifts = change.source == "store" and was_off and not is_off(value)
    db.execute(
        flags.insert().values(
            dispatcher=change.dispatcher,
            flag=flag,
            source=change.source,
            value=value,
            change_id=change_id,
            epoch=change_id if lifts else max((row.epoch for row in old), default=0),
            until=None if change.lasts is None else Now() + change.lasts,
        )
    )
    return change_id


def _in_force(db: sa.Connection, flag: str, change: Change, shared: str) -> str:
    """What a change replaces. One for every dispatcher also replaces their own values."""
    if change.scope is not None or change.source == "drill":
        return shared
    own = sa.select(flags.c.dispatcher, flags.c.value).where(
        flags.c.flag == flag, flags.c.source == "store", flags.c.dispatcher != EVERY_DISPATCHER
    )
    values: dict[str, str] = {row.dispatcher: row.value for row in db.execute(own)}
    if not values:
        return shared
    for worker in db.execute(sa.select(workers.c.dispatcher, workers.c.report).distinct()):
        if any(flag in route["flags"] for route in worker.report["routes"].values()):
            values.setdefault(worker.dispatcher, shared)
    if len(distinct := set(values.values())) == 1:
        return distinct.pop()
    return "; ".join(f"{value or 'unset'} for {name}" for name, value in sorted(values.items()))
