"""The console's routes, and the checks that every request passes first."""

from __future__ import annotations

import secrets
from collections.abc import Callable, Mapping
from functools import partial
from urllib.parse import quote, unquote, urlencode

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
from turnout._console.notices import Form, Notice, Notices
from turnout._console.overview import read_overview
from turnout._console.project import Project
from turnout._console.rendering import ASSETS, asset, page
from turnout._core.errors import ConfigError, StoreUnavailable
from turnout._store.address import address_of
from turnout._store.runtime_flags import history
from turnout._store.store import Store

MAX_FORM_BYTES = 16_384
_NAME_COOKIE = "turnout_operator"
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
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
        self._notices = Notices()

    def app(self) -> Starlette:
        forms: dict[str, _Action] = {
            "/rollback": actions.roll_back,
            "/rollback-all": actions.roll_back_everything,
            "/explain": partial(actions.explain, self._notices),
            "/set": actions.set_value,
            "/lift": actions.lift,
            "/settle": actions.settle_effect,
            "/golden": self._play_golden,
        }
        routes = [
            Route("/", self._show),
            *(Route(path, asset) for path in ASSETS),
            Route("/login", self._sign_in, methods=["POST"]),
            Route("/logout", self._sign_out, methods=["POST"]),
            Route("/name", self._rename, methods=["POST"]),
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
        elif request.scope["path"] in ("/login", *ASSETS) or self._access.admits(request):
            response = await proceed(request)
        else:
            problem = "Nothing was changed. Sign in first." if request.method == "POST" else None
            response = _login(request, problem)
        response.headers.update(_HEADERS)
        return response

    def _show(self, request: Request) -> Response:
        asked = request.query_params
        hours = 168 if asked.get("hours") == "168" else 24
        chart = asked.get("dispatcher", ""), asked.get("state", "")
        notice, store = self._notices.get(asked.get("result", "")), address_of(self._store)
        try:
            view = read_overview(self._store, self._project, self._dispatcher, hours, chart)
        except (StoreUnavailable, ConfigError) as error:
            down = isinstance(error, StoreUnavailable)
            return page("unreadable.html", 503, notice=notice, store=store, problem=str(error), down=down)
        return page(
            "console.html",
            view=view,
            store=store,
            project=self._project,
            notice=notice and notice.as_of(view.history, view.rows),
            result_key=asked.get("result", ""),
            refused=(notice and notice.refused) or {},
            operator=_operator(request),
            signed_in=self._access.has_session(request),
            form_token=self._access.form_token,
            page_id=secrets.token_urlsafe(9),
        )

    async def _sign_in(self, request: Request) -> Response:
        form = await _read_form(request)
        session = self._access.sign_in(form.get("token", ""))
        if session is None:
            return _login(request, "That is not the token.")
        return _go_to("/", request, {COOKIE: session, _NAME_COOKIE: form.get("name", "")})

    async def _sign_out(self, request: Request) -> Response:
        await self._own_form(request)
        self._access.sign_out(request)
        return _go_to("/", request, {COOKIE: "", _NAME_COOKIE: ""})

    async def _rename(self, request: Request) -> Response:
        return _go_to("/", request, {_NAME_COOKIE: (await self._own_form(request)).get("name", "")})

    async def _act(self, action: _Action, request: Request) -> Response:
        form = await self._own_form(request)
        form["name"] = form.get("name") or _operator(request)
        if self._dispatcher is not None:
            form["dispatcher"] = self._dispatcher
        # The same form of the same page is a double click. A program names no page, and means each request.
        submission = repr((request.scope["path"], form)) if form.get("page") else secrets.token_hex()
        attempt = partial(self._attempt, action, form)
        key = await run_in_threadpool(self._notices.once, submission, attempt, self._stands)
        # By a redirect, so that reloading the result does not repeat the change.
        return _go_to(f"/?{urlencode({'result': key})}", request, {_NAME_COOKIE: form["name"]})

    async def _own_form(self, request: Request) -> dict[str, str]:
        form = await _read_form(request)
        if not self._access.meant(request, form.get("form_token", "")):
            raise HTTPException(403, "That page is out of date, so nothing was changed. Open it again.")
        return form

    def _attempt(self, action: _Action, form: Form) -> Notice:
        try:
            return action(self._store, form)
        except ConfigError as error:
            return Notice("urgent", "Nothing was changed", (str(error),), refused=form)
        except StoreUnavailable as error:
            title = "The change is not confirmed, and may not be stored"
            return Notice("urgent", title, (str(error),), refused=form)

    def _stands(self, notice: Notice) -> bool:
        try:
            return notice.overtaken_by(history(self._store)) is None
        except StoreUnavailable:
            return False

    def _play_golden(self, _store: Store, _form: Form) -> Notice:
        self._project.play_golden()
        return Notice("good", "The golden suite was started", ("Its result goes under Gates.",))


def _operator(request: Request) -> str:
    return unquote(request.cookies.get(_NAME_COOKIE, ""))


def _go_to(address: str, request: Request, cookies: Mapping[str, str]) -> Response:
    """A redirect that sets these cookies, or removes the empty ones."""
    response = RedirectResponse(address, 303)
    secure = request.headers.get("origin", "").startswith("https:")
    for name, value in cookies.items():
        seconds = SESSION_SECONDS if value else 0
        response.set_cookie(
            name, quote(value[:100]), seconds, httponly=True, samesite="strict", secure=secure
        )
    return response


async def _read_form(request: Request) -> dict[str, str]:
    length = request.headers.get("content-length", "0")
    if "transfer-encoding" in request.headers or int(length) > MAX_FORM_BYTES:
        raise HTTPException(413, f"A form takes up to {MAX_FORM_BYTES} bytes. Nothing was changed.")
    if not request.headers.get("content-type", "").startswith("application/x-www-form-urlencoded"):
        raise HTTPException(415, "Send a URL-encoded form. Nothing was changed.")
    return {name: str(value).strip() for name, value in (await request.form()).items()}


def _login(request: Request, problem: str | None) -> Response:
    response = page("login.html", 401, problem=problem, operator=_operator(request))
    response.headers["WWW-Authenticate"] = "Bearer"
    return response


def _refused(_: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    return _refusal(error.status_code, error.detail)


def _refusal(status: int, problem: str) -> Response:
    return page("refused.html", status, problem=problem)
