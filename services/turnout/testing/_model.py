"""A scripted stand-in for a chat model, served over real HTTP so that real clients can be tested."""

from __future__ import annotations

import json
import socket
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from turnout.testing import _chat_completions as wire

_MAX_BODY_BYTES = 32 * 1024 * 1024


@dataclass(frozen=True)
class ToolCall:
    """A reply that calls a tool. A string of `arguments` is sent as it is, to script malformed JSON."""

    name: str
    arguments: Mapping[str, Any] | str = field(default_factory=dict)


@dataclass(frozen=True)
class ModelError:
    """A reply that fails with an HTTP status. Clients may retry it, and each retry takes the next reply."""

    status: int = 500
    message: str = "The script asked for this error."


@dataclass(frozen=True)
class ModelRequest:
    """One chat-completions request, as the client sent it."""

    body: dict[str, Any]

    @property
    def messages(self) -> list[dict[str, Any]]:
        return list(self.body["messages"])

    @property
    def tools(self) -> list[dict[str, Any]]:
        return list(self.body.get("tools") or ())


Reply = str | ToolCall | ModelError | Sequence[str | ToolCall]


class ScriptedModel:
    """An OpenAI-compatible server on loopback that says what its script says. It is not a model.

    `script` is a list of replies, used once each and in order, or a function from the request to a reply,
    which may be called from several threads at once. Each reply waits `delay` seconds.
    """

    def __init__(
        self,
        script: Iterable[Reply] | Callable[[ModelRequest], Reply],
        *,
        delay: float = 0.0,
        port: int = 0,
        max_requests: int = 1000,
    ) -> None:
        if isinstance(script, str):
            raise TypeError("ScriptedModel takes a list of replies or a function: put the text in a list.")
        self.delay = delay
        self._script = script if callable(script) else deque(script)
        self._port = port
        self._requests: deque[ModelRequest] = deque(maxlen=max_requests)
        self._lock = threading.Lock()
        self._server: _Server | None = None

    @property
    def url(self) -> str:
        """The base URL to give a client; it ends in /v1."""
        if self._server is None:
            raise RuntimeError("The scripted model is not running: use it in a `with` block or call start().")
        return f"http://127.0.0.1:{self._server.server_port}/v1"

    @property
    def requests(self) -> list[ModelRequest]:
        """The latest `max_requests` requests, oldest first."""
        with self._lock:
            return list(self._requests)

    def start(self) -> Self:
        """Start serving, unless already started."""
        if self._server is None:
            self._server = _Server(self._port, self._answer)
            threading.Thread(
                target=self._server.serve_forever, args=(0.02,), name="scripted-model", daemon=True
            ).start()
        return self

    def stop(self) -> None:
        """Stop serving and drop open connections, as a provider that went down would."""
        server, self._server = self._server, None
        if server is not None:
            server.shutdown()
            server.server_close()

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _answer(self, request: ModelRequest) -> wire.Response:
        with self._lock:
            self._requests.append(request)
        try:
            response = _response(self._next_reply(request), request)
        except Exception as error:  # noqa: BLE001 - as a 400 it reaches the test; a hang-up would be retried
            response = wire.error(400, f"The script failed with {type(error).__name__}: {error}")
        time.sleep(self.delay)
        return response

    def _next_reply(self, request: ModelRequest) -> Reply:
        if callable(self._script):
            return self._script(request)
        try:
            return self._script.popleft()
        except IndexError:
            return ModelError(400, "The script has no reply left. Add one, or use a function as the script.")


def _response(reply: Reply, request: ModelRequest) -> wire.Response:
    if isinstance(reply, ModelError):
        return wire.error(reply.status, reply.message)
    text, calls = "", []
    for part in reply if isinstance(reply, list | tuple) else [reply]:
        if isinstance(part, str):
            text += part
        elif isinstance(part, ToolCall):
            arguments = part.arguments if isinstance(part.arguments, str) else json.dumps({**part.arguments})
            calls.append((part.name, arguments))
        else:
            raise TypeError(f"a reply is a str, a ToolCall, a list of them or a ModelError, not {type(part)}")
    return wire.completion(request.body, text, calls)


class _Server(ThreadingHTTPServer):
    request_queue_size = 1024

    def __init__(self, port: int, answer: Callable[[ModelRequest], wire.Response]) -> None:
        self.answer = answer
        self._connections: set[socket.socket] = set()
        super().__init__(("127.0.0.1", port), _Handler)

    def process_request(self, request: Any, client_address: Any) -> None:
        self._connections.add(request)
        super().process_request(request, client_address)

    def close_request(self, request: Any) -> None:
        self._connections.discard(request)
        super().close_request(request)

    def server_close(self) -> None:
        super().server_close()
        for connection in self._connections.copy():
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Server

    def handle(self) -> None:
        with suppress(ConnectionError):  # A client that times out hangs up, which is no fault here.
            super().handle()

    def log_message(self, *_: Any, **__: Any) -> None:
        """Stay quiet."""

    def do_GET(self) -> None:
        self._send(wire.models() if self._is_for("/models") else wire.not_found())

    def do_POST(self) -> None:
        try:
            body = self._read_body()
        except ValueError:
            self.close_connection = True
            self._send(wire.error(400, "Send JSON with a `messages` list and a Content-Length up to 32 MiB."))
            return
        is_chat = self._is_for("/chat/completions")
        self._send(self.server.answer(ModelRequest(body)) if is_chat else wire.not_found())

    def _is_for(self, endpoint: str) -> bool:
        return self.path.partition("?")[0].rstrip("/").endswith(endpoint)

    def _read_body(self) -> dict[str, Any]:
        length = int(self.headers.get("Content-Length", 0))
        body = json.loads(self.rfile.read(length)) if 0 < length <= _MAX_BODY_BYTES else None
        if not isinstance(body, dict):
            raise ValueError
        if self._is_for("/chat/completions") and not isinstance(body.get("messages"), list):
            raise ValueError
        return body

    def _send(self, response: wire.Response) -> None:
        payload = response.text.encode()
        self.send_response(response.status)
        self.send_header("Content-Type", response.content_type)
        self.send_header("Content-Length", str(len(payload)))
        if self.close_connection:
            self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(payload)
