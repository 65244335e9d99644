"""The route that Asaas calls. It needs no API key: a token proves the sender."""

from fastapi import APIRouter, HTTPException, Request
from fastapi.concurrency import run_in_threadpool

from agent_gateway.bodies import read_body
from agent_gateway.channels.webhooks import not_now
from agent_gateway.debt.relay import hosted_assistant
from agent_gateway.gateway import Gateway
from debt_assistant.assistant import Assistant
from debt_assistant.payment.webhook import MAX_BODY_BYTES, BadWebhookToken, MalformedWebhook
from debt_assistant.sandbox.asaas_keys import WEBHOOK_TOKEN


def asaas_routes(gateway: Gateway, *, exposed: bool) -> APIRouter:
    router = APIRouter()
    assistant = hosted_assistant(gateway)

    def store(debts: Assistant, tenant: str | None, token: str | None, body: bytes) -> None:
        if exposed and debts.services.webhook_token == WEBHOOK_TOKEN:
            raise BadWebhookToken(
                "The sandbox's public token works on loopback only. Set ASAAS_WEBHOOK_TOKEN."
            )
        debts.asaas_events.store(tenant, token, body)

    @router.post("/webhooks/asaas")
    async def payments(request: Request, tenant: str | None = None) -> dict[str, str]:
        if assistant is None:
            raise HTTPException(404, "No agent of this gateway takes payments. Add the debt agent.")
        body, token = await read_body(request, MAX_BODY_BYTES), request.headers.get("asaas-access-token")
        try:
            await run_in_threadpool(store, assistant, tenant or None, token, body)
        except BadWebhookToken as error:
            raise HTTPException(401, str(error)) from None
        except MalformedWebhook as error:
            raise HTTPException(400, str(error)) from None
        except Exception as error:  # noqa: BLE001 - whatever it was, Asaas must send the event again
            raise not_now(error) from None
        return {"status": "ok"}

    return router
