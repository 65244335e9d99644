"""The HTTP routes, short of the channels' webhooks."""

import asyncio
from concurrent.futures import Executor
from functools import partial
from typing import Any

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import JSONResponse

from agent_gateway.access import EVERY_TENANT, Access
from agent_gateway.agent import Message
from agent_gateway.gateway import Gateway
from agent_gateway.lines import Lines
from agent_gateway.payloads import Address, Envelope, read_address, read_envelope
from turnout import ConversationKey, StoreUnavailable
from turnout.metrics import exposition

_XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


class Routes:
    """Turns run on `turns`. The other routes use the server's own threads, which no turn holds up."""

    def __init__(self, gateway: Gateway, access: Access, turns: Executor) -> None:
        self._gateway = gateway
        self._access = access
        self._lines = Lines(turns, gateway.settings.gateway_session_backlog)
        self.router = APIRouter()
        self.router.post("/gateway/message")(self._message)
        self.router.post("/debug/route")(self._route)
        self.router.get("/agents")(self._agents)
        self.router.get("/health")(self._health)
        self.router.get("/metrics")(self._metrics)
        self.router.get("/conversations/{session_id}/reports/{report_id}")(self._report)
        # As a path, so that an id with a slash is told why it is refused.
        self.router.get("/conversations/{session_id:path}")(self._conversation)
        self.router.delete("/conversations/{session_id:path}")(self._erase)

    async def _message(self, request: Request) -> Response:
        channel, message = await self._read(request)
        attempt = partial(self._gateway.answer_if_free, message, channel)
        patience = self._gateway.agents[message.key.agent_id].agent.conversations.wait
        reply = await self._lines.run(message.key, attempt, patience)
        body = {"channel": channel, "session_id": str(message.key), "text": reply.text}
        return JSONResponse({**body, "metadata": reply.metadata})

    async def _route(self, request: Request) -> Response:
        _, message = await self._read(request)
        return JSONResponse(await asyncio.to_thread(self._gateway.explain, message.key.agent_id, message))

    def _agents(self, request: Request) -> dict[str, Any]:
        self._access.tenants(request)
        agents = [
            {
                "agent_id": agent_id,
                "name": hosted.config.entry.name or agent_id,
                "description": hosted.config.entry.description,
                "guardrails": {"input": hosted.config.input_codes, "output": hosted.config.output_codes},
                "judges": [judge.name for judge in hosted.config.judges],
            }
            for agent_id, hosted in self._gateway.agents.items()
        ]
        return {"default_agent_id": self._gateway.default_agent_id, "agents": agents}

    def _health(self) -> Response:
        try:
            self._gateway.sessions.probe()
        except StoreUnavailable:
            return JSONResponse({"status": "unavailable", "store": "down"}, 503)
        return JSONResponse({"status": "ok", "store": "up"})

    def _metrics(self, request: Request) -> Response:
        self._access.require(request, EVERY_TENANT)
        body, content_type = exposition()
        return Response(body, headers={"Content-Type": content_type})

    def _conversation(self, request: Request) -> dict[str, Any]:
        key = self._addressed(request)
        saved = self._gateway.agents[key.agent_id].agent.conversations.get(key)
        if saved is None:
            raise HTTPException(404, "This tenant and agent have no such conversation.")
        return {"state": saved.state, "history": saved.history, "session": self._gateway.sessions.get(key)}

    def _erase(self, request: Request) -> dict[str, Any]:
        key = self._addressed(request)
        self._gateway.erase(key)
        return {"erased": str(key)}

    def _report(self, request: Request, report_id: str) -> Response:
        key = self._addressed(request)
        assistant = getattr(self._gateway.agents[key.agent_id].agent, "assistant", None)
        report = assistant and report_id.isprintable() and assistant.rejected_report(key, report_id)
        if not report:
            raise HTTPException(404, "This conversation has no such report.")
        headers = {"Content-Disposition": 'attachment; filename="linhas-a-conferir.xlsx"'}
        return Response(report, media_type=_XLSX, headers=headers)

    async def _read(self, request: Request) -> tuple[str, Message]:
        self._access.tenants(request)  # before a stranger's body is read
        envelope = await read_envelope(request)
        payload = envelope.payload
        return envelope.channel, Message(
            key=self._key(request, envelope, payload.session_id),
            text=payload.message,
            message_id=payload.message_id or None,
            user_id=payload.user_id or None,
            data=payload.context or {},
            attachments=[dict(attachment) for attachment in payload.attachments or ()],
        )

    def _addressed(self, request: Request) -> ConversationKey:
        self._access.tenants(request)
        address = read_address(request)
        return self._key(request, address, address.session_id)

    def _key(self, request: Request, to: Envelope | Address, session_id: str) -> ConversationKey:
        self._access.require(request, to.tenant_id)
        agent_id = to.agent_id or self._gateway.default_agent_id
        if agent_id not in self._gateway.agents:
            raise HTTPException(404, f"Unknown agent_id. Choose from: {', '.join(self._gateway.agents)}.")
        return ConversationKey(to.tenant_id, agent_id, session_id)
