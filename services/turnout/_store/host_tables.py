"""The host's own tables that hold a conversation's data, described in the store for `forget` and `prune`."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import closing
from dataclasses import asdict, dataclass, field
from typing import Any

import sqlalchemy as sa

from turnout._core.errors import ConfigError
from turnout._core.turn import ConversationKey
from turnout._store.schema import host_tables
from turnout._store.store import Store


@dataclass(frozen=True)
class HostTable:
    """How to erase a conversation from one of your tables, in the store's database.

    Args:
        name: The table.
        column: The column that holds `str(key)`.
        overwrite: Keep the rows, with these values and with `column` set to NULL. None deletes them.
        pending: The values of a row that is still owed work. `prune` keeps it, and so does
            `turnout forget` without `--force`.
        written_at: A column of Unix seconds. With it, `prune --conversations` also erases an old row whose
            conversation the store does not hold.
    """

    name: str
    column: str = "conversation"
    overwrite: Mapping[str, str | int | None] | None = None
    pending: Mapping[str, str | int | None] = field(default_factory=dict)
    written_at: str | None = None

    def erase(self, db: sa.Connection, key: ConversationKey) -> int:
        """Erase the conversation's rows, pending ones too, and return how many there were."""
        rows = Rows(self)
        return rows.erase(db, rows.conversation == str(key))


class Rows:
    """The SQL for one described table."""

    def __init__(self, described: HostTable) -> None:
        self.name, self._overwrite = described.name, described.overwrite
        names = {described.column, described.written_at, *(described.overwrite or ()), *described.pending}
        self.table = sa.table(described.name, *(sa.column(name) for name in names if name))
        self.conversation = self.table.c[described.column]
        self.written_at = self.table.c[described.written_at] if described.written_at else None
        self._pending = described.pending

    def has_pending(self, conversation: str | sa.ColumnElement[Any]) -> sa.ColumnElement[bool]:
        if not self._pending:
            return sa.false()
        other = self.table.alias()
        owed = (other.c[name] == value for name, value in self._pending.items())
        return (
            sa.exists().where(other.c[self.conversation.name] == conversation, *owed).correlate_except(other)
        )

    def erase(self, db: sa.Connection, where: sa.ColumnElement[bool]) -> int:
        if self._overwrite is None:
            return db.execute(self.table.delete().where(where)).rowcount
        blank = {**self._overwrite, self.conversation.name: None}
        return db.execute(self.table.update().where(where).values(blank)).rowcount


def register_tables(store_url: str, *tables: HostTable) -> None:
    """Have `forget` and `prune` cover these tables. Call it at each start, once they exist."""
    with closing(Store(store_url)) as store, store.transaction(lock=host_tables.name) as db:
        for table in tables:
            _check(sa.inspect(db), table)
            rule = {"rule": asdict(table)}
            new = store.insert(host_tables).values(name=table.name, **rule)
            db.execute(new.on_conflict_do_update(index_elements=["name"], set_=rule))


def registered(store: Store) -> list[Rows]:
    """The registered tables, but for any that has since been dropped."""
    with store.connection() as db:
        rules = db.scalars(sa.select(host_tables.c.rule).order_by(host_tables.c.name)).all()
        return [Rows(HostTable(**rule)) for rule in rules if sa.inspect(db).has_table(rule["name"])]


def _check(database: sa.Inspector, table: HostTable) -> None:
    if not database.has_table(table.name):
        raise ConfigError(f'The store\'s database has no table "{table.name}". Create it, then register it.')
    nullable = {column["name"]: column["nullable"] for column in database.get_columns(table.name)}
    if unknown := set(Rows(table).table.c.keys()) - nullable.keys():
        raise ConfigError(f'{table.name} has no column "{min(unknown)}". It has {", ".join(nullable)}.')
    values = {} if table.overwrite is None else {**table.overwrite, table.column: None}
    if required := [name for name, value in values.items() if value is None and not nullable[name]]:
        raise ConfigError(
            f"{table.name}.{required[0]} is NOT NULL, so it cannot be blanked. Allow NULL in it."
        )
