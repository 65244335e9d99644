"""The migration: which states have a graph, and the legacy engine behind them."""

from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from functools import cache
from typing import Any

from debt_assistant.conversation.answer import (
    AUTH,
    CHECKOUT,
    CONTRACT,
    DONE,
    INGESTION,
    NEGOTIATION,
    ONBOARDING,
    PLANS,
    SALES,
    STATES,
)
from debt_assistant.conversation.langgraph.auth.graph import build_auth_graph
from debt_assistant.conversation.langgraph.contractor.contract import build_contract_graph
from debt_assistant.conversation.langgraph.contractor.onboarding import build_onboarding_graph
from debt_assistant.conversation.langgraph.contractor.plans import build_plans_graph
from debt_assistant.conversation.langgraph.contractor.sales import build_sales_graph
from debt_assistant.conversation.langgraph.done.graph import build_done_graph
from debt_assistant.conversation.langgraph.negotiation.graph import build_negotiation_graph
from debt_assistant.conversation.langgraph.ops.checkout.graph import build_checkout_graph
from debt_assistant.conversation.langgraph.ops.ingestion.graph import build_ingestion_graph
from debt_assistant.conversation.legacy.process_turn import process_turn
from debt_assistant.conversation.state_manager import StateManager
from debt_assistant.model import Model
from debt_assistant.sandbox.outbox import Outbox
from debt_assistant.sandbox.samples import sample_records
from debt_assistant.services import Services
from debt_assistant.settings import Settings
from turnout import Dispatcher, Route, Turn

_GOLDEN_NOW = datetime(2026, 3, 10, 15, tzinfo=UTC)

ROUTES = (
    Route(NEGOTIATION, build_negotiation_graph(), phase=1, compare="facts"),
    Route(AUTH, build_auth_graph(), phase=2),
    Route(ONBOARDING, build_onboarding_graph(), phase=3, group="CONTRACTOR"),
    Route(SALES, build_sales_graph(), phase=3, group="CONTRACTOR"),
    Route(PLANS, build_plans_graph(), phase=3, group="CONTRACTOR"),
    Route(CONTRACT, build_contract_graph(), phase=3, group="CONTRACTOR"),
    Route(CHECKOUT, build_checkout_graph(), phase=4, group="OPS"),
    Route(INGESTION, build_ingestion_graph(), phase=4, group="OPS"),
    Route(DONE, build_done_graph(), phase=5),
)


def build_dispatcher(
    routes: Iterable[Route] = ROUTES,
    *,
    store: str | None = None,
    observers: Iterable[Callable[[Any], object]] = (),
    legacy: Callable[[Turn], Any] | None = process_turn,
    **options: Any,
) -> Dispatcher:
    """`options`, such as `checkpointer` and `clock`, go to the `Dispatcher`."""
    return Dispatcher(
        legacy=legacy,
        routes=routes,
        states=STATES,
        name="debt",
        store=store,
        observers=observers,
        # A state manager holds no conversation state and writes only through effects, so it needs no copy.
        shadow_deps=lambda manager: manager,
        **options,
    )


@cache
def __getattr__(name: str) -> Dispatcher:
    """`dispatcher`, for turnout's commands. Built at import, it would be an idle worker in every service."""
    if name != "dispatcher":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return build_dispatcher()


def deps(turn: Turn) -> StateManager:
    """A golden turn's state manager: sample debtors, the scripted model and a stopped clock.

    It reads no settings, so the suite never touches a real database or pays for a model.
    """
    services, model = _golden_world()
    return StateManager(turn.key, services, Outbox(), model, clock=lambda: _GOLDEN_NOW)


@cache
def _golden_world() -> tuple[Services, Model]:
    return Services(Settings.model_construct(), sample_records(_GOLDEN_NOW.date())), Model()
