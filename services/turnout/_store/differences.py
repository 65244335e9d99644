"""What shadow runs found: grouped by field, and written out as golden cases."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

import sqlalchemy as sa
import yaml

from turnout._core.errors import ConfigError
from turnout._privacy.checksums import sha256
from turnout._store.schema import comparisons
from turnout._store.store import Store

MAX_COMPARISONS = 10_000
_EXAMPLES = 3
_CASE_NAME = re.compile(rb"shadow-[0-9a-f]{12}")
_HEADING = "# A shadowed turn, with stand-ins for the personal data that was recognised.\n"


@dataclass(frozen=True)
class Example:
    legacy: Any
    graph: Any


@dataclass(frozen=True)
class Group:
    """The differences at one field of one state, with the newest examples that are not alike, masked."""

    dispatcher: str
    state: str
    path: str
    ignored: bool
    count: int
    conversations: int
    last_seen: str
    examples: tuple[Example, ...]


@dataclass(frozen=True)
class Differences:
    """`turns` had a difference. `truncated` says that there are older ones, which were not read."""

    turns: int
    truncated: bool
    groups: tuple[Group, ...]


@dataclass(frozen=True)
class Export:
    """The files `written`, and how many cases were `already_there` or `left_out` by the limit."""

    written: tuple[str, ...]
    already_there: int
    left_out: int


def find_differences(store: Store, state: str | None = None, dispatcher: str | None = None) -> Differences:
    """By state; within one, the most frequent first and the ignored last."""
    rows = _newest(store, state, dispatcher, sa.true())
    found: dict[tuple[str, str, str, bool], list[tuple[sa.Row[Any], Example]]] = defaultdict(list)
    for row in rows[:MAX_COMPARISONS]:
        for each in row.differences:
            where = (row.dispatcher, row.state, each["path"], each["ignored"])
            found[where].append((row, Example(each["legacy"], each["graph"])))
    groups = [
        Group(
            *where,
            count=len({row.id for row, _ in seen}),
            conversations=len({row.conversation for row, _ in seen}),
            last_seen=datetime.fromtimestamp(seen[0][0].at, UTC).isoformat(timespec="seconds"),
            examples=tuple({repr(example): example for _, example in seen}.values())[:_EXAMPLES],
        )
        for where, seen in found.items()
    ]
    groups.sort(key=lambda group: (group.dispatcher, group.state, group.ignored, -group.count, group.path))
    return Differences(min(len(rows), MAX_COMPARISONS), len(rows) > MAX_COMPARISONS, tuple(groups))


def export_cases(
    store: Store, folder: Path, *, limit: int, state: str | None = None, dispatcher: str | None = None
) -> Export:
    """Write up to `limit` cases, a file each, taking from each kind of difference in turn.

    A case is named after its content, and one whose name is anywhere under `folder` is not written again.
    """
    kinds: dict[tuple[str, ...], list[sa.Row[Any]]] = defaultdict(list)
    # Oldest first, so that new traffic does not change which ones are chosen.
    for row in reversed(_newest(store, state, dispatcher, comparisons.c.golden.is_not(None))):
        kinds[row.dispatcher, row.state, *sorted(_paths(row, ignored=False))].append(row)
    in_turn = [row for row in chain.from_iterable(zip_longest(*kinds.values())) if row is not None]
    cases: dict[str, dict[str, Any]] = {}
    read = 0
    with store.connection() as db:
        while read < len(in_turn) and len(cases) < limit:
            row, read = in_turn[read], read + 1
            if golden := db.scalar(sa.select(comparisons.c.golden).where(comparisons.c.id == row.id)):
                name = f"shadow-{sha256(json.dumps(golden, sort_keys=True))[:12]}"
                cases.setdefault(name, _case(name, golden, row))
    try:
        written = _write(folder, cases)
    except OSError as error:
        raise ConfigError(f"{error.filename or folder}: cannot be used ({error.strerror}).") from None
    return Export(written, len(cases) - len(written), len(in_turn) - read)


def _newest(
    store: Store, state: str | None, dispatcher: str | None, where: sa.ColumnElement[bool]
) -> Sequence[sa.Row[Any]]:
    found = sa.select(*(column for column in comparisons.c if column.name != "golden")).where(where)
    if state is not None:
        found = found.where(sa.func.upper(comparisons.c.state) == sa.func.upper(state))
    if dispatcher is not None:
        found = found.where(comparisons.c.dispatcher == dispatcher)
    newest = found.order_by(comparisons.c.at.desc(), comparisons.c.id.desc()).limit(MAX_COMPARISONS + 1)
    with store.connection() as db:
        return db.execute(newest).all()


def _paths(row: sa.Row[Any], *, ignored: bool) -> set[str]:
    return {each["path"] for each in row.differences if each["ignored"] == ignored}


def _case(name: str, golden: dict[str, Any], row: sa.Row[Any]) -> dict[str, Any]:
    """Expects no more than the route does: its rules may excuse any field that was not seen to differ."""
    differing = _paths(row, ignored=False)
    expect = golden["turns"][0]["expect"]
    if context := _pinned(expect.pop("context", {}), "context", differing):
        expect["context"] = context
    for call in expect["effects"]:
        if args := _pinned(call.pop("args"), f"effects.{call['name']}", differing):
            call["args"] = args
    for path in _paths(row, ignored=True) & {"next_state", "handoff", "effects"}:
        del expect[path]
    return {"name": f"{name} {', '.join(sorted(differing))}"[:100], "category": "shadow", **golden}


def _pinned(values: dict[str, Any], path: str, differing: set[str]) -> dict[str, Any]:
    """The numbers, booleans and nulls that differed. Text is left to parity, as its wording may be free."""
    pinned = {}
    for key, value in values.items():
        if isinstance(value, dict):
            if inner := _pinned(value, f"{path}.{key}", differing):
                pinned[key] = inner
        elif f"{path}.{key}" in differing and not isinstance(value, str | list):
            pinned[key] = value
    return pinned


def _write(folder: Path, cases: dict[str, dict[str, Any]]) -> tuple[str, ...]:
    files = [
        path for path in folder.rglob("*") if path.suffix.lower() in (".yaml", ".yml") and path.is_file()
    ]
    taken = {name.decode() for path in files for name in _CASE_NAME.findall(path.read_bytes())}
    written = []
    for name, case in cases.items():
        path = folder / f"{name}.yaml"
        if name not in taken and not path.exists():
            text = _HEADING + yaml.safe_dump([case], allow_unicode=True, sort_keys=False, width=110)
            folder.mkdir(parents=True, exist_ok=True)
            with path.open("x", encoding="utf-8") as file:
                file.write(text)
            written.append(str(path))
    return tuple(written)
