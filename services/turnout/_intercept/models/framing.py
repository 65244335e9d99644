"""The ways in which providers put a stream's events on the wire. Reading drops an event that is cut short."""

from __future__ import annotations

import json
import re
import struct
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any
from zlib import crc32

Json = dict[str, Any]

DONE: Json = {"[DONE]": True}
"""Stands for OpenAI's last event, which is not JSON."""


@dataclass(frozen=True)
class Framing:
    content_type: str
    read: Callable[[bytes], Iterator[Json]]
    frame: Callable[[Json], bytes]

    def write(self, events: Iterable[Json]) -> bytes:
        return b"".join(map(self.frame, events))


def _read_server_sent(body: bytes) -> Iterator[Json]:
    *blocks, last = re.sub(rb"\r\n?", b"\n", body).split(b"\n\n")
    for block in [*blocks, last] if last.endswith((b"\n", b"[DONE]")) else blocks:
        data = b"\n".join(re.findall(rb"^data: ?(.*)", block, re.MULTILINE))
        if re.search(rb"^event: ?error$", block, re.MULTILINE):
            yield {"error": True}
        elif data:
            yield DONE if data.strip() == b"[DONE]" else json.loads(data)


def _server_sent(event: Json) -> bytes:
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {'[DONE]' if event is DONE else json.dumps(event)}\n\n".encode()


def _read_lines(body: bytes) -> Iterator[Json]:
    return (json.loads(line) for line in body.splitlines() if line.strip())


def _line(event: Json) -> bytes:
    return f"{json.dumps(event)}\n".encode()


_PRELUDE = struct.Struct(">III")  # the frame's length, its headers' length, and a checksum of those two
_CHECKSUM_BYTES = 4
_STRING = 7


def _read_amazon(body: bytes) -> Iterator[Json]:
    """Each event is `{its type: its payload}`, as botocore gives it."""
    start = 0
    while start + _PRELUDE.size <= len(body):
        length, headers_length, _ = _PRELUDE.unpack_from(body, start)
        frame, start = body[start : start + length], start + length
        if len(frame) < length:
            return
        if length < _PRELUDE.size or frame != _with_checksum(frame[:-_CHECKSUM_BYTES]):
            raise ValueError("An event's checksum is wrong.")
        payload_start = _PRELUDE.size + headers_length
        headers = dict(_amazon_headers(frame[_PRELUDE.size : payload_start]))
        if headers[":message-type"] == "event":
            yield {headers[":event-type"]: json.loads(frame[payload_start:-_CHECKSUM_BYTES])}
        else:
            yield {"error": True}


def _amazon_headers(packed: bytes) -> Iterator[tuple[str, str]]:
    while packed:
        name, rest = packed[1 : 1 + packed[0]], packed[1 + packed[0] :]
        kind, length = struct.unpack_from(">BH", rest)
        if kind != _STRING:
            raise ValueError("Bedrock's headers are all strings.")
        yield name.decode(), rest[3 : 3 + length].decode()
        packed = rest[3 + length :]


def _amazon(event: Json) -> bytes:
    ((kind, payload),) = event.items()
    named = {":event-type": kind, ":content-type": "application/json", ":message-type": "event"}
    headers = b"".join(
        bytes([len(name)]) + name.encode() + struct.pack(">BH", _STRING, len(value)) + value.encode()
        for name, value in named.items()
    )
    content = headers + json.dumps(payload).encode()
    lengths = struct.pack(">II", _PRELUDE.size + len(content) + _CHECKSUM_BYTES, len(headers))
    return _with_checksum(_with_checksum(lengths) + content)


def _with_checksum(content: bytes) -> bytes:
    return content + crc32(content).to_bytes(_CHECKSUM_BYTES)


SERVER_SENT = Framing("text/event-stream", _read_server_sent, _server_sent)
JSON_LINES = Framing("application/x-ndjson", _read_lines, _line)
AMAZON_EVENTS = Framing("application/vnd.amazon.eventstream", _read_amazon, _amazon)
