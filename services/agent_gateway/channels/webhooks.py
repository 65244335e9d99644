"""The routes that outside services call. They need no API key: each proves its sender in its own way."""

import logging
from collections.abc import Callable

from fastapi import APIRouter, HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import PlainTextResponse
from sqlalchemy.exc import SQLAlchemyError

from agent_gateway.bodies import read_body
from agent_gateway.channels.channel import Forged, Malformed
from agent_gateway.channels.courier import Courier
from debt_assistant.assistant import Assistant
from debt_assistant.payment.webhook import MAX_BODY_BYTES, BadWebhookToken, MalformedWebhook
from debt_assistant.sandbox.asaas_keys import WEBHOOK_TOKEN

_log = logging.getLogger(__name__)


def channel_routes(courier: Courier) -> APIRouter:
    router, channel = APIRouter(), courier.channel

    @router.get(f"/webhooks/{channel.name}")
    async def handshake(request: Request) -> PlainTextResponse:
        try:
            challenge = channel.handshake(request.query_params)
        except Forged as error:
            raise HTTPException(403, str(error)) from None
        return PlainTextResponse(challenge, headers={"X-Content-Type-Options": "nosniff"})

    @router.post(f"/webhooks/{channel.name}")
    async def messages(request: Request) -> dict[str, str]:
        body = await read_body(request, channel.max_body_bytes)
        try:
            await run_in_threadpool(courier.accept, request.headers, body)
        except Forged as error:
            raise HTTPException(401, str(error)) from None
        except Malformed as error:
            raise HTTPException(400, str(error)) from None
        except SQLAlchemyError as error:
            raise _not_now(error) from None
        return {"status": "ok"}

    return router


def asaas_routes(courier: Courier, assistant: Callable[[], Assistant | None], *, exposed: bool) -> APIRouter:
    router = APIRouter()

    def credit(debts: Assistant, tenant: str | None, token: str | None, body: bytes) -> None:
        if exposed and debts.services.webhook_token == WEBHOOK_TOKEN:
            raise BadWebhookToken(
                "The sandbox's public token works on loopback only. Set ASAAS_WEBHOOK_TOKEN."
            )
        for notice in debts.asaas_webhook(tenant, token, body):
            courier.notify(notice.key, notice.message)

    @router.post("/webhooks/asaas")
    async def payments(request: Request, tenant: str | None = None) -> dict[str, str]:
        if (debts := assistant()) is None:
            raise HTTPException(404, "No agent of this gateway takes payments. Add the debt agent.")
        body = await read_body(request, MAX_BODY_BYTES)
        try:
            await run_in_threadpool(
                credit, debts, tenant or None, request.headers.get("asaas-access-token"), body
            )
        except BadWebhookToken as error:
            raise HTTPException(401, str(error)) from None
        except MalformedWebhook as error:
            raise HTTPException(400, str(error)) from None
        except Exception as error:  # noqa: BLE001 - whatever it was, Asaas must send the event again
            raise _not_now(error) from None
        return {"status": "ok"}

    return router


def _not_now(error: Exception) -> HTTPException:
    _log.error("A webhook was answered with 503 after %s. Its sender will retry.", type(error).__name__)
    return HTTPException(503, "The event could not be handled now. Send it again.")
