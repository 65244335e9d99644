"""What urllib and urllib3 share: responses that are read like files, on top of `http.client`."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterator
from functools import cache
from http.client import HTTPResponse
from types import SimpleNamespace
from typing import Any, cast

from turnout._intercept.messages import Recording, Reply


def parsed(reply: Reply, method: str) -> HTTPResponse:
    socket = SimpleNamespace(makefile=lambda *_: io.BufferedReader(io.BytesIO(reply.as_sent())))
    response = HTTPResponse(cast(Any, socket), method=method)
    response.begin()
    return response


def record_reads(response: Any, recording: Recording) -> None:
    """The response stays the object that the client made, with its own timing, buffers and connection."""
    response.turnout_recording, response.turnout_is_reading = recording, False
    response.__class__ = _recording_class(response.__class__)


@cache
def _recording_class(base: type) -> type:
    methods = {
        name: _recorded(getattr(base, name)) for name in ("read", "read1", "readline") if hasattr(base, name)
    }
    methods["readinto"] = _readinto
    if hasattr(base, "read_chunked"):
        methods["read_chunked"] = _recorded_chunks(base.read_chunked)
    return type(base.__name__, (base,), methods)


def _recorded(read: Callable[..., bytes]) -> Callable[..., Any]:
    def recorded(response: Any, *args: Any, **kwargs: Any) -> bytes:
        if response.turnout_is_reading:  # one way of reading is built on another
            return read(response, *args, **kwargs)
        response.turnout_is_reading = True
        try:
            chunk = read(response, *args, **kwargs)
        finally:
            response.turnout_is_reading = False
        response.turnout_recording.add(chunk or b"", decoded=_decodes(response, args, kwargs))
        amount = args[0] if args else kwargs.get("amt")
        if (not chunk and amount != 0) or (read.__name__ == "read" and amount in (None, -1)):
            response.turnout_recording.end()
        return chunk

    return recorded


def _recorded_chunks(read_chunked: Callable[..., Iterator[bytes]]) -> Callable[..., Any]:
    def recorded(response: Any, *args: Any, **kwargs: Any) -> Iterator[bytes]:
        decoded = bool(args[1] if len(args) > 1 else kwargs.get("decode_content"))
        for chunk in read_chunked(response, *args, **kwargs):
            response.turnout_recording.add(chunk, decoded=decoded)
            yield chunk
        response.turnout_recording.end()

    return recorded


def _readinto(response: Any, buffer: Any) -> int:
    chunk = response.read(len(buffer))
    buffer[: len(chunk)] = chunk
    return len(chunk)


def _decodes(response: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    asked = args[1] if len(args) > 1 else kwargs.get("decode_content")
    return bool(getattr(response, "decode_content", False) if asked is None else asked)
