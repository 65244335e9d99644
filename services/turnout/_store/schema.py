"""The store's tables. Times are Unix seconds. `dispatcher` is `Dispatcher(name=)`."""

from __future__ import annotations

import json
from typing import Any

import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles

MAX_KEY_LENGTH = 512
EVERY_DISPATCHER = "*"


class Json(sa.TypeDecorator[Any]):
    """ASCII JSON in a text column, since Postgres's own text and JSONB refuse NUL and lone surrogates."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: sa.Dialect) -> str | None:
        return None if value is None else json.dumps(value, separators=(",", ":"))

    def process_result_value(self, value: str | None, dialect: sa.Dialect) -> Any:
        return None if value is None else json.loads(value)


class Now(sa.sql.expression.FunctionElement[float]):
    """The database's clock: the only one that workers on different machines agree on."""

    type = sa.Double()
    inherit_cache = True


@compiles(Now, "postgresql")
def _postgres_now(*_: Any, **__: Any) -> str:
    return "CAST(extract(epoch from clock_timestamp()) AS double precision)"


@compiles(Now, "sqlite")
def _sqlite_now(*_: Any, **__: Any) -> str:
    return "((julianday('now') - 2440587.5) * 86400.0)"


def _text(name: str, **options: Any) -> sa.Column[str]:
    return sa.Column(name, sa.Text, **{"nullable": False, **options})


def _time(name: str, **options: Any) -> sa.Column[float]:
    return sa.Column(name, sa.Double, **{"nullable": False, **options})


def _flag(name: str) -> sa.Column[bool]:
    return sa.Column(name, sa.Boolean, nullable=False)


def _serial() -> sa.Column[int]:
    return sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True)


metadata = sa.MetaData()

secrets = sa.Table("turnout_secrets", metadata, _text("name", primary_key=True), _text("value"))

# `rule` holds the fields of a `HostTable`.
host_tables = sa.Table(
    "turnout_host_tables", metadata, _text("name", primary_key=True), sa.Column("rule", Json, nullable=False)
)

# A dispatcher's own row outranks the row for every dispatcher. An empty value is no opinion. A drill holds a
# state on legacy in a row of its own, which lapses at `until`, so it never has a value to put back.
flags = sa.Table(
    "turnout_flags",
    metadata,
    _text("dispatcher", primary_key=True),
    _text("flag", primary_key=True),
    _text("source", primary_key=True),  # store | drill
    _text("value"),
    sa.Column("change_id", sa.BigInteger, nullable=False),
    sa.Column("epoch", sa.BigInteger, nullable=False),  # the change that last lifted a rollback
    _time("until", nullable=True),
)

flag_changes = sa.Table(
    "turnout_flag_changes",
    metadata,
    _serial(),
    _text("dispatcher"),
    _text("flag"),
    _text("action"),
    _text("before"),
    _text("after"),
    sa.Column("author", Json, nullable=False),
    sa.Column("reason", Json, nullable=False),
    sa.Column("evidence", Json),
    _time("at"),
)

drills = sa.Table(
    "turnout_drills",
    metadata,
    _serial(),
    _text("dispatcher"),
    _text("state"),
    sa.Column("author", Json, nullable=False),
    sa.Column("workers", sa.Integer, nullable=False),
    sa.Column("confirmed", sa.Integer, nullable=False),
    _time("seconds"),
    _flag("passed"),
    _time("at"),
)

workers = sa.Table(
    "turnout_workers",
    metadata,
    _text("id", primary_key=True),
    _text("dispatcher"),
    _text("host"),
    sa.Column("change_id", sa.BigInteger, nullable=False),  # the newest flag change that it routes by
    sa.Column("report", Json, nullable=False),
    _flag("closed"),
    _time("seen_at"),
)

calls = sa.Table(
    "turnout_calls",
    metadata,
    _text("id", primary_key=True),
    _text("dispatcher"),
    _text("conversation"),
    _text("message"),  # a digest of the message id
    sa.Column("message_id", Json),  # for an operator. It is erased once the call's end is known
    sa.Column("state", Json),  # the conversation's, in that turn; NULL when it is not known
    _text("entry"),
    _text("kind"),  # query | effect | keyed | owed
    _text("name"),
    _text("digest"),
    sa.Column("parents", Json, nullable=False),
    sa.Column("preview", Json),
    _text("status"),  # running | performed | not_performed | in_doubt | owed
    sa.Column("result", Json),  # as `Results` describes; NULL when there is none to give back
    sa.Column("note", Json),  # the masked error, or who settled it and why
    _text("idempotency_key", nullable=True),
    _text("worker", nullable=True),
    _text("attempt", nullable=True),
    _time("at"),
    sa.Index("turnout_calls_message", "conversation", "message"),
    sa.Index("turnout_calls_status", "status", "at"),
)

