"""Requests to one Asaas account: what may be repeated, and what an error may say."""

import json
import logging
import re
import ssl
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from decimal import Decimal
from functools import cache
from typing import Any

import httpx

from turnout import ConfigError

Json = dict[str, Any]

_ATTEMPTS = 3
_LONGEST_RATE_WAIT = 5
_LOOKUP_PAUSES = (0, 1, 2, 4)
_PAGE = 100
_log = logging.getLogger(__name__)


class AsaasRefused(Exception):
    """Asaas certainly did nothing. `code` is its error code; its text may quote a customer, so is dropped."""

    def __init__(self, code: str) -> None:
        super().__init__(code)
        self.code = code

    def __str__(self) -> str:
        return (
            f'Asaas refused the request with "{self.code}". '
            "See docs/examples/debt-assistant/asaas.md for the codes."
        )


class AsaasUnavailable(Exception):
    """Asaas gave no usable answer, so the work may or may not be done. The same call may be made again."""


class Connection:
    """`timeout` bounds each wait on the network, and `pause` is the unit of the waits between attempts."""

    def __init__(self, base_url: str, api_key: str, timeout: float, pause: float) -> None:
        if not re.fullmatch(r"[!-~]+", api_key):
            raise ConfigError("An Asaas key is empty, or holds a space or an accent. Copy it again.")
        self._base_url = base_url.rstrip("/")
        self._headers = {
            "access_token": api_key,
            "Content-Type": "application/json",
            "User-Agent": "debt-assistant",
        }
        self._timeout = timeout
        self._pause = pause
        logging.getLogger("httpx").addFilter(_holds_no_document)

    def call(self, method: str, path: str, *, query: Json | None = None, body: Json | None = None) -> Json:
        """The reply, with decimals as `Decimal`. A POST is sent again only after a 429."""
        for attempt in range(1, _ATTEMPTS + 1):
            response = self._send(method, path, query, body)
            status = response.status_code if response else None
            reply = _parse(response) if response else None
            if status == 200 and reply is not None:
                return reply
            if status and 400 <= status < 500 and status not in (408, 429):
                code = _code(status, reply)
                _log.warning("Asaas refused %s %s with %s.", method, path, code)
                raise AsaasRefused(code)
            reset = response.headers.get("RateLimit-Reset", "") if response and status == 429 else ""
            if attempt == _ATTEMPTS or (method == "POST" and status != 429):
                break
            if reset.isdecimal() and int(reset) > _LONGEST_RATE_WAIT:
                break
            time.sleep(int(reset) if reset.isdecimal() else self._pause * attempt / 2)
        cause = {None: "no reply", 200: "an unreadable reply"}.get(status, f"HTTP {status}")
        raise AsaasUnavailable(f"{method} {path} at Asaas got {cause}. Try again later.")

    def search(self, path: str, **filters: str) -> list[Json]:
        """Every match that is not deleted, oldest first."""
        found: list[Json] = []
        while True:
            page = self.call("GET", path, query={**filters, "limit": _PAGE, "offset": len(found)})
            if not isinstance(page.get("data"), list):
                raise AsaasUnavailable(f"GET {path} at Asaas got something other than a list. Try again.")
            found += page["data"]
            if not (page.get("hasMore") and page["data"]):
                break
        # Compared again here: a filter that Asaas ignored would hand over somebody else's record.
        return [item for item in reversed(found) if not item.get("deleted") and _matches(item, filters)]

    def create(self, path: str, body: Json, find: Callable[[], Json | None]) -> Json:
        """POST once. If the outcome is unknown, return what `find` sees, or leave it unknown."""
        try:
            return self.call("POST", path, body=body)
        except AsaasUnavailable:
            # A refused look-up says nothing of the POST, so it must not be raised as "nothing was done".
            with suppress(AsaasRefused):
                if found := self.watch(find):
                    return found
            raise

    def watch(self, find: Callable[[], Json | None]) -> Json | None:
        """Look several times, since a request that we gave up on may still be in progress."""
        for pauses in _LOOKUP_PAUSES:
            time.sleep(pauses * self._pause)
            if found := find():
                return found
        return None

    def _send(self, method: str, path: str, query: Json | None, body: Json | None) -> httpx.Response | None:
        # The error is dropped, not chained: it carries the request, with the key and the document.
        with suppress(httpx.HTTPError):
            return httpx.request(
                method,
                self._base_url + path,
                params=query,
                # A Decimal of up to 15 digits is written with exactly those digits.
                content=None if body is None else json.dumps(body, default=float),
                headers=self._headers,
                timeout=self._timeout,
                verify=_certificates(),
                trust_env=self._base_url.startswith("https:"),  # loopback never goes through a proxy
            )
        return None


@cache
def _certificates() -> ssl.SSLContext:
    return httpx.create_ssl_context()


def _holds_no_document(record: logging.LogRecord) -> bool:
    """httpx logs every URL at INFO, and Asaas is searched by document."""
    return "cpfCnpj=" not in record.getMessage()


def _matches(item: Json, filters: Mapping[str, str]) -> bool:
    return all(item.get(name) == value for name, value in filters.items())


def _parse(response: httpx.Response) -> Json | None:
    with suppress(ValueError):
        if isinstance(reply := response.json(parse_float=Decimal), dict):
            return reply
    return None


def _code(status: int, reply: Json | None) -> str:
    match reply:
        case {"errors": [{"code": str(code)}, *_]} if re.fullmatch(r"[A-Za-z_.]{1,60}", code):
            return code
    return "not_found" if status == 404 else f"http_{status}"
