"""A stand-in for Sankhya: five-minute tokens, cells in an order of its own, errors under HTTP 200."""

import json
from collections.abc import Callable, Iterator
from secrets import token_urlsafe
from typing import Any

from debt_assistant.sandbox.erp import ErpSandbox, Party, Receivable, day_first
from service_commons.sandbox import Request, Response

_PAGE = 50
_Row = dict[str, str]
# The only SQL that it understands, each condition with the query's parameters.
_CONDITIONS: dict[str, Callable[[_Row, list[str]], bool]] = {
    "this.RECDESP = 1": lambda row, _: row["RECDESP"] == "1",
    "this.DHBAIXA IS NULL": lambda row, _: not row["DHBAIXA"],
    "this.PROVISAO = 'N'": lambda row, _: row["PROVISAO"] == "N",
    "this.DTVENC <= ?": lambda row, values: day_first(row["DTVENC"]) <= day_first(values[0]),
}


class SankhyaSandbox(ErpSandbox):
    """Account NAME's X-Token is NAME-token. Queries on an entity in `forbidden` fail."""

    def __init__(self) -> None:
        super().__init__()
        self.forbidden: set[str] = set()
        self._tokens: dict[str, tuple[str, float]] = {}

    def refusal(self, status: int) -> Response:
        text = "Limite de requisições excedido." if status == 429 else "Erro interno."
        return Response(status, {"error": {"descricao": text}})

    def handle(self, request: Request) -> Response:
        if request.path == "/authenticate":
            return self._authenticate(request)
        if "Authorization" not in request.headers:
            return _error(401, "GTW2510")
        account, until = self._tokens.get(request.headers["Authorization"].removeprefix("Bearer "), ("", 0))
        if until <= self.now():
            return _error(403, "GTW3403")
        if request.query.get("outputType") != ["json"]:
            return Response(200, b"<serviceResponse/>", {"Content-Type": "text/xml"})
        query = request.json()["requestBody"]["dataSet"]
        if "offsetPage" not in query:
            return _error(400, "GTW2509")
        body = json.dumps(self._load(account, query), ensure_ascii=False).encode("latin-1", "replace")
        return Response(200, body, {"Content-Type": "application/json; charset=ISO-8859-1"})

    def _authenticate(self, request: Request) -> Response:
        form = request.form()
        account = form["client_id"]
        if not self._knows(account, form["client_secret"]):
            return Response(401, {"error": "invalid_client"})
        if request.headers.get("X-Token") != f"{account}-token":
            return _error(403, "4405")
        token = token_urlsafe(24)
        self._tokens[token] = account, self.now() + 300
        return Response(200, {"access_token": token, "expires_in": 300, "token_type": "Bearer"})

    def _load(self, account: str, query: dict[str, Any]) -> dict[str, Any]:
        if query["rootEntity"] in self.forbidden:
            return {"status": "0", "statusMessage": "Usuário sem acesso à entidade."}
        values = [parameter["$"] for parameter in query["criteria"]["parameter"]]
        if query["rootEntity"] == "Parceiro":
            rows = [_partner(party) for party in self._parties(account, [int(code) for code in values])]
        else:
            tests = [_CONDITIONS[part] for part in query["criteria"]["expression"]["$"].split(" AND ")]
            titles = (title for row in self.books[account] for title in _titles(row))
            rows = [title for title in titles if all(test(title, values) for test in tests)]
        start = int(query["offsetPage"]) * _PAGE
        names = sorted(query["entity"]["fieldset"]["list"].split(","))
        cells: list[dict[str, Any]] = [
            {"_rmd": {}} | {f"f{n}": {"$": row[name]} if row[name] else {} for n, name in enumerate(names)}
            for row in rows[start : start + _PAGE]
        ]
        entities: dict[str, Any] = {
            "total": str(len(cells)),
            "hasMoreResult": str(len(rows) > start + _PAGE).lower(),
            "offsetPage": query["offsetPage"],
        }
        if cells:
            entities["metadata"] = {"fields": {"field": [{"name": name} for name in names]}}
            entities["entity"] = cells if len(cells) > 1 else cells[0]
        return {"status": "1", "responseBody": {"entities": entities}}


def _titles(row: Receivable) -> Iterator[_Row]:
    """What was paid is a settled title, and the rest is an open one."""
    for number, cents, settled in ((-row.id, row.paid_cents, True), (row.id, row.open_cents, False)):
        if cents:
            yield {
                "NUFIN": str(number),
                "CODPARC": str(row.party.id),
                "RECDESP": {"payable": "-1", "cancelled": "0"}.get(row.kind, "1"),
                "PROVISAO": "S" if row.kind == "forecast" else "N",
                "DHBAIXA": f"{row.due:%d/%m/%Y} 12:00:00" if settled else "",
                "DTVENC": f"{row.due:%d/%m/%Y}",
                "VLRDESDOB": str(cents / 100),
            }


def _partner(party: Party) -> _Row:
    names = {"CODPARC": str(party.id), "NOMEPARC": party.name.ljust(40), "CGC_CPF": party.document}
    return names | {"TELEFONE": party.landline, "FAX": party.mobile}


def _error(status: int, code: str) -> Response:
    return Response(status, {"error": {"codigo": code, "descricao": "Sandbox."}})
