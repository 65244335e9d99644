"""Asaas's events, stored by one worker and acted on by any."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from debt_assistant.sandbox.asaas_rules import Refusal
from debt_assistant.sandbox.samples import TENANT
from debt_assistant.sandbox.server import Fault
from tests.debt.paying import Payer
from tests.debt.signup import SIGN_UP
from tests.store.support import dump
from turnout import ConversationKey

OWNER = ConversationKey("plataforma", "debt", "owner")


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


def test_a_payment_whose_event_never_came_is_found(start, store_url, clock, use_engine):
    use_engine("graph")
    assistant, told = start({"debt_database_url": store_url}), []
    payer = Payer(assistant)
    payer.say("pix")
    for heard in [], [], [payer.key]:
        if heard:
            payer.pay()
        assistant.asaas_events.catch_up(told.append)
        clock.advance(hours=12 if heard else 6)
        assistant.asaas_events.work(told.append)
        assert [notice.key for notice in told] == heard
    assert payer.state == "DONE"


@pytest.fixture
def asaas(assistant):
    return assistant.services.sandboxes.sandboxes["asaas"]


@pytest.fixture
def tenant(assistant):
    opened = [assistant.send(OWNER, text) for text in SIGN_UP][-1]
    assert "e-mail de ativação" in opened.message
    return opened.context["contractor_id"]


def test_each_verdict_is_read_back_and_told_once(assistant, asaas, tenant):
    def heard(verdict):
        told = []
        for _ in range(2):
            store(assistant, f"ACCOUNT_STATUS_GENERAL_APPROVAL_{verdict}", tenant)
            assistant.asaas_events.work(told.append)
        return [notice.message[:20] for notice in told if notice.key == OWNER]

    assert heard("APPROVED") == []
    asaas.reject(asaas.accounts[0]["id"])
    assert (heard("REJECTED"), asaas.pix_keys) == (["O Asaas não aprovou "], [])
    assert [case.reason for case in assistant.tickets.list()] == ["subaccount_rejected"]
    asaas.approve(asaas.accounts[0]["id"])
    assert (heard("APPROVED"), len(asaas.pix_keys)) == (["O Asaas aprovou a su"], 1)


def test_an_approval_whose_event_never_came_is_caught_up_with(assistant, asaas, tenant, clock, mocker):
    told = []
    assistant.asaas_events.catch_up(told.append)
    asaas.approve(asaas.accounts[0]["id"])
    clock.advance(minutes=10)
    mocker.patch.object(assistant.conversations, "amend", side_effect=OSError)
    assistant.asaas_events.catch_up(told.append)
    mocker.stopall()
    clock.advance(minutes=10)
    assistant.asaas_events.catch_up(told.append)
    assert ([notice.key for notice in told], len(asaas.pix_keys)) == ([OWNER], 1)


def test_a_code_that_ends_at_midnight_is_told_so_and_replaced(assistant, asaas, clock, mocker, caplog):
    mocker.patch.object(asaas, "_new_pix_key", side_effect=Refusal("invalid_action"))
    first = Payer(assistant).say("pix")
    assert "Pague até 10/03/2026" in first.message
    assert "refused POST /pix/addressKeys with invalid_action" in caplog.text
    mocker.stopall()
    clock.advance(days=1)
    payer = Payer(assistant)
    second = payer.say("pix")
    assert ("Pague até 14/03/2026" in second.message, second.data != first.data) == (True, True)
    assert payer.pay()["status"] == "RECEIVED"
