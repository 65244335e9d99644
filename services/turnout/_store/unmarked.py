"""The writes that interception saw outside any `@effect`, counted by state, place and source."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from turnout._core.outcome import UnmarkedWrite
from turnout._privacy.masking import mask_text
from turnout._privacy.patterns import clean
from turnout._store.schema import unmarked
from turnout._store.store import Store

MAX_LISTED = 500
_MAX_CHARACTERS = 200
_SEVERAL = ""


@dataclass(frozen=True)
class Unmarked:
    dispatcher: str
    state: str
    place: str
    source: str
    turns: int
    last_seen: str


def unmarked_rows(seen: Iterable[tuple[UnmarkedWrite, dict[str, Any]]]) -> list[dict[str, Any]]:
    """From each write and its turn's row. Sorted, so that two workers never wait for each other."""
    rows: dict[tuple[str, str, str], dict[str, Any]] = {}
    for write, turn in seen:
        place, source = mask_text(write.place)[:_MAX_CHARACTERS], clean(write.source)[-_MAX_CHARACTERS:]
        row = rows.setdefault(
            (turn["state"], place, source), {**turn, "place": place, "source": source, "turns": 0}
        )
        row.update(turns=row["turns"] + 1, at=max(row["at"], turn["at"]))
        if row["conversation"] != turn["conversation"]:
            row["conversation"] = _SEVERAL
    return [row for _, row in sorted(rows.items())]


def adding_unmarked(store: Store) -> sa.Executable:
    insert = store.insert(unmarked)
    old, new = unmarked.c, insert.excluded
    return insert.on_conflict_do_update(
        index_elements=list(unmarked.primary_key),
        set_={
            "turns": old.turns + new.turns,
            "at": sa.case((new.at > old.at, new.at), else_=old.at),
            "conversation": sa.case((old.conversation == new.conversation, old.conversation), else_=_SEVERAL),
        },
    )


def list_unmarked(store: Store, dispatcher: str | None, since: float = 0) -> list[Unmarked]:
    """The `MAX_LISTED` most frequent of those last seen after `since`, by state."""
    query = sa.select(unmarked).where(unmarked.c.at >= since)
    if dispatcher is not None:
        query = query.filter_by(dispatcher=dispatcher)
    with store.connection() as db:
        rows = db.execute(query.order_by(unmarked.c.turns.desc(), unmarked.c.place).limit(MAX_LISTED)).all()
    return [
        Unmarked(
            row.dispatcher,
            row.state,
            row.place,
            row.source,
            row.turns,
            datetime.fromtimestamp(row.at, UTC).isoformat(timespec="seconds"),
        )
        for row in sorted(rows, key=lambda row: (row.dispatcher, row.state))
    ]
