"""The routes that a channel's service calls. They need no API key: the channel checks the sender."""

import logging

from fastapi import APIRouter, HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import PlainTextResponse
from sqlalchemy.exc import SQLAlchemyError

from agent_gateway.bodies import read_body
from agent_gateway.channels.channel import Forged, Malformed
from agent_gateway.channels.courier import Courier

_ITEMS_IN_A_BATCH = 200_000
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
        body = await read_body(request, channel.max_body_bytes, max_items=_ITEMS_IN_A_BATCH)
        try:
            await run_in_threadpool(courier.accept, request.headers, body)
        except Forged as error:
            raise HTTPException(401, str(error)) from None
        except Malformed as error:
            raise HTTPException(400, str(error)) from None
        except SQLAlchemyError as error:
            raise not_now(error) from None
        return {"status": "ok"}

    return router


def not_now(error: Exception) -> HTTPException:
    _log.error("A webhook was answered with 503 after %s. Its sender will retry.", type(error).__name__)
    return HTTPException(503, "The event could not be handled now. Send it again.")
