"""An async shop that fans out: a basket's items are charged at once, each by a keyed, idempotent effect."""

import asyncio
import operator
import time
from contextlib import suppress
from typing import Annotated, Any, TypedDict

from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import Send

from debt_assistant.services import Services
from scripts.chaos.sabotage import delivery, trapped
from scripts.chaos.till import post_charge
from turnout import Conversations, Dispatcher, Route, Turn, effect
from turnout._journal.run import in_dry_run

BASKET = "BASKET"
_ITEMS = (1, 2, 3)
_SLOW_SECONDS = 0.5


class _Basket(TypedDict, total=False):
    item: int
    charges: Annotated[list[str], operator.add]
    outcome: str


async def _charge_item(services: Services, tenant: str, reference: str) -> str:
    """A rerun finds the charge only once it is made, so one that overtakes the first try charges twice."""
    now = delivery.get()
    seconds = _SLOW_SECONDS if now.fault in ("cancel_in_charge", "crash_in_branch") else 0

    def at_the_provider() -> str:
        if found := services.asaas(tenant).connection.search("/payments", externalReference=reference):
            return str(found[0]["id"])
        time.sleep(seconds)
        return post_charge(services, tenant, reference)

    now.charging.set()
    return await asyncio.to_thread(at_the_provider)  # like a provider, it goes on when nobody waits


def open_basket(store: str, release: int) -> Conversations:
    """Each release renames the effect, and forgets to keep its old name."""
    charge_item = effect(
        name=f"charge_item_v{release}",
        ignore=["services"],
        key=lambda reference, **_: reference,
        idempotent=True,
    )(_charge_item)

    async def charge(turn: Turn, item: int) -> str:
        tenant = turn.key.tenant_id
        return await charge_item(turn.deps, tenant, f"item-{tenant}-{turn.key.session_id}-{item}")

    async def legacy(turn: Turn) -> str:
        return _receipt(await asyncio.gather(*(charge(turn, item) for item in _ITEMS)))

    async def branch(state: _Basket, runtime: Runtime[Turn]) -> _Basket:
        if state["item"] == _ITEMS[-1]:
            await _crash_if_asked()
        return {"charges": [await charge(runtime.context, state["item"])]}

    builder: StateGraph[Any, Turn] = StateGraph(_Basket, context_schema=Turn)
    builder.add_node("charge", branch)
    builder.add_node("receipt", lambda state: {"outcome": _receipt(state["charges"])})
    builder.add_conditional_edges(START, lambda _: [Send("charge", {"item": n}) for n in _ITEMS], ["charge"])
    routes = [trapped(Route(BASKET, builder.add_edge("charge", "receipt").compile()))]
    dispatcher = Dispatcher(legacy, routes, store=store, name="basket", shadow_deps=lambda services: services)
    return Conversations(dispatcher, BASKET)


async def _crash_if_asked() -> None:
    """Fail this branch while a sibling's charge is under way."""
    if not in_dry_run() and (now := delivery.get()).fault == "crash_in_branch":
        with suppress(TimeoutError):
            await asyncio.wait_for(now.charging.wait(), 2)
        if now.charging.is_set() and now.strikes("crash_in_branch"):
            now.graph_broken = True
            raise RuntimeError("The campaign crashed this branch.")


def _receipt(charges: list[str]) -> str:
    if not in_dry_run():
        delivery.get().die_if("deploy_renamed")
    return f"Cobranças {', '.join(sorted(charges))}."
