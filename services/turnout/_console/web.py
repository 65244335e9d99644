"""The console's routes, and the checks that every request passes first."""

from __future__ import annotations

import secrets
from collections import deque
from collections.abc import Callable
from functools import partial
from urllib.parse import urlencode

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from turnout._console import actions
from turnout._console.access import COOKIE, SESSION_SECONDS, Access, is_cross_site
from turnout._console.actions import Form, Notice
from turnout._console.overview import read_overview
from turnout._console.project import Project
from turnout._console.rendering import page, stylesheet
from turnout._core.errors import ConfigError, StoreUnavailable
from turnout._store.store import Store

MAX_FORM_BYTES = 16_384
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Frame-Options": "DENY",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",  # with no-referrer, a browser sends our own forms with a null Origin
    "Cache-Control": "no-store",
}
_Action = Callable[[Store, Form], Notice]


class Console:
    def __init__(self, store: Store, project: Project, access: Access, dispatcher: str | None) -> None:
        self._store, self._project, self._access, self._dispatcher = store, project, access, dispatcher
        self._notices: deque[tuple[str, Notice]] = deque(maxlen=200)

    def app(self) -> Starlette:
        forms: dict[str, _Action] = {
            "/rollback": actions.roll_back,
            "/rollback-all": actions.roll_back_everything,
            "/set": actions.set_value,
            "/golden": self._play_golden,
        }
        routes = [
            Route("/", self._show),
            Route("/console.css", lambda _: stylesheet()),
            Route("/login", self._sign_in, methods=["POST"]),
            *(Route(path, partial(self._act, action), methods=["POST"]) for path, action in forms.items()),
        ]
        return Starlette(
            routes=routes,
            middleware=[Middleware(BaseHTTPMiddleware, dispatch=self._screen)],
            exception_handlers={HTTPException: _refused},
        )

    async def _screen(self, request: Request, proceed: RequestResponseEndpoint) -> Response:
        if not self._access.answers_to(request):
            response = _refusal(421, "Without a token, the console answers only at localhost.")
        elif request.method == "POST" and is_cross_site(request):
            response = _refusal(403, "This request came from another site, so nothing was changed.")
        elif request.scope["path"] in ("/login", "/console.css") or self._access.admits(request):
            response = await proceed(request)
        else:
            response = _login("Nothing was changed. Sign in first." if request.method == "POST" else None)
        response.headers.update(_HEADERS)
        return response

    def _show(self, request: Request) -> Response:
        asked = request.query_params
        hours = 168 if asked.get("hours") == "168" else 24
        chart = asked.get("dispatcher", ""), asked.get("state", "")
        notice = dict(self._notices.copy()).get(asked.get("result", ""))
        try:
            overview = read_overview(self._store, self._project, self._dispatcher, hours, chart)
        except (StoreUnavailable, ConfigError) as error:
            down = isinstance(error, StoreUnavailable)
            return page("unreadable.html", 503, notice=notice, problem=str(error), down=down)
        token = self._access.form_token
        return page("console.html", notice=notice, view=overview, project=self._project, form_token=token)

    async def _sign_in(self, request: Request) -> Response:
        session = self._access.sign_in((await _read_form(request)).get("token", ""))
        if session is None:
            return _login("That is not the token.")
        response = RedirectResponse("/", 303)
        secure = request.headers.get("origin", "").startswith("https:")
        response.set_cookie(COOKIE, session, SESSION_SECONDS, httponly=True, samesite="strict", secure=secure)
        return response

    async def _act(self, action: _Action, request: Request) -> Response:
        form = await _read_form(request)
        if not self._access.meant(request, form.get("form_token", "")):
            raise HTTPException(403, "That page is out of date, so nothing was changed. Open it again.")
        if self._dispatcher is not None:
            form["dispatcher"] = self._dispatcher
        try:
            notice = await run_in_threadpool(action, self._store, form)
        except ConfigError as error:
            notice = Notice(False, "Nothing was changed", (str(error),))
        except StoreUnavailable as error:
            notice = Notice(False, "The change is not confirmed, and may not be stored", (str(error),))
        # By a redirect, so that reloading the result does not repeat the change.
        key = secrets.token_urlsafe(9)
        self._notices.append((key, notice))
        return RedirectResponse(f"/?{urlencode({'result': key})}", 303)

    def _play_golden(self, _store: Store, _form: Form) -> Notice:
        self._project.play_golden()
        return Notice(True, "The golden suite has started", ("Refresh to see its result under Gates.",))


async def _read_form(request: Request) -> dict[str, str]:
    length = request.headers.get("content-length", "0")
    if "transfer-encoding" in request.headers or int(length) > MAX_FORM_BYTES:
        raise HTTPException(413, f"A form takes up to {MAX_FORM_BYTES} bytes. Nothing was changed.")
    if not request.headers.get("content-type", "").startswith("application/x-www-form-urlencoded"):
        raise HTTPException(415, "Send a URL-encoded form. Nothing was changed.")
    return {name: str(value).strip() for name, value in (await request.form()).items()}


def _login(problem: str | None) -> Response:
    response = page("login.html", 401, problem=problem)
    response.headers["WWW-Authenticate"] = "Bearer"
    return response


def _refused(_: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    return _refusal(error.status_code, error.detail)


def _refusal(status: int, problem: str) -> Response:
    return page("refused.html", status, problem=problem)
