"""A one-state shop whose charge looks nothing up first, so that only the journal keeps it single."""

from collections.abc import Callable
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
from turnout._journal.run import in_dry_run

SALE = "SALE"


class _Sale(TypedDict):
    outcome: str


def post_charge(services: Services, tenant: str, reference: str, description: str = "Pedido") -> str:
    charge = {
        "customer": services.asaas(tenant).ensure_customer("Cliente Exemplo", SHOPPER),
        "billingType": "PIX",
        "value": 25,
        "dueDate": f"{datetime.now(UTC) + timedelta(3):%Y-%m-%d}",
        "externalReference": reference,
        "description": description,
    }
    headers = {"access_token": key_of(tenant), "User-Agent": "chaos"}
    return str(post(f"{services.sandbox_url('asaas')}/payments", charge, headers)["id"])


def _bare_charge_of(release: int) -> Callable[[Services, str, str], str]:
    """Odd releases rename the function, keeping the effect's name, and give it an optional parameter."""
    mark = effect(name="bare_charge", ignore=["services"], key=lambda order, **_: order)

    def bare_charge(services: Services, tenant: str, order: str) -> str:
        return charge_order(services, tenant, order)

    def charge_order(services: Services, tenant: str, order: str, description: str = "Pedido") -> str:
        made = post_charge(services, tenant, order, description)
        delivery.get().die_if("kill_after_sale")
        return made

    return mark(charge_order) if release % 2 else mark(bare_charge)


def open_till(store: str, release: int) -> Conversations:
    bare_charge = _bare_charge_of(release)

    def sell(turn: Turn) -> str:
        tenant = turn.key.tenant_id
        made = bare_charge(turn.deps, tenant, f"order-{tenant}-{turn.key.session_id}-1")
        if not in_dry_run():
            delivery.get().die_if("deploy_parameter")
        return f"Cobrança {made}."

    def node(state: _Sale, runtime: Runtime[Turn]) -> _Sale:
        """Unlike legacy it quotes the customer, so that shadow runs put a CPF before the ledger's masking."""
        return {"outcome": f"{sell(runtime.context)} Pedido: {runtime.context.user_input}"}

    graph = StateGraph(_Sale, context_schema=Turn).add_node("sell", node).add_edge(START, "sell").compile()
    routes = [trapped(Route(SALE, graph))]
    dispatcher = Dispatcher(sell, routes, store=store, name="till", shadow_deps=lambda services: services)
    return Conversations(dispatcher, SALE)
