"""httpx and httpx2, and so the OpenAI, Anthropic and Ollama SDKs.

The hook is private. The public ones will not do: `send` comes before credentials and redirects, and the
stock transports are not the ones that litellm brings.
"""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable, Iterator
from functools import cache, wraps
from types import ModuleType
from typing import Any

from turnout._intercept.interceptor import Exchange, Interceptor, active_interceptor
from turnout._intercept.messages import Recording, Reply, Request
from turnout._runtime.callers import BLOCKING, COOPERATIVE, Caller, finish


def patch(httpx: ModuleType) -> None:
    """With plain functions: wrapt's wrapper would add 1% to a quick call, even outside any turn."""
    for client in (httpx.Client, httpx.AsyncClient):
        client._transport_for_url = _intercepting(httpx, client._transport_for_url)


def _intercepting(httpx: ModuleType, find: Callable[[object, object], Any]) -> Callable[..., Any]:
    @wraps(find)
    def transport_for_url(client: object, url: object) -> Any:
        transport, interceptor = find(client, url), active_interceptor()
        return transport if interceptor is None else _Transport(httpx, transport, interceptor)

    return transport_for_url


class _Transport:
    def __init__(self, httpx: ModuleType, inner: Any, interceptor: Interceptor) -> None:
        self._httpx = httpx
        self._inner = inner
        self._interceptor = interceptor

    def handle_request(self, request: Any) -> Any:
        if shortcut := self._interceptor.shortcut(request.method, request.url, self._never_left):
            with shortcut:
                return self._inner.handle_request(request)
        if self._is_small_form(request):
            request.read()
        return finish(self._exchange(request, self._inner.handle_request, BLOCKING))

    async def handle_async_request(self, request: Any) -> Any:
        if shortcut := self._interceptor.shortcut(request.method, request.url, self._never_left):
            with shortcut:
                return await self._inner.handle_async_request(request)
        if self._is_small_form(request):
            await request.aread()
        return await self._exchange(request, self._inner.handle_async_request, COOPERATIVE)

    def _is_small_form(self, request: Any) -> bool:
        """A multipart body is a stream until it is read, which is safe when its size is known."""
        if isinstance(request.stream, self._httpx.ByteStream):
            return False
        length = request.headers.get("content-length", "")
        return bool(length.isdigit() and int(length) <= self._interceptor.settings.max_recorded_bytes)

    async def _exchange(self, request: Any, handle: Callable[[Any], Any], caller: Caller) -> Any:
        httpx = self._httpx
        stream_class = _stream_class(httpx)

        async def send(recording: Recording | None) -> Any:
            response = await handle(request) if caller.can_await else handle(request)
            if recording is not None:
                recording.start(response.status_code, response.headers.multi_items())
                if response.is_stream_consumed:  # a transport that made it up has read it already
                    recording.add(response.content, decoded=True)
                    recording.end()
                else:
                    response.stream = stream_class(response.stream, recording)
            return response

        async def rebuild(reply: Reply) -> Any:
            cut = None if reply.whole else httpx.ReadError("The recorded answer ends here.")
            stream = stream_class(httpx.ByteStream(reply.body), None, cut)
            return httpx.Response(reply.status, headers=reply.headers, stream=stream)

        body = b"".join(request.stream) if isinstance(request.stream, httpx.ByteStream) else request.stream
        seen = Request(request.method, str(request.url), request.headers, body)
        return await self._interceptor.exchange(Exchange(seen, send, rebuild, caller, self._never_left))

    def _never_left(self, error: Exception) -> bool:
        return isinstance(
            error, self._httpx.ConnectError | self._httpx.ConnectTimeout | self._httpx.PoolTimeout
        )


class _Stream:
    """Passes a body through, into the recording if there is one, and then raises `cut` if there is one."""

    def __init__(self, inner: Any, recording: Recording | None, cut: Exception | None = None) -> None:
        self._inner = inner
        self._recording = recording
        self._cut = cut

    def __iter__(self) -> Iterator[bytes]:
        yield from map(self._record, self._inner)
        self._end()

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for chunk in self._inner:
            yield self._record(chunk)
        self._end()

    def close(self) -> None:
        self._inner.close()

    async def aclose(self) -> None:
        await self._inner.aclose()

    def _record(self, chunk: bytes) -> bytes:
        if self._recording is not None:
            self._recording.add(chunk)
        return chunk

    def _end(self) -> None:
        if self._cut is not None:
            raise self._cut
        if self._recording is not None:
            self._recording.end()


@cache
def _stream_class(httpx: ModuleType) -> type[_Stream]:
    return type("Stream", (_Stream, httpx.SyncByteStream, httpx.AsyncByteStream), {})
