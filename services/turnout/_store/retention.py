"""Erasing what the store holds."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from turnout._core.turn import ConversationKey
from turnout._store import schema
from turnout._store.doubts import UNSETTLED
from turnout._store.host_tables import Rows, registered
from turnout._store.schema import Now, calls, workers
from turnout._store.store import Store, stored_key

BATCH = 500
# SQLite has one writer and no queue for it: without a gap, a waiting turn would keep missing its chance.
_GAP_SECONDS = 0.02

_Condition = sa.ColumnElement[bool]


@dataclass(frozen=True)
class Forgotten:
    """The rows erased, by table, and the names of the erased effects that were running, in doubt or owed.

    `waiting` names the host's tables whose pending work kept the journal and the host's rows.
    """

    rows: Mapping[str, int]
    in_doubt: tuple[str, ...]
    waiting: tuple[str, ...]


@dataclass(frozen=True)
class Pruned:
    """What was deleted, or would be. `keyed_effects` and rows of `host_tables` go with `conversations`."""

    turns: int
    comparisons: int
    samples: int
    unmarked: int
    visits: int
    calls: int
    workers: int
    conversations: int
    keyed_effects: int
    host_tables: Mapping[str, int]


def forget(
    store: Store, key: ConversationKey, dispatcher: str | None = None, *, force: bool = True
) -> Forgotten:
    """Erase one conversation, for one dispatcher or all. Its rows in the host's tables go with the last.

    Without `force`, those rows all stay while one of them is pending, since its work may need the others.
    So does the journal: the work may have begun, and its next try must not repeat an effect.
    """
    name = stored_key(key)
    digest = store.digest(name)
    # The conversation's row goes first: a turn in flight then fails to commit anything more.
    known_as = {
        schema.conversations: name,
        schema.messages: name,
        schema.calls: name,
        schema.turns: digest,
        schema.comparisons: digest,
        schema.samples: digest,
        schema.unmarked: digest,
        schema.visits: digest,
    }
    unsettled = sa.select(calls.c.name).where(
        calls.c.conversation == name, calls.c.status.in_(UNSETTLED), _of(calls, dispatcher)
    )
    rows, in_doubt = {}, tuple[str, ...]()
    hosts = registered(store)
    held_elsewhere = sa.exists().where(
        schema.conversations.c.conversation == name, ~_of(schema.conversations, dispatcher)
    )
    pending = {} if force else {host.name: host.has_pending(name) for host in hosts}
    spared = sa.or_(held_elsewhere, *pending.values())
    with store.transaction(lock=name) as db:
        waiting = tuple(host for host, is_pending in pending.items() if db.scalar(sa.select(is_pending)))
        for table, known in known_as.items():
            if table is calls and waiting:
                rows[_label(table)] = 0
                continue
            if table is calls:
                in_doubt = tuple(db.scalars(unsettled.order_by(calls.c.at)))
            erase = table.delete().where(table.c.conversation == known, _of(table, dispatcher))
            rows[_label(table)] = db.execute(erase).rowcount
        for host in hosts:
            rows[_host_label(host)] = host.erase(db, (host.conversation == name) & ~spared)
    return Forgotten(rows, in_doubt, waiting)


def prune(
    store: Store,
    days: int,
    *,
    dispatcher: str | None = None,
    conversations: bool = False,
    dry_run: bool = False,
) -> Pruned:
    """Delete what is older than `days`, in short transactions. It is safe to interrupt and to run again."""
    with store.connection() as db:
        cutoff = db.execute(sa.select(Now())).scalar_one() - days * 86_400
    newer = workers.alias()
    old = {
        schema.turns: schema.turns.c.at < cutoff,
        schema.comparisons: schema.comparisons.c.at < cutoff,
        schema.samples: schema.samples.c.at < cutoff,
        schema.unmarked: schema.unmarked.c.at < cutoff,
        schema.visits: schema.visits.c.at < cutoff,
        # A redelivery needs all of its message's journal, so that goes whole or not at all.
        calls: sa.and_(
            calls.c.at < cutoff,
            calls.c.kind != "keyed",
            ~_has_needed_call(calls, cutoff, "message"),
        ),
        # Commands learn a dispatcher's routes from its newest worker.
        workers: sa.and_(
            workers.c.seen_at < cutoff,
            sa.exists().where(
                newer.c.dispatcher == workers.c.dispatcher, newer.c.seen_at > workers.c.seen_at
            ),
        ),
    }
    deleted = {
        _label(table): _delete(store, table, where & _of(table, dispatcher), dry_run)
        for table, where in old.items()
    }
    if not conversations:
        return Pruned(**deleted, conversations=0, keyed_effects=0, host_tables={})
    hosts = registered(store)
    idle = _idle(cutoff, dispatcher, hosts)
    # The host's rows go first, since after an interruption only their conversation would lead to them.
    of_hosts = {
        _host_label(host): _erase_rows(
            store, host, _left_behind(host, hosts, idle, cutoff, dispatcher), dry_run
        )
        for host in hosts
    }
    keyed = list(_erase_idle(store, idle, dry_run))
    return Pruned(**deleted, conversations=len(keyed), keyed_effects=sum(keyed), host_tables=of_hosts)


def _label(table: sa.Table) -> str:
    return table.name.removeprefix("turnout_")


def _host_label(host: Rows) -> str:
    """Its name, unless a report has that for a count of turnout's own, which it would replace."""
    ours = {*map(_label, schema.metadata.tables.values()), "keyed_effects", "checkpoints"}
    return f"{host.name} (yours)" if host.name in ours else host.name


