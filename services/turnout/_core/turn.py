"""What a host hands to the dispatcher."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote, unquote

from turnout._core.errors import ConfigError

# The separator, the escape itself, and what a log line or a database column cannot hold.
_ESCAPED = re.compile(r"[:%\x00-\x1f\x7f\ud800-\udfff]")


def _escape(part: str) -> str:
    return _ESCAPED.sub(lambda match: quote(match[0], safe="", errors="surrogatepass"), part)


@dataclass(frozen=True, slots=True)
class ConversationKey:
    """Names one conversation. It prints as `tenant:agent:session`, and different keys never print alike."""

    tenant_id: str
    agent_id: str
    session_id: str

    def __post_init__(self) -> None:
        for name in ("tenant_id", "agent_id", "session_id"):
            part = getattr(self, name)
            if not isinstance(part, str) or not part:
                raise ValueError(f"A conversation key's {name} must be a non-empty string.")

    def __str__(self) -> str:
        parts = (self.tenant_id, self.agent_id, self.session_id)
        return ":".join(map(_escape, parts) if _ESCAPED.search("".join(parts)) else parts)

    @classmethod
    def parse(cls, text: str) -> ConversationKey:
        """Read a key as it prints."""
        parts = text.split(":")
        if len(parts) != 3:
            raise ValueError("A conversation key reads tenant:agent:session. Write a colon in an id as %3A.")
        return cls(*(unquote(part, errors="surrogatepass") for part in parts))


@dataclass(frozen=True, slots=True)
class Turn:
    """One customer message, with the conversation as the host last stored it.

    `history` holds earlier messages as `{role, content}`. `metadata` is about this message only.
    `deps` is the host's live object, such as its state manager: it is never copied or restored.
    """

    key: ConversationKey
    state: str
    user_input: str = field(repr=False)
    context: dict[str, Any] = field(default_factory=dict, repr=False)
    history: Sequence[Mapping[str, Any]] = field(default=(), repr=False)
    message_id: str | None = None
    attachments: Sequence[Any] = field(default=(), repr=False)
    metadata: Mapping[str, Any] = field(default_factory=dict, repr=False)
    deps: Any = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if not isinstance(self.key, ConversationKey):
            raise ConfigError("A turn's key must be a ConversationKey(tenant_id, agent_id, session_id).")
        if not isinstance(self.state, str):
            kind = type(self.state).__name__
            raise ConfigError(f"A turn's state must be a string, not a {kind}. For an Enum, pass its .value.")


def exchange(user_input: str, reply: str) -> list[dict[str, str]]:
    """The two history entries of an answered turn."""
    return [{"role": "user", "content": user_input}, {"role": "assistant", "content": reply}]
