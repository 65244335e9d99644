"""Makes OpenAI's chat requests cheap for a worker that has hundreds in flight. The requests stay the same."""

from collections import deque
from functools import cache
from typing import Any

import httpx
from openai import NOT_GIVEN, DefaultHttpxClient, OpenAI
from openai.resources.chat import Completions

_PLAIN_JSON = ("messages", "model", "tools")


_tls = cache(httpx.create_ssl_context)


class LeanCompletions(Completions):
    """For `ChatOpenAI.client`.

    The SDK compares each message with every type that one could have, in order to rename and format fields.
    That changes nothing in LangChain's plain JSON, and in a long conversation it costs more than the rest of
    the call. `extra_body` is sent as it is, in place of the arguments of the same names.
    """

    def __init__(self, client: OpenAI) -> None:
        super().__init__(client.with_options(http_client=_UnsharedConnections()))

    def create(self, **request: Any) -> Any:
        plain = {name: request[name] for name in _PLAIN_JSON if isinstance(request.get(name), list | str)}
        extra = {**plain, **(request.get("extra_body") or {})}
        return super().create(**{**request, **dict.fromkeys(plain, NOT_GIVEN), "extra_body": extra})


class _UnsharedConnections(DefaultHttpxClient):
    """Lends each request a client of its own, which keeps its connection for the next.

    One shared pool checks all its connections at each request, under a lock, and in a crowd it closes some
    that it has just handed out.
    """

    def __init__(self) -> None:
        super().__init__(verify=_tls())
        self._idle: deque[httpx.Client] = deque()

    def send(self, request: httpx.Request, **options: Any) -> httpx.Response:
        try:
            client = self._idle.pop()
        except IndexError:
            client = DefaultHttpxClient(verify=_tls())
        try:
            return client.send(request, **options)
        finally:
            self._idle.append(client)
