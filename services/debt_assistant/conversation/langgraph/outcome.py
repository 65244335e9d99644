"""Turns a business answer into a graph's outcome."""

from typing import Any

from debt_assistant.conversation.answer import Answer, Context
from debt_assistant.conversation.state_manager import StateManager
from turnout import EffectCall


def outcome_of(
    answer: Answer, manager: StateManager, context: Context, *effects: EffectCall
) -> dict[str, Any]:
    """The outcome, with `effects` and any ticket deferred until the graph has ended."""
    outcome = answer.outcome(context)
    debtor_id = outcome["context"].get("debtor_id")
    ticket = [manager.open_ticket.defer(debtor_id, answer.ticket)] if answer.ticket else []
    return {**outcome, "effects": [*effects, *ticket]}
