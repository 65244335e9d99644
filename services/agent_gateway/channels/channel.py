"""What a messaging service must do to carry the gateway's conversations."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from turnout import ConversationKey

Address = Mapping[str, str]
"""All that a channel needs to reach one person again. Only the channel reads it."""


class Forged(Exception):
    """The request does not prove that it comes from the service."""


class Malformed(Exception):
    """The request is not one of the service's events."""


class Refused(Exception):
    """The service certainly did not do it, and would refuse again."""


class TryLater(Exception):
    """The service certainly did not do it, and may do it later."""


class InDoubt(Exception):
    """The message may have been sent."""


class Unreadable(Exception):
    """No agent can be given this message. The error's text is the reply to its sender."""


@dataclass(frozen=True)
class Inbound:
    """One message as it arrived. `content` is JSON, for `Channel.read`.

    `alias` is a name for the sender that lasts when `key` changes. It leads to the conversation that has it.
    """

    message_id: str
    key: ConversationKey
    user_id: str
    address: Address
    content: Mapping[str, Any] = field(repr=False)
    alias: ConversationKey | None = None


@dataclass(frozen=True)
class Receipt:
    """News of a message that was sent. `reference` is the one given to `Channel.send`."""

    receipt_id: str
    reference: str | None
    failure: str | None


class Channel(Protocol):
    """Served at `/webhooks/NAME`. No error's text may hold a phone or a message."""

    name: str
    max_body_bytes: int
    max_characters: int

    def handshake(self, query: Mapping[str, str]) -> str:
        """The body that confirms a subscription, or `Forged`."""

    def receive(self, headers: Mapping[str, str], body: bytes) -> tuple[list[Inbound], list[Receipt]]:
        """What one webhook holds, oldest first, without calling anyone. Raises `Forged` or `Malformed`."""

    def read(self, content: Mapping[str, Any]) -> tuple[str, list[dict[str, Any]]]:
        """A message's text and attachments, or `Unreadable`. After any other error it is tried again."""

    def send(self, address: Address, text: str, reference: str) -> None:
        """Send once. Raises `Refused`, `TryLater` or `InDoubt`."""

    def send_code(self, tenant_id: str, phone: str, code: str) -> None:
        """Send a verification code in the tenant's name, once. Raises as `send` does."""

    def close(self) -> None: ...
