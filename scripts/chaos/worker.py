"""One worker process: the real `Assistant` behind a listening socket that all workers share."""

import asyncio
import gc
import json
import logging
import os
import signal
import socket
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlsplit

from debt_assistant.assistant import Assistant
from debt_assistant.conversation.replies import APOLOGY, APOLOGY_ALONE
from debt_assistant.migration import ROUTES
from debt_assistant.settings import Settings
from scripts.chaos import sabotage
from scripts.chaos.basket import open_basket
from scripts.chaos.desk import Desk, Send, last_line_of
from scripts.chaos.till import open_till
from turnout import ConversationKey, Outcome, TurnFailed, TurnoutError
from turnout.checkpoints import open_checkpointer

_log = logging.getLogger("host")


@dataclass(frozen=True)
class Plan:
    settings: Settings
    logs: Path
    journal: bool
    release: int = 0


def work(plan: Plan, listener: socket.socket, number: int) -> None:
    """Serve until SIGTERM. Everything printed or logged, down to debug level, goes to this worker's file."""
    gc.freeze()  # or the first collection would copy all the memory shared with the parent
    with (plan.logs / f"worker-{number}.log").open("w") as log:
        for stream in (1, 2):
            os.dup2(log.fileno(), stream)
    logging.basicConfig(level=logging.DEBUG, format="%(levelname)s %(name)s %(message)s")
    stopping = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stopping.set())
    sabotage.install(journal=plan.journal)
    routes = map(sabotage.trapped, ROUTES)
    with (
        Assistant(plan.settings, routes=routes, sender=sabotage.Phones()) as assistant,
        open_checkpointer(assistant.records.url) as checkpointer,
    ):
        host = _Host(listener, assistant, Desk(assistant.records.url, checkpointer), plan.release)
        threading.Thread(target=host.serve_forever, daemon=True).start()
        stopping.wait()
        host.till.dispatcher.close()
        host.basket.dispatcher.close()
        host.desk.dispatcher.close()


class _Host(ThreadingHTTPServer):
    def __init__(self, listener: socket.socket, assistant: Assistant, desk: Desk, release: int) -> None:
        super().__init__(listener.getsockname(), _Handler, bind_and_activate=False)
        self.socket.close()
        self.socket, self.assistant, self.desk = listener, assistant, desk
        self.till = open_till(assistant.records.url, release)
        self.basket = open_basket(assistant.records.url, release)
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    def answer(self, message: dict[str, Any]) -> dict[str, Any] | None:
        """The reply, or None if it is to be lost."""
        key, text, message_id = ConversationKey.parse(message["conversation"]), message["text"], message["id"]
        services, now = self.assistant.services, self._take_delivery(message)
        outcome: Outcome | None
        if key.agent_id == "basket":
            outcome = self._check_out(key, text, message_id)
        elif key.agent_id == "till":
            outcome = self.till.send(key, text, message_id, deps=services)
        else:
            outcome = self.assistant.send(key, text, message_id=message_id)
        if outcome is None or now.strikes("reply_lost"):
            return None
        return {
            "reply": outcome.message,
            "state": outcome.next_state,
            "result": {APOLOGY: "handed over", APOLOGY_ALONE: "try again"}.get(outcome.message, "answered"),
            "engine": "fallback" if outcome.reason == "fallback" else outcome.engine,
            "graph_broken": now.graph_broken,
        }

    def stream(self, message: dict[str, Any], send: Send) -> None:
        key, now = ConversationKey.parse(message["conversation"]), self._take_delivery(message)
        try:
            if key.agent_id == "desk":
                self.desk.at_the_desk(key, message, send)
            else:
                asyncio.run_coroutine_threadsafe(
                    self.desk.at_the_kiosk(key, message, send), self._loop
                ).result()
        except TurnFailed as failure:
            _log.error("%s", failure)
            send(last_line_of(failure))
        except ConnectionError:
            now.strikes("stream_left")

    def _take_delivery(self, message: dict[str, Any]) -> sabotage.Delivery:
        witness = self.assistant.services.sandbox_url("witness")
        now = sabotage.Delivery(witness, message["conversation"], message["id"], message["fault"])
        sabotage.delivery.set(now)
        return now

    def _check_out(self, key: ConversationKey, text: str, message_id: str) -> Outcome | None:
        turn = self.basket.asend(key, text, message_id, deps=self.assistant.services)
        try:
            return asyncio.run_coroutine_threadsafe(sabotage.cancellable(turn), self._loop).result()
        except TurnFailed as failure:
            if "If it was renamed" in str(failure):
                sabotage.delivery.get().tell("rename_refused")
            raise


class _Handler(BaseHTTPRequestHandler):
    server: _Host

    def do_POST(self) -> None:
        address, body = urlsplit(self.path), self.rfile.read(int(self.headers["Content-Length"]))
        if address.path == "/stream":
            self.send_response(200)
            self.end_headers()
            self.server.stream(json.loads(body), self._send_line)
            return
        status, reply = 200, None
        try:
            if address.path == "/webhook":
                [tenant] = parse_qs(address.query)["tenant"]
                self.server.assistant.asaas_webhook(tenant, self.headers["asaas-access-token"], body)
            elif (reply := self.server.answer(json.loads(body))) is None:
                return
        except Exception as error:  # noqa: BLE001 - a host answers 500, and the sender tries again
            # The library promises that its errors hold no customer text, so theirs is put to the check.
            _log.error("%s", error if isinstance(error, TurnoutError) else type(error).__name__)
            status = 500
        self.send_response(status)
        self.end_headers()
        self._send_line(reply)

    def _send_line(self, value: object) -> None:
        self.wfile.write(f"{json.dumps(value)}\n".encode())
