"""How a worker harms itself when a message asks for it. These patches exist in no other process."""

import asyncio
import os
import random
import signal
import time
from collections.abc import Callable, Coroutine
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any
from unittest.mock import patch

from langchain_core.callbacks import BaseCallbackHandler

from debt_assistant.payment import accounts
from debt_assistant.payment.asaas import Asaas
from scripts.chaos.faults import GRAPH_TIMEOUT
from scripts.chaos.world import post
from turnout import Outcome, Route, Turn
from turnout._journal.calls import Call
from turnout._journal.journal import Entry
from turnout._journal.run import Body, Run, in_dry_run
from turnout._journal.scope import Scope, inside
from turnout._journal.states import State

# A dead worker holds its charge for three minutes, which would outlast the campaign's customers.
_CHARGE_HOLD_NANOSECONDS = 10 * 10**9


@dataclass
class Delivery:
    """One delivery of a message. `acted` is whether an effect has run for it.

    `charging` is set once the charge of a basket's item is under way.
    """

    witness_url: str
    conversation: str
    message_id: str
    fault: str | None
    acted: bool = False
    graph_broken: bool = False
    charging: asyncio.Event = field(default_factory=asyncio.Event)

    def strikes(self, *faults: str) -> str | None:
        """The fault, if it is one of these: once, and only after the witness has heard of it."""
        if (fault := self.fault) not in faults:
            return None
        self.fault = None
        self.tell(fault)
        return fault

    def tell(self, what: str) -> None:
        post(f"{self.witness_url}/fault", {"what": what, "conversation": self.conversation})

    def die_if(self, fault: str) -> None:
        if self.strikes(fault):
            os.kill(os.getpid(), signal.SIGKILL)


delivery: ContextVar[Delivery] = ContextVar("chaos_delivery")


class Phones:
    label = "the campaign's simulated phones"

    def send(self, tenant_id: str, phone: str, code: str) -> None:
        now = delivery.get()
        sent = {"tenant": tenant_id, "phone": phone, "code": code}
        post(f"{now.witness_url}/code", {**sent, "conversation": now.conversation, "id": now.message_id})
        now.die_if("kill_after_code")


class _Trap(BaseCallbackHandler):
    """Goes off as a node starts or ends. A hung node wakes after legacy has answered, and goes on."""

    raise_error = True

    def __init__(self, now: Delivery) -> None:
        self._now = now

    def on_chain_start(self, *_: Any, parent_run_id: object = None, **__: Any) -> None:
        if parent_run_id and not self._now.acted:
            self._spring("crash_before", "hang_before", "bad_graph")

    def on_chain_end(self, *_: Any, **__: Any) -> None:
        if self._now.acted:
            self._spring("crash_after", "crash_after_sale", "hang_after")

    def _spring(self, *faults: str) -> None:
        if fault := self._now.strikes(*faults):
            self._now.graph_broken = True
            if not fault.startswith("hang"):
                raise RuntimeError("The campaign crashed this graph.")
            time.sleep(GRAPH_TIMEOUT + 0.3)


def trapped(route: Route) -> Route:
    def options(_: Turn) -> dict[str, Any]:
        now = None if in_dry_run() else delivery.get()
        return {"config": {"callbacks": [_Trap(now)]}} if now and now.fault else {}

    return replace(route, timeout=GRAPH_TIMEOUT, invoke_options=options)


async def cancellable(turn: Coroutine[Any, Any, Outcome]) -> Outcome | None:
    """The turn's outcome, or None if it was cancelled, as a server does when its client hangs up."""
    now, task = delivery.get(), asyncio.create_task(turn)
    if now.fault in ("cancel", "cancel_in_charge"):
        any_moment = partial(asyncio.sleep, random.Random(now.conversation).expovariate(10))
        moment = asyncio.create_task(any_moment() if now.fault == "cancel" else now.charging.wait())
        await asyncio.wait([task, moment], return_when=asyncio.FIRST_COMPLETED)
        moment.cancel()
        if not task.done() and now.strikes("cancel", "cancel_in_charge"):
            task.cancel()
    await asyncio.wait([task])
    return None if task.cancelled() else task.result()


def install(*, journal: bool) -> None:
    patch("debt_assistant.records.charges._HOLD_NANOSECONDS", _CHARGE_HOLD_NANOSECONDS).start()
    patch.object(Asaas, "ensure_charge", _then_die(Asaas.ensure_charge, "kill_after_charge")).start()
    opening = _then_die(accounts.open_subaccount, "kill_after_account")
    patch.object(accounts, "open_subaccount", opening).start()
    perform = Run._perform

    async def noted(run: Run, entry: Entry, call: Call, body: Body) -> Any:
        result = await perform(run, entry, call, body)
        if now := delivery.get(None):  # a webhook has none
            now.acted = True
        return result

    patch.object(Run, "_perform", noted).start()
    if not journal:
        patch.multiple(Run, effect=_plain_effect, query=_plain_query).start()


def _then_die(function: Callable[..., Any], fault: str) -> Callable[..., Any]:
    def fatal(*args: Any, **kwargs: Any) -> Any:
        result = function(*args, **kwargs)
        delivery.get().die_if(fault)
        return result

    return fatal


async def _plain_effect(run: Run, call: Call, body: Body, scope: Scope, _: object) -> Any:
    """Nothing is recorded or claimed. `idempotency_key()` still works, so other defences keep theirs."""
    with inside(Scope(run, scope.parents, lambda: run.journal.idempotency_key(call))):
        return await run._perform(Entry("", call.mark.name, "", (), state=State.RUNNING), call, body)


async def _plain_query(run: Run, call: Call, body: Body, *_: object) -> Any:
    return await body()
