"""What keeps a conversation from the assistant: its tickets, until a person closes them or they lapse."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from debt_assistant.conversation.answer import Context
from debt_assistant.conversation.state_manager import StateManager
from debt_assistant.records.values import Hold

STOPS = ("opt_out", "bereavement", "wrong_person", "settled_under_agreement")
"""These outlast the conversation's own record, and whoever closes one must say if collection resumes."""

# Hours after which a debtor may choose to go on without the person. Any other reason never lapses.
_LAPSES_AFTER = {
    "failure": 1,
    "human": 24,
    "unclear": 24,
    "change": 24,
    "code_limit": 24,
    "undeliverable": 24,
    "below_minimum": 24,
    "dispute": 72,
}
_LOCK = "otp"  # the clock lifts it, whatever becomes of its ticket


@dataclass(frozen=True)
class Holds:
    """The reasons of a conversation's tickets that are not closed, by what they do to it now."""

    waiting: frozenset[str] = frozenset()
    stopped: frozenset[str] = frozenset()
    lapsed: frozenset[str] = frozenset()

    @property
    def binding(self) -> frozenset[str]:
        return self.waiting | self.stopped


def load(manager: StateManager, context: Context) -> Holds:
    reason = context.get("handoff_reason")
    if not reason:
        return Holds()
    now, tickets = manager.now(), manager.tickets()
    if reason not in {ticket.reason for ticket in tickets}:  # a ticket that is missing was not closed
        tickets = [*tickets, Hold(reason, now)]
    unclosed = [ticket for ticket in tickets if ticket.status == "open" and ticket.reason != _LOCK]
    waiting = {ticket.reason for ticket in unclosed if not _has_lapsed(ticket, now)}
    if (until := context.get("locked_until")) and now < datetime.fromisoformat(until):
        waiting.add(_LOCK)
    return Holds(
        waiting=frozenset(waiting),
        stopped=frozenset(ticket.reason for ticket in tickets if ticket.status == "stopped"),
        lapsed=frozenset(ticket.reason for ticket in unclosed if _has_lapsed(ticket, now)),
    )


def lasting_stop(manager: StateManager) -> Hold | None:
    """Why a conversation that starts afresh, after it was pruned for instance, must not be collected."""
    unclosed = (ticket for ticket in manager.tickets() if ticket.status != "closed")
    return next((ticket for ticket in unclosed if ticket.reason in STOPS or ticket.status == "stopped"), None)


def _has_lapsed(ticket: Hold, now: datetime) -> bool:
    hours = _LAPSES_AFTER.get(ticket.reason)
    return hours is not None and now >= ticket.opened_at + timedelta(hours=hours)
