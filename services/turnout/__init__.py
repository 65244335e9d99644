"""Move a live conversational backend from CrewAI to LangGraph, one conversation state at a time."""

from turnout._app.conversations import Conversation, Conversations
from turnout._app.dispatcher import Dispatcher
from turnout._core.errors import (
    ConfigError,
    Decline,
    EffectInDoubt,
    KeyTooLong,
    StoreUnavailable,
    TurnFailed,
    TurnoutError,
)
from turnout._core.outcome import Continue, EffectCall, Outcome
from turnout._core.turn import ConversationKey, Turn
from turnout._dispatch.events import RollbackEvent, ShadowEvent, TurnEvent
from turnout._dispatch.route import Route
from turnout._dispatch.shadow import ShadowLimits
from turnout._flags.decision import Decision
from turnout._flags.sources import FlagSource
from turnout._guard.settings import Guard
from turnout._intercept.settings import Intercept
from turnout._journal.marks import effect, query
from turnout._journal.scope import carry, idempotency_key

__all__ = [
    "ConfigError",
    "Continue",
    "Conversation",
    "ConversationKey",
    "Conversations",
    "Decision",
    "Decline",
    "Dispatcher",
    "EffectCall",
    "EffectInDoubt",
    "FlagSource",
    "Guard",
    "Intercept",
    "KeyTooLong",
    "Outcome",
    "RollbackEvent",
    "Route",
    "ShadowEvent",
    "ShadowLimits",
    "StoreUnavailable",
    "Turn",
    "TurnEvent",
    "TurnFailed",
    "TurnoutError",
    "carry",
    "effect",
    "idempotency_key",
    "query",
]
