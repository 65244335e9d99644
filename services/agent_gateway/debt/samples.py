"""The debt assistant's graphs on sample data, for LangGraph Studio."""

from functools import cache
from typing import Any

from debt_assistant import migration
from debt_assistant.assistant import Assistant
from debt_assistant.sandbox.samples import PHONE, TENANT
from debt_assistant.settings import Settings
from turnout import ConversationKey, Route, Turn

_SETTINGS = Settings.model_construct()  # the defaults alone, so nothing live is ever reached
_DEBTOR = {"debtor_id": "maria", "verified": True, "verified_until": "9999-01-01T00:00:00+00:00"}
_CONTEXTS: dict[str, dict[str, Any]] = {
    "NEGOTIATION": _DEBTOR,
    "CHECKOUT": _DEBTOR,
    "INGESTION": {"contractor_id": TENANT},
}


def route_of(state: str) -> Route:
    return next(route for route in migration.ROUTES if route.state == state)


def first_turn(route: Route, session_id: str) -> Turn:
    """A sample customer's turn in the route's state, with no message yet."""
    signs_up = route.group == "CONTRACTOR" or route.state == "INGESTION"
    key = ConversationKey(_SETTINGS.debt_platform_tenant if signs_up else TENANT, "studio", session_id)
    context = _CONTEXTS.get(route.state, {})
    return Turn(key, route.state, "", context, metadata={"user_id": PHONE}, deps=_assistant().manager(key))


@cache
def _assistant() -> Assistant:
    return Assistant(_SETTINGS)
