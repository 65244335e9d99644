"""What every request passes: the Host check, the access log and the answer to an error."""

import logging
import time
import traceback

import psycopg
import sqlalchemy as sa
from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from agent_gateway.access import Access
from turnout import StoreUnavailable

DATABASE_DOWN = (StoreUnavailable, sa.exc.OperationalError, sa.exc.TimeoutError, psycopg.OperationalError)
_log = logging.getLogger("agent_gateway.requests")


class FrontDoor:
    """Logs a route's pattern and never its URL, which holds session ids, phones and tokens."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app = app
        self._access = access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, status = time.perf_counter(), 0

        async def noting(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        refusal = await self._serve(scope, receive, noting)
        if refusal and not status:
            await refusal(scope, receive, noting)
        pattern = getattr(scope.get("route"), "path_format", "(no route)")
        milliseconds = 1000 * (time.perf_counter() - started)
        _log.info("%s %s %d %.0f ms", scope["method"], pattern, status, milliseconds)
        return None

    async def _serve(self, scope: Scope, receive: Receive, send: Send) -> JSONResponse | None:
        if not self._access.allows_host(Headers(scope=scope).get("host", "")):
            return JSONResponse({"detail": "Without GATEWAY_API_KEYS, the Host must be loopback."}, 403)
        try:
            await self._app(scope, receive, send)
        except DATABASE_DOWN:
            detail = "The store is down. Try again, with the same message_id."
            return JSONResponse({"detail": detail}, 503, {"Retry-After": "5"})
        except Exception as error:  # noqa: BLE001 - the server would log its text, which can quote a customer
            _log.error("%s at\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
            return JSONResponse({"detail": "The gateway failed. Its log says where."}, 500)
        return None
