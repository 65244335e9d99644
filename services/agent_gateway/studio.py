"""What langgraph.json publishes: each graph inside a sample turn, on sample data, sandboxes and scripts."""

import asyncio
import atexit
import tempfile
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import cache
from pathlib import Path
from shutil import rmtree
from typing import Any, NotRequired, TypedDict
from uuid import uuid4

from langgraph.graph import StateGraph

from agent_gateway.models import chat_model
from agent_gateway.template import tools
from agent_gateway.template.agent import STATE
from agent_gateway.template.graph import build_graph
from agent_gateway.template.orders import Orders
from agent_gateway.template.refunds import Refunds
from debt_assistant import migration
from debt_assistant.assistant import Assistant
from debt_assistant.sandbox.samples import PHONE, TENANT
from debt_assistant.settings import Settings
from turnout import ConversationKey, Dispatcher, Route, Turn
from turnout._core.turn import exchange

_SETTINGS = Settings.model_construct()  # the defaults alone, so nothing live is ever reached
_DEBTOR = {"debtor_id": "maria", "verified": True, "verified_until": "9999-01-01T00:00:00+00:00"}
_CONTEXTS: dict[str, dict[str, Any]] = {
    "NEGOTIATION": _DEBTOR,
    "CHECKOUT": _DEBTOR,
    "INGESTION": {"contractor_id": TENANT},
}


class SampleTurn(TypedDict):
    """Give `user_input`. On a thread, `context` and `history` carry over to the next run."""

    user_input: str
    context: NotRequired[dict[str, Any]]
    history: NotRequired[list[dict[str, str]]]
    session_id: NotRequired[str]
    message: NotRequired[str]
    next_state: NotRequired[str]


@cache
def _assistant() -> Assistant:
    return Assistant(_SETTINGS)


def _template() -> Route:
    folder = Path(tempfile.mkdtemp(prefix="gateway-studio-"))
    atexit.register(rmtree, folder, ignore_errors=True)
    offered = tools.build_tools(Orders(None, tools.SECONDS), Refunds(f"sqlite:///{folder / 'refunds.db'}"))
    return Route(STATE, build_graph("Você é um agente de exemplo.", chat_model(_SETTINGS), offered))


def _published(name: str, route: Route) -> Any:
    # The server's own saver would be handed down to the graph, and cannot store a live state manager.
    inner = route.graph.copy({"checkpointer": False})
    signs_up = route.group == "CONTRACTOR" or route.state == "INGESTION"
    tenant = "tim" if route.state == STATE else _SETTINGS.debt_platform_tenant if signs_up else TENANT

    def sample_turn(state: SampleTurn) -> dict[str, Any]:
        key = ConversationKey(tenant, "studio", state.get("session_id") or uuid4().hex)
        said, history = state["user_input"], state.get("history", [])
        context = state.get("context", _CONTEXTS.get(route.state, {}))
        turn = Turn(key, route.state, said, context, history, metadata={"user_id": PHONE})
        with Dispatcher(legacy=None, routes=[replace(route, graph=inner)], store="") as dispatcher:
            deps = None if route.state == STATE else _assistant().manager(key)
            outcome = dispatcher.dispatch(replace(turn, deps=deps))
        return {
            "message": outcome.message,
            "next_state": outcome.next_state,
            "context": outcome.context,
            "history": [*history, *exchange(said, outcome.message)],
            "session_id": key.session_id,
        }

    return StateGraph(SampleTurn).add_node(sample_turn).set_entry_point("sample_turn").compile(name=name)


@cache
def _build(name: str) -> Any:
    routes = {route.state.lower(): route for route in migration.ROUTES}
    return _published(name, _template() if name == "template" else routes[name])


def _factory(name: str) -> Callable[[], Awaitable[Any]]:
    """Importing starts no server, and building blocks, which the server's event loop must not."""

    async def factory() -> Any:
        return await asyncio.to_thread(_build, name)

    return factory


template = _factory("template")
auth = _factory("auth")
negotiation = _factory("negotiation")
onboarding = _factory("onboarding")
sales = _factory("sales")
plans = _factory("plans")
contract = _factory("contract")
checkout = _factory("checkout")
ingestion = _factory("ingestion")
done = _factory("done")
