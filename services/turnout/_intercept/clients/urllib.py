"""The standard library's `urllib.request`."""

from __future__ import annotations

import socket
from collections.abc import Callable
from types import ModuleType
from typing import Any
from urllib.error import URLError

from wrapt import wrap_function_wrapper

from turnout._intercept.clients.file_like import parsed, record_reads
from turnout._intercept.interceptor import Exchange, active_interceptor
from turnout._intercept.messages import Recording, Reply, Request
from turnout._runtime.callers import BLOCKING, finish


def patch(module: ModuleType) -> None:
    wrap_function_wrapper(module, "AbstractHTTPHandler.do_open", _do_open)


def _do_open(do_open: Callable[..., Any], handler: object, args: Any, kwargs: Any) -> Any:
    if (interceptor := active_interceptor()) is None:
        return do_open(*args, **kwargs)
    request = kwargs.get("req") or args[1]

    async def send(recording: Recording | None) -> Any:
        response = do_open(*args, **kwargs)
        if recording is not None:
            recording.start(response.status, response.getheaders())
            record_reads(response, recording)
        return response

    async def rebuild(reply: Reply) -> Any:
        asked_for_it = request.has_header("Accept-encoding")
        response: Any = parsed(reply if asked_for_it else reply.decoded(), request.get_method())
        response.url, response.msg = request.full_url, response.reason
        return response

    seen = Request(request.get_method(), request.full_url, dict(request.header_items()), request.data)
    return finish(interceptor.exchange(Exchange(seen, send, rebuild, BLOCKING, _never_left)))


def _never_left(error: Exception) -> bool:
    return isinstance(error, URLError) and isinstance(error.reason, ConnectionRefusedError | socket.gaierror)
