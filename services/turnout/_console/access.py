"""Who may read the page, and which requests may change something."""

from __future__ import annotations

import hmac
import re
import secrets
import time

from starlette.requests import Request

from turnout._core.errors import ConfigError
from turnout._runtime.listening import is_loopback, names_loopback

TOKEN_VARIABLE = "TURNOUT_CONSOLE_TOKEN"
COOKIE = "turnout_console"
SESSION_SECONDS = 12 * 3600
_SHORTEST_TOKEN = 16


class Access:
    """Sessions and the form token last no longer than the process."""

    def __init__(self, host: str, token: str) -> None:
        self._token = token.strip()
        if not self._token and not is_loopback(host):
            raise ConfigError(
                f'"{host}" is beyond loopback, where the console needs a token. Set {TOKEN_VARIABLE}.'
            )
        if self._token and not re.fullmatch(f"[ -~]{{{_SHORTEST_TOKEN},}}", self._token):
            raise ConfigError(
                f"{TOKEN_VARIABLE} must be {_SHORTEST_TOKEN} or more ASCII characters. "
                "`openssl rand -hex 24` makes one."
            )
        self._key = secrets.token_bytes(32)
        self._sessions: dict[str, float] = {}
        self.form_token = secrets.token_urlsafe(32)

    def answers_to(self, request: Request) -> bool:
        """With a token, any name will do: a site that points its own at us does not have the token."""
        return bool(self._token) or names_loopback(request.headers.get("host", ""))

    def admits(self, request: Request) -> bool:
        return not self._token or self._has_bearer(request) or self.has_session(request)

    def has_session(self, request: Request) -> bool:
        return self._sessions.get(self._session_of(request), 0) > time.time()

    def sign_in(self, token: str) -> str | None:
        """A session cookie's value, for the right token."""
        if not self._is_token(token):
            return None
        session, now = secrets.token_urlsafe(32), time.time()
        self._sessions = {each: ends for each, ends in self._sessions.items() if ends > now}
        self._sessions[self._sign(session)] = now + SESSION_SECONDS
        return session

    def sign_out(self, request: Request) -> None:
        """End the session here too, so that a copy of its cookie is worth nothing."""
        self._sessions.pop(self._session_of(request), None)

    def meant(self, request: Request, form_token: str) -> bool:
        """Whether a change comes from the page. A browser never adds a Bearer header by itself."""
        return self._has_bearer(request) or _same(form_token, self.form_token)

    def _session_of(self, request: Request) -> str:
        return self._sign(request.cookies.get(COOKIE, ""))

    def _has_bearer(self, request: Request) -> bool:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        return scheme.lower() == "bearer" and self._is_token(token)

    def _is_token(self, text: str) -> bool:
        return bool(self._token) and _same(self._sign(text.strip()), self._sign(self._token))

    def _sign(self, text: str) -> str:
        return hmac.digest(self._key, text.encode(), "sha256").hex()


def is_cross_site(request: Request) -> bool:
    """Another port of the same host is another site here, although cookies do not tell them apart."""
    if site := request.headers.get("sec-fetch-site"):
        return site != "same-origin"
    origin = request.headers.get("origin")
    return origin is not None and origin.partition("://")[2] != request.headers.get("host")


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(), expected.encode())
