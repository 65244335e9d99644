"""Erasing what the store holds."""

from __future__ import annotations

from turnout._store import schema
from turnout._store.store import Store, stored_key
from turnout._turn import ConversationKey


def forget(store: Store, key: ConversationKey, dispatcher: str | None = None) -> dict[str, int]:
    """Erase one conversation, for one dispatcher or all. Returns the rows erased, by table."""
    name = stored_key(key)
    digest = store.digest(name)
    # The conversation's row goes first: a turn in flight then fails to commit anything more.
    known_as = {
        schema.conversations: name,
        schema.messages: name,
        schema.calls: name,
        schema.turns: digest,
        schema.comparisons: digest,
    }
    scope = {} if dispatcher is None else {"dispatcher": dispatcher}
    with store.transaction(lock=name) as db:
        return {
            table.name: db.execute(table.delete().filter_by(conversation=known, **scope)).rowcount
            for table, known in known_as.items()
        }
