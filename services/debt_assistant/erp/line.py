"""One paced HTTP connection to an ERP, and the rule for trying again."""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Literal, TypeVar

import httpx

from debt_assistant.erp.errors import ErpError

_ATTEMPTS = 5
_T = TypeVar("_T")


class Clock:
    def now(self) -> float:
        return time.monotonic()

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    def headers(self) -> dict[str, str]:
        """What the next request has to say about the time."""
        return {}


class Again(Exception):
    """A passing fault. The call may be repeated after `seconds`, or else after the usual back-off."""

    def __init__(self, kind: Literal["limited", "unavailable"], cause: str, seconds: float = 0) -> None:
        super().__init__(cause)
        self.kind, self.seconds = kind, seconds


@dataclass(frozen=True, repr=False)
class Reply:
    """`body` is empty unless the ERP sent a JSON object. Its decimals are `Decimal`."""

    status: int
    body: dict[str, Any]


class Line:
    """Sends one request at a time, each at least `gap` seconds after the reply before it."""

    def __init__(self, erp: str, http: httpx.Client, clock: Clock, gap: float) -> None:
        self.clock = clock
        self._erp, self._http, self._gap = erp, http, gap
        self._next = 0.0

    def send(self, method: str, path: str, headers: dict[str, str], **request: Any) -> Reply:
        """One attempt. Raises `Again` when no reply came, so the ERP may or may not have acted."""
        self.clock.sleep(max(0, self._next - self.clock.now()))
        try:
            response = self._http.request(method, path, headers=headers | self.clock.headers(), **request)
        except httpx.HTTPError as error:
            cause = type(error).__name__
        else:
            return Reply(response.status_code, _body(response))
        finally:
            self._next = self.clock.now() + self._gap
        # Raised out here, because httpx's error holds the request and so the credentials.
        raise Again("unavailable", f"no reply, {cause}")

    def insist(self, call: Callable[[], _T], attempts: int = _ATTEMPTS) -> _T:
        """Repeat `call` while it raises `Again`, and then give up with an `ErpError`."""
        attempt = 0
        while True:
            try:
                return call()
            except Again as again:
                attempt += 1
                if attempt == attempts:
                    message = f"{self._erp} is not answering now ({again}). Try again in a few minutes."
                    raise ErpError(again.kind, message) from None
                self.clock.sleep(again.seconds or 2 ** (attempt - 1))

    def failure(self, reply: Reply) -> Exception:
        """What a status means when the ERP's own rules have nothing to say about it."""
        cause = f"HTTP {reply.status}"
        if reply.status == 429:
            return Again("limited", cause)
        if reply.status >= 500 or (reply.status == 200 and not reply.body):
            return Again("unavailable", cause)
        return ErpError(
            "unavailable",
            f"{self._erp} refused a request ({cause}). See docs/examples/debt-assistant/erps.md.",
        )


def _body(response: httpx.Response) -> dict[str, Any]:
    try:
        body = json.loads(response.content.decode(response.encoding or "utf-8"), parse_float=Decimal)
    except ValueError:
        return {}
    return body if isinstance(body, dict) else {}
