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

from agent_gateway.debt import samples as debt
from agent_gateway.models import chat_model
from agent_gateway.settings import Settings
from agent_gateway.template import tools
from agent_gateway.template.agent import STATE
from agent_gateway.template.graph import build_graph
from agent_gateway.template.orders import Orders
from agent_gateway.template.refunds import Refunds
from turnout import ConversationKey, Dispatcher, Route, Turn


class SampleTurn(TypedDict):
    """Give `user_input`. On a thread, `context` and `history` carry over to the next run."""

    user_input: str
    context: NotRequired[dict[str, Any]]
    history: NotRequired[list[dict[str, str]]]
    session_id: NotRequired[str]
    message: NotRequired[str]
    next_state: NotRequired[str]


def _template() -> Route:
    folder = Path(tempfile.mkdtemp(prefix="gateway-studio-"))
    atexit.register(rmtree, folder, ignore_errors=True)
    offered = tools.build_tools(Orders(None, tools.SECONDS), Refunds(f"sqlite:///{folder / 'refunds.db'}"))
    model = chat_model(Settings.model_construct())  # the defaults alone, so nothing live is ever reached
    return Route(STATE, build_graph("Você é um agente de exemplo.", model, offered))


def _template_turn(route: Route, session_id: str) -> Turn:
    return Turn(ConversationKey("tim", "studio", session_id), route.state, "")


def _published(name: str, route: Route, begin: Callable[[Route, str], Turn]) -> Any:
    # The server's own saver would be handed down to the graph, and cannot store a live state manager.
    inner = route.graph.copy({"checkpointer": False})

    def sample_turn(state: SampleTurn) -> dict[str, Any]:
        sample = begin(route, state.get("session_id") or uuid4().hex)
        said, history = state["user_input"], state.get("history", [])
        turn = replace(sample, user_input=said, context=state.get("context", sample.context), history=history)
        with Dispatcher(legacy=None, routes=[replace(route, graph=inner)], store="") as dispatcher:
            outcome = dispatcher.dispatch(turn)
        exchange = [{"role": "user", "content": said}, {"role": "assistant", "content": outcome.message}]
        return {
            "message": outcome.message,
            "next_state": outcome.next_state,
            "context": outcome.context,
            "history": [*history, *exchange],
            "session_id": turn.key.session_id,
        }

    return StateGraph(SampleTurn).add_node(sample_turn).set_entry_point("sample_turn").compile(name=name)


@cache
def _build(name: str) -> Any:
    if name == "template":
        return _published(name, _template(), _template_turn)
    return _published(name, debt.route_of(name.upper()), debt.first_turn)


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
