"""urllib3, and so requests and botocore."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, wraps
from types import ModuleType
from typing import Any

from turnout._intercept.clients.file_like import parsed, record_reads
from turnout._intercept.interceptor import Exchange, Interceptor, active_interceptor
from turnout._intercept.messages import Recording, Reply, Request
from turnout._runtime.callers import BLOCKING, finish

# Not read from the signature, which an earlier wrapper may have hidden.
_POSITIONAL = ("method", "url", "body", "headers")


def patch(urllib3: ModuleType) -> None:
    """With a plain function: wrapt's wrapper would add 1% to a quick call, even outside any turn."""
    original = urllib3.HTTPConnectionPool.urlopen

    def never_left(error: Exception) -> bool:
        cause = getattr(error, "reason", None) or error
        return isinstance(cause, urllib3.exceptions.ConnectTimeoutError)  # a refused connection is one too

    @wraps(original)
    def urlopen(pool: Any, /, *args: Any, **kwargs: Any) -> Any:
        if (interceptor := active_interceptor()) is None:
            return original(pool, *args, **kwargs)
        given = dict(zip(_POSITIONAL, args, strict=False), **kwargs)
        method, address = given["method"], _address(pool, given["url"])
        if shortcut := interceptor.shortcut(method.upper(), address, never_left):
            with shortcut:
                return original(pool, *args, **kwargs)
        return exchange(interceptor, partial(original, pool, *args, **kwargs), pool, given)

    def exchange(interceptor: Interceptor, call: Callable[[], Any], pool: Any, given: dict[str, Any]) -> Any:
        method, url = given["method"], given["url"]
        preloads, decodes = given.get("preload_content", True), given.get("decode_content", True)

        async def send(recording: Recording | None) -> Any:
            response = call()
            if recording is not None:
                recording.start(response.status, response.headers.items())
                if preloads:
                    recording.add(response.data or b"", decoded=decodes)
                    recording.end()
                else:
                    record_reads(response, recording)
            return response

        async def rebuild(reply: Reply) -> Any:
            raw = parsed(reply, method)
            return urllib3.HTTPResponse(
                body=raw,
                headers=raw.getheaders(),
                status=raw.status,
                reason=raw.reason,
                preload_content=preloads,
                decode_content=decodes,
                original_response=raw,
                request_method=method,
                request_url=url,
                enforce_content_length=True,
            )

        seen = Request(method, _address(pool, url), given.get("headers") or pool.headers, given.get("body"))
        return finish(interceptor.exchange(Exchange(seen, send, rebuild, BLOCKING, never_left)))

    urllib3.HTTPConnectionPool.urlopen = urlopen


def _address(pool: Any, url: str) -> str:
    if not url.startswith("/"):  # it is whole already, for a proxy
        return url
    host = f"[{pool.host}]" if ":" in pool.host else pool.host
    return f"{pool.scheme}://{host}:{pool.port}{url}" if pool.port else f"{pool.scheme}://{host}{url}"
