"""Asaas's events, stored by one worker and acted on by any."""

import json
from concurrent.futures import ThreadPoolExecutor

from debt_assistant.sandbox.samples import TENANT
from debt_assistant.sandbox.server import Fault
from tests.debt.paying import Payer
from tests.store.support import dump


def store(assistant, event, tenant=TENANT, **body):
    body = json.dumps({"id": "evt_1&1", "event": event, **body}, default=float).encode()
    assistant.asaas_events.store(tenant, assistant.services.webhook_token_for(tenant), body)


def test_a_stored_event_outlasts_an_outage_and_is_told_once(start, store_url, clock, use_engine):
    use_engine("graph")
    assistant, told = start({"debt_database_url": store_url}), []
    payer = Payer(assistant)
    payer.say("pix")
    charge = payer.pay()
    for _ in range(2):
        store(assistant, "PAYMENT_RECEIVED", payment=charge)
    payer.asaas.inject(Fault("500", times=3))
    assistant.asaas_events.work(told.append)
    assert (told, payer.state) == ([], "CHECKOUT")

    clock.advance(seconds=5)
    other = start({"debt_database_url": store_url, "debt_sandbox_url": assistant.services.sandboxes.url})
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: other.asaas_events.work(told.append), range(3)))
    assert ([notice.key for notice in told], payer.state) == ([payer.key], "DONE")
    assert dump(store_url, "debt_asaas_events") == "[]"
