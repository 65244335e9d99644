"""A stand-in for Bling: one-use codes and refresh tokens, one-year windows, and no balance in the list."""

from base64 import b64decode
from collections import Counter, defaultdict, deque
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from math import inf
from secrets import token_urlsafe
from typing import Any

from debt_assistant.sandbox.erp import SAMPLE, SAMPLE_CREDENTIALS, ErpSandbox, Party, Receivable
from service_commons.sandbox import Request, Response

_LIFETIMES = {"code": 60, "access_token": 21_600, "refresh_token": 30 * 86_400}


@dataclass
class _Grant:
    kind: str
    account: str
    until: float
    spent: bool = False


class BlingSandbox(ErpSandbox):
    def __init__(self) -> None:
        super().__init__()
        self.daily_limit = 120_000
        self._grants = {SAMPLE_CREDENTIALS["bling"]["access_token"]: _Grant("access_token", SAMPLE, inf)}
        self._recent: defaultdict[str, deque[float]] = defaultdict(lambda: deque(maxlen=3))
        self._used: Counter[tuple[str, float]] = Counter()

    def refusal(self, status: int) -> Response:
        if status == 429:
            return _error(429, "TOO_MANY_REQUESTS", limit=3, period="second")
        return _error(500, "SERVER_ERROR")

    def handle(self, request: Request) -> Response:
        if request.path == "/oauth/authorize":  # A person's consent; no redirect address is registered here.
            code = self._issue("code", request.query["client_id"][0])
            return Response(200, {"code": code, "state": request.query["state"][0]})
        if request.headers.get("enable-jwt") != "1":
            return _error(400, "invalid_request")
        if (request.method, request.path) == ("POST", "/oauth/token"):
            return self._token(request)
        grant = self._valid("access_token", request.headers.get("Authorization", "").removeprefix("Bearer "))
        if grant is None:
            return _error(401, "invalid_token")
        return self._over_limit(grant.account) or self._read(grant.account, request)

    def _issue(self, kind: str, account: str) -> str:
        token = token_urlsafe(24)
        self._grants[token] = _Grant(kind, account, self.now() + _LIFETIMES[kind])
        return token

    def _valid(self, kind: str, token: str) -> _Grant | None:
        grant = self._grants.get(token)
        return grant if grant and grant.kind == kind and grant.until > self.now() else None

    def _token(self, request: Request) -> Response:
        basic = b64decode(request.headers.get("Authorization", "").removeprefix("Basic ")).decode()
        account, _, secret = basic.partition(":")
        if not self._knows(account, secret):
            return _error(400, "invalid_client")
        form = request.form()
        kind = {"authorization_code": "code", "refresh_token": "refresh_token"}[form["grant_type"]]
        grant = self._valid(kind, form[kind])
        if grant and grant.spent and kind == "code":
            self._grants = {
                token: kept
                for token, kept in self._grants.items()
                if kept.account != account or kept.until == inf
            }
        if grant is None or grant.spent or grant.account != account:
            return _error(400, "invalid_grant")
        grant.spent = True
        tokens = {name: self._issue(name, account) for name in ("access_token", "refresh_token")}
        return Response(200, {**tokens, "expires_in": _LIFETIMES["access_token"], "token_type": "Bearer"})

    def _over_limit(self, account: str) -> Response | None:
        recent, today = self._recent[account], (account, self.now() // 86_400)
        if self._used[today] >= self.daily_limit:
            return _error(429, "TOO_MANY_REQUESTS", limit=self.daily_limit, period="day")
        if len(recent) == 3 and self.now() - recent[0] < 1:
            return self.refusal(429)
        recent.append(self.now())
        self._used[today] += 1
        return None

    def _read(self, account: str, request: Request) -> Response:
        book = [row for row in self.books[account] if row.kind in ("receivable", "cancelled")]
        if request.path == "/contas/receber":
            return _search(book, request.query)
        if request.path == "/contatos":
            parties = self._parties(account, [int(code) for code in request.query["idsContatos[]"]])
            return _page([_contact(party) for party in parties], request.query)
        for row in book:
            if request.path == f"/contas/receber/{row.id}":
                detail = {"saldo": row.open_cents / 100, "numeroDocumento": "88"}
                return Response(200, {"data": _title(row) | detail})
        return _error(404, "RESOURCE_NOT_FOUND")


def _search(book: list[Receivable], query: dict[str, list[str]]) -> Response:
    today = datetime.now(UTC).date()
    first = date.fromisoformat(query.get("dataInicial", [str(today - timedelta(365))])[0])
    last = date.fromisoformat(query.get("dataFinal", [str(today)])[0])
    if (last - first).days > 365:
        return _error(400, "VALIDATION_ERROR")
    by = "vencimento" if query.get("tipoFiltroData") == ["V"] else "dataEmissao"
    wanted = [int(code) for code in query.get("situacoes[]", "12345")]
    rows = [
        row for row in map(_title, book) if row["situacao"] in wanted and str(first) <= row[by] <= str(last)
    ]
    return _page(rows, query)


def _page(rows: list[dict[str, Any]], query: dict[str, list[str]]) -> Response:
    page, size = int(query.get("pagina", ["1"])[0]), min(100, int(query.get("limite", ["100"])[0]))
    return Response(200, {"data": rows[(page - 1) * size : page * size]})


def _title(row: Receivable) -> dict[str, Any]:
    paid = 1 if not row.paid_cents else 3 if row.open_cents else 2
    return {
        "id": row.id,
        "situacao": 5 if row.kind == "cancelled" else paid,
        "vencimento": str(row.due),
        "dataEmissao": str(row.due - timedelta(30)),
        "valor": row.cents / 100,
        "contato": {"id": row.party.id},
    }


def _contact(party: Party) -> dict[str, Any]:
    phones = {"telefone": party.landline, "celular": party.mobile}
    return {"id": party.id, "nome": party.name, "numeroDocumento": party.document, **phones}


def _error(status: int, kind: str, **more: object) -> Response:
    return Response(status, {"error": {"type": kind, "message": kind, "description": "Sandbox.", **more}})