conversations = sa.Table(
    "turnout_conversations",
    metadata,
    _text("conversation", primary_key=True),
    _text("dispatcher", primary_key=True),
    sa.Column("state", Json),  # NULL until a turn is saved
    sa.Column("context", Json),
    sa.Column("turns", sa.Integer, nullable=False),
    _text("holder", nullable=True),
    _time("held_until"),
    _time("at"),
)

messages = sa.Table(
    "turnout_messages",
    metadata,
    _text("conversation", primary_key=True),
    _text("dispatcher", primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
    _text("message"),
    sa.Column("history", Json, nullable=False),  # what this turn added
    sa.Column("outcome", Json, nullable=False),
    sa.Column("failure", Json),
    _time("at"),
    sa.Index("turnout_messages_message", "conversation", "dispatcher", "message", unique=True),
)

# The ledger. Its `conversation` is a keyed digest, because a session id is often a phone number.
turns = sa.Table(
    "turnout_turns",
    metadata,
    _serial(),
    _text("dispatcher"),
    _text("conversation"),
    _text("state"),
    _text("engine"),
    _text("reason"),  # the outcome's, or "drill"
    _flag("handoff"),
    _flag("failed"),
    _time("seconds"),
    _time("at"),
    sa.Index("turnout_turns_at", "at"),
)

comparisons = sa.Table(
    "turnout_comparisons",
    metadata,
    _serial(),
    _text("dispatcher"),
    _text("conversation"),
    _text("state"),
    _flag("match"),
    sa.Column("differences", Json, nullable=False),  # masked: {path, legacy, graph, ignored}
    sa.Column("golden", Json),  # the turn as a golden case, with stand-ins
    _time("at"),
    sa.Index("turnout_comparisons_at", "at"),
)

# A uniform sample of shadow runs, matches too: see `samples.py`.
samples = sa.Table(
    "turnout_samples",
    metadata,
    _serial(),
    _text("dispatcher"),
    _text("conversation"),
    _text("state"),
    _text("side"),  # graph | baseline | declined
    sa.Column("lot", sa.Double, nullable=False),
    sa.Column(
        "fields", Json, nullable=False
    ),  # the paths that differed and are not ignored, or why it declined
    sa.Column("pairs", Json, nullable=False),  # masked texts to judge, with any verdict
    sa.Column("request", Json),  # masked: where the model requests first parted
    _time("at"),
    sa.Index("turnout_samples_lot", "dispatcher", "state", "side", "lot", "at"),
)

# A place can hold a customer's word, so it is that conversation's until a second one writes there.
unmarked = sa.Table(
    "turnout_unmarked",
    metadata,
    *(_text(name, primary_key=True) for name in ("dispatcher", "state", "place", "source")),
    _text("conversation"),  # empty for several
    sa.Column("turns", sa.BigInteger, nullable=False),
    _time("at"),  # the latest
)


def _canary_key() -> list[sa.Column[Any]]:
    epoch = sa.Column("epoch", sa.BigInteger, primary_key=True, autoincrement=False)
    return [_text("dispatcher", primary_key=True), _text("state", primary_key=True), epoch]


# A conversation's first window in a state while a canary runs, and the tallies of those that were scored.
visits = sa.Table(
    "turnout_visits",
    metadata,
    _text("conversation", primary_key=True),
    *_canary_key(),
    sa.Column("share", sa.Double, nullable=False),
    *map(_flag, ("on_graph", "failed", "handoff", "slow", "scored")),
    sa.Column("declined", sa.Boolean, nullable=False, server_default=sa.false()),  # every turn of it was
    _time("at"),
    sa.Index("turnout_visits_due", "dispatcher", "scored", "at"),
)

tallies = sa.Table(
    "turnout_tallies",
    metadata,
    *_canary_key(),
    sa.Column("share", sa.Double, primary_key=True),
    sa.Column("on_graph", sa.Boolean, primary_key=True),
    *(
        sa.Column(name, sa.BigInteger, nullable=False)
        for name in ("conversations", "failed", "handoff", "slow")
    ),
)

# Counts by hour. `engine` is legacy or graph, with the turn's reason and the measures turns, handoffs,
# failed, hops, pauses, resumes and latency:N (see `latency_bucket`); or shadow, with the run's result and the
# measures turns, crashed, reworded, model_calls and replayed; or ledger, with the reason dropped.
hours = sa.Table(
    "turnout_hours",
    metadata,
    sa.Column("hour", sa.Integer, primary_key=True, autoincrement=False),  # Unix seconds // 3600
    _text("dispatcher", primary_key=True),
    _text("state", primary_key=True),
    _text("engine", primary_key=True),
    _text("reason", primary_key=True),
    _text("measure", primary_key=True),
    sa.Column("total", sa.BigInteger, nullable=False),
)
