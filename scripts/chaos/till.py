"""A one-state shop whose charge looks nothing up first, so that only the journal keeps it single."""

from datetime import UTC, datetime, timedelta
from typing import TypedDict

from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime

from debt_assistant.sandbox.asaas_keys import key_of
from debt_assistant.services import Services
from scripts.chaos.people import SHOPPER
from scripts.chaos.sabotage import delivery, trapped
from scripts.chaos.world import post
from turnout import Conversations, Dispatcher, Route, Turn, effect

SALE = "SALE"


class _Sale(TypedDict):
    outcome: str


@effect(ignore=["services"], key=lambda order, **_: order)
def bare_charge(services: Services, tenant: str, order: str) -> str:
    charge = {
        "customer": services.asaas(tenant).ensure_customer("Cliente Exemplo", SHOPPER),
        "billingType": "PIX",
        "value": 25,
        "dueDate": f"{datetime.now(UTC) + timedelta(3):%Y-%m-%d}",
        "externalReference": order,
    }
    headers = {"access_token": key_of(tenant), "User-Agent": "chaos"}
    made = post(f"{services.sandbox_url('asaas')}/payments", charge, headers)
    delivery.get().die_if("kill_after_sale")
    return str(made["id"])


def _sell(turn: Turn) -> str:
    tenant = turn.key.tenant_id
    return f"Cobrança {bare_charge(turn.deps, tenant, f'order-{tenant}-{turn.key.session_id}-1')}."


def _node(state: _Sale, runtime: Runtime[Turn]) -> _Sale:
    """Unlike legacy it quotes the customer, so that shadow runs put a CPF before the ledger's masking."""
    return {"outcome": f"{_sell(runtime.context)} Pedido: {runtime.context.user_input}"}


def open_till(store: str) -> Conversations:
    graph = StateGraph(_Sale, context_schema=Turn).add_node("sell", _node).add_edge(START, "sell").compile()
    routes = [trapped(Route(SALE, graph))]
    dispatcher = Dispatcher(_sell, routes, store=store, name="till", shadow_deps=lambda services: services)
    return Conversations(dispatcher, SALE)
