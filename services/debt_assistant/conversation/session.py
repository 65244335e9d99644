"""How long a debtor stays verified. A conversation outlives that, and a phone can change hands."""

from datetime import datetime, timedelta

from debt_assistant.conversation import replies
from debt_assistant.conversation.answer import AUTH, Answer, Context, hand_off
from debt_assistant.conversation.limits import IDLE_MINUTES
from debt_assistant.conversation.state_manager import StateManager

# Whoever verifies next may be another debtor, who must inherit none of this.
_UNVERIFIED: Context = {
    "verified": False,
    "verified_until": None,
    "offer": None,
    "offer_stated_at": None,
    "agreement": None,
    "pix_reference": None,
    "facts": {},
}


def renewal(manager: StateManager) -> Context:
    """The change to the context that starts the idle time again."""
    return {"verified_until": (manager.now() + timedelta(minutes=IDLE_MINUTES)).isoformat()}


def is_verified(manager: StateManager, context: Context) -> bool:
    until = context.get("verified_until")
    verified = context.get("verified") is True and context.get("debtor_id")
    return bool(verified and until and manager.now() < datetime.fromisoformat(until))


def refusal(reason: str | None, **changes: object) -> Answer:
    """The answer to a debtor who is not verified. It says nothing about the debt."""
    if reason:
        return hand_off(reason, None, **_UNVERIFIED)
    return Answer(replies.VERIFY_FIRST, AUTH, {**_UNVERIFIED, **changes})
