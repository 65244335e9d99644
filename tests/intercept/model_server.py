"""A scripted server for every provider's protocol. It is not a model: it numbers its answers."""

import base64
import json
import re
import struct
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import zstandard

from tests.intercept import model_wire as wire
from tests.intercept.services import Serving

_PROTOCOLS = {
    "/chat/completions": (wire.chat, "text/event-stream"),
    "/responses": (wire.responses, "text/event-stream"),
    "/messages": (wire.anthropic, "text/event-stream"),
    "enerateContent": (wire.gemini, "text/event-stream"),
    "/converse": (wire.converse, "application/vnd.amazon.eventstream"),
    "/invoke": (wire.invoke, "application/vnd.amazon.eventstream"),
    "/api/chat": (wire.ollama, "application/x-ndjson"),
}
_HAS_A_RESULT = re.compile(
    r'"role": "tool"|tool_result|toolResult|function_?[rR]esponse|function_call_output'
)


class Models(Serving, ThreadingHTTPServer):
    """Calls `charge` if that tool is offered and has no result yet.

    `faults` spoil the next streams in turn: "cut" and "short" leave out the end, with and without breaking
    HTTP; "error" adds an error; "open" never ends.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.faults = []
        self.compresses = False

    def handle_error(self, *_):
        pass


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        written = self.rfile.read(int(self.headers["content-length"]))
        body, path = json.loads(written), self.path.partition("?")[0]
        self.server.requests.append((path, body))
        number = len(self.server.requests)
        if path.endswith(("count_tokens", "input_tokens")):
            return self.send_plain({"input_tokens": number})
        if path.endswith("/embeddings"):
            vector = [number, 0.5]
            if body.get("encoding_format") == "base64":
                vector = base64.b64encode(struct.pack("<2f", *vector)).decode()
            return self.send_plain({"object": "list", "data": [{"index": 0, "embedding": vector}]})
        if path.endswith("/api/embed"):
            return self.send_plain({"embeddings": [[number, 0.5]]})
        protocol, content_type = next(found for part, found in _PROTOCOLS.items() if part in path)
        calls = '"charge"' in json.dumps(body) and not _HAS_A_RESULT.search(json.dumps(body))
        plain, frames = protocol(f"Olá {number}", "charge" if calls else None)
        if not (body.get("stream", protocol is wire.ollama) or "stream" in path):
            return self.send_plain(plain)
        return self.send_stream(frames, content_type, wire.ERROR_FRAMES[protocol])

    def send_plain(self, answer):
        body = json.dumps(answer).encode()
        self.send_response(200)
        if self.server.compresses:
            body = zstandard.compress(body)
            self.send_header("Content-Encoding", "zstd")
        if "/invoke" in self.path:
            self.send_header("X-Amzn-Bedrock-Input-Token-Count", wire.READ)
            self.send_header("X-Amzn-Bedrock-Output-Token-Count", wire.WRITTEN)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)

    def send_stream(self, frames, content_type, error):
        fault = self.server.faults.pop(0) if self.server.faults else None
        spoiled = {"cut": frames[:2], "short": frames[:1], "error": [frames[0], error, *frames[1:]]}
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for frame in [*spoiled.get(fault, frames), *([] if fault in ("cut", "open") else [b""])]:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(frame), frame))
        self.close_connection = fault == "cut"

    def log_message(self, *_):
        pass
