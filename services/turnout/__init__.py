"""Move a live conversational backend from CrewAI to LangGraph, one conversation state at a time."""

from turnout._dispatch.dispatcher import Dispatcher
from turnout._dispatch.route import Route
from turnout._errors import ConfigError, EffectInDoubt, TurnFailed, TurnoutError
from turnout._events import TurnEvent
from turnout._flags.decision import Decision
from turnout._flags.sources import FlagSource
from turnout._journal.calls import EffectCall
from turnout._journal.marks import effect, query
from turnout._journal.scope import carry, idempotency_key
from turnout._outcome import Outcome
from turnout._turn import ConversationKey, Turn

__all__ = [
    "ConfigError",
    "ConversationKey",
    "Decision",
    "Dispatcher",
    "EffectCall",
    "EffectInDoubt",
    "FlagSource",
    "Outcome",
    "Route",
    "Turn",
    "TurnEvent",
    "TurnFailed",
    "TurnoutError",
    "carry",
    "effect",
    "idempotency_key",
    "query",
]
