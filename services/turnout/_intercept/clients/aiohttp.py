"""aiohttp. The hook is private, because its public one, client middleware, needs 3.12."""

from __future__ import annotations

import asyncio
import json
import socket
from collections.abc import Callable, Mapping
from contextlib import suppress
from types import ModuleType
from typing import Any
from urllib.parse import urlencode

import aiohttp
from aiohttp.client_proto import ResponseHandler
from wrapt import ObjectProxy, wrap_function_wrapper

from turnout._intercept.interceptor import Exchange, active_interceptor
from turnout._intercept.messages import Recording, Reply, Request
from turnout._journal.scope import Scope, inside
from turnout._runtime.callers import COOPERATIVE
from turnout._runtime.threads import keep


def patch(module: ModuleType) -> None:
    if not hasattr(module.ClientSession, "_build_url"):
        raise AttributeError("ClientSession has no _build_url")
    wrap_function_wrapper(module, "ClientSession._request", _request)


async def _request(original: Callable[..., Any], session: Any, args: Any, kwargs: Any) -> Any:
    if (interceptor := active_interceptor()) is None:
        return await original(*args, **kwargs)
    request = _as_request(session, *args, **kwargs)

    async def send(recording: Recording | None) -> Any:
        response = await original(*args, **kwargs)
        if recording is not None:
            recording.start(response.status, response.headers.items())
            decodes = kwargs.get("auto_decompress")
            response.content = _Recorded(
                response.content, recording, session.auto_decompress if decodes is None else decodes
            )
        return response

    async def rebuild(reply: Reply) -> Any:
        checks = kwargs.get("raise_for_status")
        checks = session.raise_for_status if checks is None else checks
        reply = reply.decoded()
        async with aiohttp.ClientSession(
            connector=_Replay(reply), read_bufsize=len(reply.body) + 1
        ) as replay:
            with inside(Scope(None)):
                response = await replay.request(
                    request.method, request.url, allow_redirects=False, raise_for_status=checks
                )
            with suppress(aiohttp.ClientPayloadError):  # whoever reads it will be told
                await response.content.wait_eof()
        return response

    return await interceptor.exchange(Exchange(request, send, rebuild, COOPERATIVE, _never_left))


def _never_left(error: Exception) -> bool:
    return isinstance(error, aiohttp.ClientConnectorError)


def _as_request(session: Any, method: str, str_or_url: Any, **options: Any) -> Request:
    url = session._build_url(str_or_url)
    if parameters := options.get("params"):
        url = url.update_query(parameters)
    given = {**session.headers, **dict(options.get("headers") or {})}
    headers = {name.lower(): value for name, value in given.items()}
    if credentials := options.get("auth") or session.auth or aiohttp.BasicAuth.from_url(url):
        headers["authorization"] = credentials.encode()
    cookies = {name: kept.value for name, kept in session.cookie_jar.filter_cookies(url).items()}
    if cookies := {**cookies, **dict(options.get("cookies") or {})}:
        headers["cookie"] = "; ".join(f"{name}={value}" for name, value in cookies.items())
    body = options.get("data")
    if options.get("json") is not None:
        body = (session.json_serialize or json.dumps)(options["json"])
    elif isinstance(body, Mapping) and all(isinstance(value, str | int | float) for value in body.values()):
        body, headers["content-type"] = urlencode(body), "application/x-www-form-urlencoded"
    return Request(method, str(url), headers, body)


class _Replay(aiohttp.BaseConnector):
    """Answers through a pair of sockets, so that aiohttp builds its own response in any version."""

    def __init__(self, reply: Reply) -> None:
        super().__init__(force_close=True)
        self._reply = reply

    async def _create_connection(self, *_: Any, **__: Any) -> ResponseHandler:
        loop, (ours, theirs) = asyncio.get_running_loop(), socket.socketpair()
        keep(asyncio.ensure_future(self._answer(theirs)))
        return (await loop.create_connection(lambda: ResponseHandler(loop), sock=ours))[1]

    async def _answer(self, connection: socket.socket) -> None:
        reader, writer = await asyncio.open_connection(sock=connection)
        try:
            await reader.readuntil(b"\r\n\r\n")
            writer.write(self._reply.as_sent())
        finally:
            writer.close()


def _recorded(name: str) -> Callable[..., Any]:
    async def read(content: _Recorded, *args: Any, **kwargs: Any) -> Any:
        result = await getattr(content.__wrapped__, name)(*args, **kwargs)
        content.note(result[0] if name == "readchunk" else result)
        return result

    return read


class _Recorded(ObjectProxy):  # type: ignore[type-arg]  # older versions are not generic
    """A response's `content`, which adds what is read from it to a recording."""

    read, readany, readchunk = _recorded("read"), _recorded("readany"), _recorded("readchunk")
    readline, readuntil, readexactly = _recorded("readline"), _recorded("readuntil"), _recorded("readexactly")
    # These call the methods above.
    __aiter__, iter_any = aiohttp.StreamReader.__aiter__, aiohttp.StreamReader.iter_any
    iter_chunked, iter_chunks = aiohttp.StreamReader.iter_chunked, aiohttp.StreamReader.iter_chunks

    def __init__(self, content: Any, recording: Recording, decoded: bool) -> None:
        super().__init__(content)
        self._self_recording, self._self_decoded = recording, decoded  # wrapt's prefix for a proxy's own

    def note(self, chunk: bytes) -> None:
        self._self_recording.add(chunk, decoded=self._self_decoded)
        if self.__wrapped__.at_eof():
            self._self_recording.end()
