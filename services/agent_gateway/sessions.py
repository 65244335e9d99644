"""Session metadata: a conversation's channel, its sender and the caller's data."""

from collections.abc import Mapping
from typing import Any

from turnout import ConversationKey, Conversations, Dispatcher

_NOBODY = ConversationKey("gateway", "health", "probe")
_BLANK: Mapping[str, Any] = {"channel": None, "user_id": None, "context": {}}


class Sessions:
    """Kept under the conversation's key, so that `turnout forget` and `turnout prune` cover it.

    It has a dispatcher name to itself, so that nothing a caller sends is ever in an agent's context.
    """

    def __init__(self, store_url: str) -> None:
        self.rows = Conversations(Dispatcher(None, store=store_url, name="gateway:sessions"), "OPEN")

    def get(self, key: ConversationKey) -> dict[str, Any]:
        saved = self.rows.get(key, history_turns=0)
        return saved.context if saved else {}

    def keep(self, key: ConversationKey, changes: Mapping[str, Any]) -> None:
        self.rows.amend(key, context=lambda saved: {**_BLANK, **saved, **changes})

    def forget(self, key: ConversationKey) -> None:
        self.rows.forget(key)

    def probe(self) -> None:
        """Raises `StoreUnavailable` unless the store takes a write, which leaves nothing behind."""
        with self.rows.hold(_NOBODY):
            pass

    def close(self) -> None:
        self.rows.dispatcher.close()
