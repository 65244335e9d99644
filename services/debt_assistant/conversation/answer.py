"""What a business function decides. Each engine turns it into effects and an outcome in its own way."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from debt_assistant.conversation import replies

Context = Mapping[str, Any]

AUTH = "AUTH"
NEGOTIATION = "NEGOTIATION"
CHECKOUT = "CHECKOUT"
DONE = "DONE"
ONBOARDING = "ONBOARDING"
SALES = "SALES"
PLANS = "PLANS"
CONTRACT = "CONTRACT"
INGESTION = "INGESTION"
STATES = (AUTH, NEGOTIATION, ONBOARDING, SALES, PLANS, CONTRACT, CHECKOUT, INGESTION, DONE)
NOT_UNDERSTOOD = "not_understood"
"""A key of the context that lasts one turn: the last message was not understood."""


@dataclass(frozen=True)
class Answer:
    """A reply, the changes to the context that go with it, and the reason for a ticket if one is due."""

    message: str
    next_state: str
    changes: Context = field(default_factory=dict)
    ticket: str | None = None
    handoff: bool = False
    data: Context = field(default_factory=dict)
    """For the channel: it becomes the outcome's `data`."""

    def outcome(self, context: Context) -> dict[str, Any]:
        kept = {name: value for name, value in context.items() if name != NOT_UNDERSTOOD}
        return {
            **self.data,
            "message": self.message,
            "next_state": self.next_state,
            "context": {**kept, **self.changes},
            "handoff": self.handoff,
        }


def hand_off(reason: str, message: str | None = None, **changes: object) -> Answer:
    """End the automatic conversation, void any code or offer, and ask for a person."""
    changes = {"expected_otp": None, "offer_stated_at": None, "handoff_reason": reason, **changes}
    return Answer(message or replies.HANDOFF[reason], DONE, changes, ticket=reason, handoff=True)
