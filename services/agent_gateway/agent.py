"""What the gateway asks of an agent, and what it gives one."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from agent_gateway.settings import Settings
from turnout import ConversationKey, Conversations, Outcome


@dataclass(frozen=True)
class Message:
    """One customer message. An agent gets it after the input guardrails.

    `user_id` is who sent it: a phone on WhatsApp. `data` is the caller's `context`, and is data only.
    Each attachment is `{"filename": str, "content": bytes}`.
    """

    key: ConversationKey
    text: str = field(repr=False)
    message_id: str | None = None
    user_id: str | None = field(default=None, repr=False)
    data: Mapping[str, Any] = field(default_factory=dict, repr=False)
    attachments: Sequence[Mapping[str, Any]] = field(default=(), repr=False)


@dataclass(frozen=True)
class Setup:
    """What an agent is built from. `send_code(tenant_id, phone, code)` is set when a channel can deliver."""

    agent_id: str
    system_prefix: str
    tools: Sequence[str] | None
    metadata: Mapping[str, Any]
    store_url: str = field(repr=False)
    checkpointer: Any
    observers: Sequence[Callable[[Any], object]]
    settings: Settings
    send_code: Callable[[str, str, str], None] | None


class Agent(Protocol):
    """`reads` names the kinds of personal data that its job needs to read, which MSK leaves."""

    conversations: Conversations
    reads: frozenset[str]

    def initial_state(self, key: ConversationKey) -> str: ...

    def route(self, message: Message, state: str) -> str:
        """The specialist, by rule alone. It changes nothing and calls no model."""

    def send(self, message: Message, review: Callable[[Outcome], Outcome]) -> Outcome:
        """Answer. `review` is the output guardrails: apply it before the reply is saved, if possible.

        A turn that fails may raise, or return its own apology with `telemetry={"failed": True}`.
        """

    def close(self) -> None: ...