def _of(table: sa.Table, dispatcher: str | None) -> _Condition:
    return sa.true() if dispatcher is None else table.c.dispatcher == dispatcher


def _has_needed_call(table: sa.Table, cutoff: float, *also_by: str) -> _Condition:
    """Whether the row's conversation has a call that is recent or unsettled."""
    other = calls.alias()
    same = [other.c[column] == table.c[column] for column in ("conversation", "dispatcher", *also_by)]
    return sa.exists().where(*same, other.c.status.in_(UNSETTLED) | (other.c.at >= cutoff)).correlate(table)


def _batches(store: Store, table: sa.Table, where: _Condition) -> Iterator[Sequence[sa.Row[Any]]]:
    """The primary keys of matching rows, found by plain reads so that searching holds no lock."""
    key = list(table.primary_key)
    page = first = sa.select(*key).where(where).order_by(*key).limit(BATCH)
    while True:
        with store.connection() as db:
            rows = db.execute(page).all()
        if not rows:
            return
        yield rows
        page = first.where(sa.tuple_(*key) > tuple(rows[-1]))


def _delete(store: Store, table: sa.Table, where: _Condition, dry_run: bool) -> int:
    total = 0
    for rows in _batches(store, table, where):
        if dry_run:
            total += len(rows)
            continue
        with store.transaction() as db:
            these = sa.tuple_(*table.primary_key).in_(list(map(tuple, rows)))
            total += db.execute(table.delete().where(these, where)).rowcount
        time.sleep(_GAP_SECONDS)
    return total


def _idle(cutoff: float, dispatcher: str | None, hosts: Sequence[Rows]) -> _Condition:
    table = schema.conversations
    return sa.and_(
        table.c.at < cutoff,
        table.c.held_until < Now(),
        ~_has_needed_call(table, cutoff),
        _of(table, dispatcher),
        *(~host.has_pending(table.c.conversation) for host in hosts),
    )


def _left_behind(
    host: Rows, hosts: Sequence[Rows], idle: _Condition, cutoff: float, dispatcher: str | None
) -> _Condition:
    """Whether no dispatcher will hold the row's conversation, once the idle ones are erased."""
    table = schema.conversations
    held = sa.exists().where(table.c.conversation == host.conversation).correlate_except(table)
    conditions = [~held.where(~idle), *(~other.has_pending(host.conversation) for other in hosts)]
    if host.written_at is not None:
        conditions.append(host.written_at < cutoff)
    if host.written_at is None or dispatcher is not None:
        conditions.append(held)  # a row with no conversation may be new, or another dispatcher's
    return sa.and_(*conditions)


def _erase_rows(store: Store, host: Rows, where: _Condition, dry_run: bool) -> int:
    counts = sa.select(host.conversation, sa.func.count()).where(where).group_by(host.conversation)
    total, after = 0, ""
    while True:
        with store.connection() as db:
            page = counts.where(host.conversation > after).order_by(host.conversation).limit(BATCH)
            found = dict(db.execute(page).all())
        if not found:
            return total
        after = list(found)[-1]
        if dry_run:
            total += sum(found.values())
            continue
        with store.transaction() as db:
            total += host.erase(db, host.conversation.in_(list(found)) & where)
        time.sleep(_GAP_SECONDS)


def _erase_idle(store: Store, idle: _Condition, dry_run: bool) -> Iterator[int]:
    """Erase idle conversations, and yield how many keyed effects each had. Their ledger rows go by age."""
    table = schema.conversations
    for rows in _batches(store, table, idle):
        for row in rows:
            names = row._asdict()
            with store.connection() as db:
                count = sa.select(sa.func.count()).select_from(calls).filter_by(**names, kind="keyed")
                keyed = db.execute(count).scalar_one()
            if dry_run or _erase_if(store, idle, names):
                yield keyed


def _erase_if(store: Store, idle: _Condition, names: dict[str, Any]) -> bool:
    with store.transaction(lock=names["conversation"]) as db:
        # Asked again, as the customer may have come back since the search.
        erased = bool(db.execute(schema.conversations.delete().filter_by(**names).where(idle)).rowcount)
        for table in (schema.messages, calls) if erased else ():
            db.execute(table.delete().filter_by(**names))
    time.sleep(_GAP_SECONDS / 10)
    return erased
