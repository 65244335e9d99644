# ruff: noqa: F401, F811 - imported fixtures
import asyncio

import httpx
import pytest

from agent_gateway.channels.settings import SANDBOX_APP_SECRET, SANDBOX_VERIFY_TOKEN
from agent_gateway.channels.whatsapp.numbers import SAMPLE_NUMBER
from agent_gateway.channels.whatsapp.sandbox import event
from agent_gateway.debt.hosting import DebtSettings as Settings
from agent_gateway.debt.relay import relaying
from agent_gateway.sandboxes import shared_sandboxes
from debt_assistant.sandbox.asaas_keys import WEBHOOK_TOKEN
from debt_assistant.sandbox.samples import TENANT
from tests.debt.conftest import clock, migrated, module_clock, start, use_engine
from tests.debt.paying import Payer
from tests.gateway.whatsapp_rig import message, rig, rigs
from tests.waiting import eventually

EMPTY = b'{"object":"whatsapp_business_account","entry":[]}'
SIGNED = "sha256=c84a394cc475525991e78ff16e430b02e47f953877d2af0ade26956ce6f384dc"


def handshake(rig, token=SANDBOX_VERIFY_TOKEN, mode="subscribe"):
    query = {"hub.mode": mode, "hub.verify_token": token, "hub.challenge": "1158201444"}
    return rig.client.get("/webhooks/whatsapp", params=query)


def asaas(rig, token, tenant=TENANT, **request):
    headers = {"asaas-access-token": token} if token else {}
    return rig.client.post(
        "/webhooks/asaas", params={"tenant": tenant}, headers=headers, **request
    ).status_code


def test_the_handshake_echoes_the_challenge_for_the_right_token_only(rig):
    assert (handshake(rig).text, handshake(rig).headers["content-type"][:10]) == ("1158201444", "text/plain")
    refused = [handshake(rig, "não"), handshake(rig, mode="other"), rig.client.get("/webhooks/whatsapp")]
    assert [response.status_code for response in refused] == [403] * 3


@pytest.mark.parametrize(
    ("body", "header", "status"),
    [(EMPTY, SIGNED, 200), (EMPTY + b" ", SIGNED, 401), (EMPTY, None, 401), (EMPTY, b"sha256=\xe9", 401)],
)
def test_the_signature_covers_the_raw_bytes(rigs, body, header, status):
    client, headers = (
        rigs(app_secret="test-app-secret").client,
        {"X-Hub-Signature-256": header} if header else {},
    )
    assert client.post("/webhooks/whatsapp", content=body, headers=headers).status_code == status


def test_malformed_and_oversized_bodies_are_refused(rig):
    bodies = [b"", b"\xff", b"[]", b"[" * 100_000, b'{"object":"page","entry":[]}', b" " * (4 * 2**20 + 1)]
    assert [rig.post(body).status_code for body in bodies] == [400] * 5 + [413]


def test_one_unreadable_message_costs_no_other_in_its_batch(rig):
    rig.deliver(
        7, message(id=None), message(sender=None), message(id="\ud83d"), message("fica"), statuses=[{}]
    )
    assert rig.replies() == ["eco: fica"]


def test_public_secrets_are_refused_beyond_loopback(rigs, start):
    rig = rigs(exposed=True, assistant=start()).start()
    assert (handshake(rig).status_code, rig.post(EMPTY).status_code) == (403, 401)
    assert asaas(rig, WEBHOOK_TOKEN, "plataforma", json={"event": "PAYMENT_CREATED"}) == 401
    assert rigs(exposed=True, app_secret="own").post(EMPTY, "own").status_code == 200


def test_sandboxes_get_secrets_of_their_own_beyond_loopback():
    with shared_sandboxes(Settings(), "0.0.0.0", 8123) as variables:
        assert variables["ASAAS_WEBHOOK_URL"] == "http://127.0.0.1:8123/webhooks/asaas"
        assert variables["WHATSAPP_APP_SECRET"] != SANDBOX_APP_SECRET
        assert Settings(asaas_webhook_token=variables["ASAAS_WEBHOOK_TOKEN"]).asaas_webhook_token
        assert variables["ASAAS_WEBHOOK_TOKEN"] != WEBHOOK_TOKEN


def test_an_asaas_event_is_stored_and_answered_before_asaas_is_called(rigs, start, use_engine, monkeypatch):
    monkeypatch.setenv("MIGRATE_CHECKOUT_TO_LANGGRAPH", "true")
    use_engine("graph")
    assistant = start()
    rig, payer = rigs(assistant=assistant).start(), Payer(assistant)
    payer.say("pix")
    charge, token = payer.pay(), assistant.services.webhook_token_for(TENANT)
    paid = {
        "event": "PAYMENT_RECEIVED",
        "payment": {name: charge[name] for name in ("id", "externalReference")},
    }
    assert [asaas(rig, None, json=paid), asaas(rig, token, "oficina-exemplo", json=paid)] == [401, 401]
    assert [asaas(rig, token, content=b"{"), asaas(rig, token, content=b" " * 300_000)] == [400, 413]
    assert asaas(rig, token, json={**paid, "event": "PAYMENT_CREATED"}) == 200
    calls = len(payer.asaas.requests)
    assert (asaas(rig, token, json=paid), len(payer.asaas.requests)) == (200, calls)
    with relaying(rig, rig.channels.courier):
        eventually(lambda: payer.state == "DONE")
    with assistant.records.engine.begin() as db:
        db.exec_driver_sql("DROP TABLE debt_asaas_events")
    assert asaas(rig, token, json=paid) == 503
    assert rig.replies() == []  # this conversation did not come by WhatsApp


@pytest.mark.parametrize("path", ["/webhooks/whatsapp", "/webhooks/asaas"])
def test_a_body_that_stalls_is_given_up_on(rigs, start, mocker, path):
    mocker.patch("agent_gateway.bodies.SECONDS", 0.01)

    async def stalled():
        yield b"{"
        await asyncio.Event().wait()

    async def post(app):
        async with httpx.AsyncClient(
            transport=httpx.ASGITransport(app), base_url="http://127.0.0.1"
        ) as client:
            return await client.post(path, content=stalled())

    assert asyncio.run(post(rigs(assistant=start()).start().client.app)).status_code == 408


def test_a_persons_answer_reaches_whatsapp_once_however_many_workers_relay_it(rigs, start):
    assistant = start()
    rig = rigs(assistant=assistant).start()
    rig.respond = lambda heard: assistant.send(heard.key, heard.text)
    rig.deliver(message("atendente"))
    handed_over = rig.replies()
    [case] = assistant.tickets.list()
    assistant.tickets.answer(case, "Oi, aqui é a Lia.")

    def crash_after_posting(letter):
        rig.channels.courier.notify(letter.key, letter.message, letter.id)
        raise InterruptedError

    with pytest.raises(InterruptedError):
        assistant.tickets.deliver_answers(crash_after_posting)
    for _ in range(2):
        with relaying(rig, rig.channels.courier):
            pass
    assert rig.replies() == [*handed_over, "Oi, aqui é a Lia."]
    assistant.tickets.deliver_answers(pytest.fail)
