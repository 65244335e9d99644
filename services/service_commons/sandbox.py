"""Serves stand-ins for outside services on loopback, and makes them fail on request."""

import json
import threading
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Literal
from urllib.parse import parse_qs, urlsplit

from pydantic import TypeAdapter


@dataclass(frozen=True)
class Request:
    """`path` is below the sandbox's own address."""

    method: str
    path: str
    query: dict[str, list[str]]
    headers: Message
    body: bytes = field(repr=False)

    def json(self, **options: Any) -> Any:
        return json.loads(self.body, **options)

    def form(self) -> dict[str, str]:
        return {name: values[0] for name, values in parse_qs(self.body.decode()).items()}


@dataclass(frozen=True)
class Response:
    """A body that is not bytes is sent as JSON."""

    status: int = 200
    body: Any = b""
    headers: Mapping[str, str] = field(default_factory=dict)


@dataclass
class Fault:
    """What happens to the next `times` requests whose method matches and whose path contains `path`.

    429 and 500 refuse the request. `lost_reply` does the work and drops the connection, `500_after` does it
    and answers 500, and `slow` does it and answers after `seconds`. The first `after` matches are spared.
    """

    kind: Literal["429", "500", "lost_reply", "500_after", "slow"]
    method: str = ""
    path: str = ""
    times: int = 1
    after: int = 0
    seconds: float = 5.0


class Sandbox(ABC):
    """One outside service. `handle` runs under `lock`, so its state needs no other guard."""

    def __init__(self) -> None:
        self.url = ""
        self.lock = threading.RLock()
        self.requests: deque[Request] = deque(maxlen=2000)
        self._faults: list[Fault] = []

    @abstractmethod
    def handle(self, request: Request) -> Response: ...

    def refusal(self, status: int) -> Response:
        """An injected 429 or 500, as this service words it."""
        return Response(status)

    def inject(self, fault: Fault) -> None:
        with self.lock:
            self._faults.append(fault)

    def serve(self, request: Request) -> Response | None:
        """The reply, or None when it is lost. `POST /_faults` injects a fault from another process."""
        if (request.method, request.path) == ("POST", "/_faults"):
            self.inject(TypeAdapter(Fault).validate_json(request.body))
            return Response()
        with self.lock:
            self.requests.append(request)
            fault = self._take_fault(request)
            if fault and fault.kind in ("429", "500"):
                return self.refusal(int(fault.kind))
            response = self.handle(request)
        if fault is None:
            return response
        if fault.kind == "slow":
            time.sleep(fault.seconds)
            return response
        return self.refusal(500) if fault.kind == "500_after" else None

    def _take_fault(self, request: Request) -> Fault | None:
        self._faults = [fault for fault in self._faults if fault.times > 0]
        for fault in self._faults:
            if fault.method in ("", request.method) and fault.path in request.path:
                fault.after -= 1
                if fault.after < 0:
                    fault.times -= 1
                    return fault
        return None


class SandboxServer(ThreadingHTTPServer):
    """Serves each sandbox at `url`/NAME from the moment it is made."""

    request_queue_size = 256

    def __init__(self, sandboxes: Mapping[str, Sandbox], port: int = 0) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.sandboxes = sandboxes
        self.url = f"http://127.0.0.1:{self.server_port}"
        for name, sandbox in sandboxes.items():
            sandbox.url = f"{self.url}/{name}"
        threading.Thread(target=self.serve_forever, args=[0.05], name="sandboxes", daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()

    def __exit__(self, *_: object) -> None:
        self.close()


class _Handler(BaseHTTPRequestHandler):
    server: SandboxServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with suppress(ConnectionError):  # a client that gave up, or was killed
            super().handle()

    def _answer(self) -> None:
        address = urlsplit(self.path)
        name, _, path = address.path.lstrip("/").partition("/")
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, f"/{path}", parse_qs(address.query), self.headers, body)
        sandbox = self.server.sandboxes.get(name)
        try:
            response = sandbox.serve(request) if sandbox else Response(404)
        except (KeyError, TypeError, ValueError) as error:
            response = Response(400, {"sandbox": f"Malformed request: {error!r}"})
        if response is None:
            self.close_connection = True
            return
        content = response.body if isinstance(response.body, bytes) else json.dumps(response.body).encode()
        self.send_response(response.status)
        for header, value in {"Content-Type": "application/json", **response.headers}.items():
            self.send_header(header, value)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_DELETE = _answer  # noqa: N815

    def log_message(self, *_: Any, **__: Any) -> None:
        """Paths hold documents, so nothing is logged."""
