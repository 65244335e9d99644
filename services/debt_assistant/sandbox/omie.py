"""A stand-in for Omie: faults under HTTP 500, no repeated query within a minute, and blocks for misuse."""

import html
import json
from collections import Counter
from datetime import UTC, datetime
from math import ceil
from typing import Any

from debt_assistant.sandbox.erp import ErpSandbox, Party, Receivable, day_first
from service_commons.sandbox import Request, Response

_TITLES = "/financas/pesquisartitulos/", "PesquisarLancamentos"
_TAGS = {
    _TITLES: {"nPagina", "nRegPorPagina", "cNatureza", "dDtVencAte"},
    ("/geral/clientes/", "ListarClientes"): {"pagina", "registros_por_pagina", "clientesPorCodigo"},
}
_TITLE_PAGE = "nPagina", "nRegPorPagina", "nTotPaginas", "nTotRegistros", "titulosEncontrados"
_CUSTOMER_PAGE = (
    "pagina",
    "registros_por_pagina",
    "total_de_paginas",
    "total_de_registros",
    "clientes_cadastro",
)


class OmieSandbox(ErpSandbox):
    def __init__(self) -> None:
        super().__init__()
        self._asked: dict[str, float] = {}
        self._failures: Counter[str] = Counter()
        self._blocked: dict[str, float] = {}

    def refusal(self, status: int) -> Response:
        return _fault("Server", "Too many requests" if status == 429 else "Internal Server Error", status)

    def block(self, account: str) -> None:
        self._blocked[account] = self.now() + 1800

    def handle(self, request: Request) -> Response:
        body = request.json()
        account = body["app_key"]
        if not self._knows(account, body["app_secret"]):
            return _fault("Server", "A chave de acesso não é válida.", 403)
        if (wait := ceil(self._blocked.get(account, 0) - self.now())) > 0:
            text = f"API bloqueada. Tente novamente em {wait} segundos."
            return Response(425, {"faultcode": "MISUSE_API_PROCESS", "faultstring": text})
        response = self._answer(account, (request.path, body["call"]), body["param"][0])
        self._failures[account] = 0 if response.status == 200 else self._failures[account] + 1
        if self._failures[account] >= 10:
            self.block(account)
        return response

    def _answer(self, account: str, method: tuple[str, str], param: dict[str, Any]) -> Response:
        if unknown := param.keys() - _TAGS[method]:
            return _fault("Client-5001", f"Tag [{min(unknown)}] não faz parte da estrutura")
        self._asked = {query: until for query, until in self._asked.items() if until > self.now()}
        query = json.dumps([account, method, param], sort_keys=True)
        if query in self._asked:
            wait = ceil(self._asked[query] - self.now())
            return _fault("Client-6", f"Consumo redundante detectado. Aguarde {wait} segundos (REDUNDANT)")
        self._asked[query] = self.now() + 60
        if method == _TITLES:
            last = day_first(param.get("dDtVencAte", "31/12/9999"))
            rows = [_title(row) for row in self.books[account] if row.kind != "forecast" and row.due <= last]
            natures = param.get("cNatureza", "PR")
            return _page([r for r in rows if r["cabecTitulo"]["cNatureza"] in natures], param, _TITLE_PAGE)
        ids = [one["codigo_cliente_omie"] for one in param.get("clientesPorCodigo", [])]
        parties = self._parties(account, ids or [row.party.id for row in self.books[account]])
        return _page([_customer(party) for party in parties], param, _CUSTOMER_PAGE)


def _page(rows: list[dict[str, Any]], param: dict[str, Any], names: tuple[str, ...]) -> Response:
    number, per_page, pages, total, found = names
    page, size = param[number], min(100, param[per_page])
    if not (shown := rows[(page - 1) * size : page * size]):
        return _fault("Client-5113", f"Não existem registros para a página [{page}]!")
    return Response(200, {number: page, pages: ceil(len(rows) / size), total: len(rows), found: shown})


def _title(row: Receivable) -> dict[str, Any]:
    unpaid = "ATRASADO" if row.due < datetime.now(UTC).date() else "A VENCER"
    head = {
        "nCodTitulo": row.id,
        "nCodCliente": row.party.id,
        "cCPFCNPJCliente": row.party.document,
        "cNatureza": "P" if row.kind == "payable" else "R",
        "dDtVenc": f"{row.due:%d/%m/%Y}",
        "nValorTitulo": row.cents / 100,
        "cStatus": "CANCELADO" if row.kind == "cancelled" else unpaid if row.open_cents else "RECEBIDO",
    }
    amounts = {"nValPago": row.paid_cents / 100, "nValAberto": row.open_cents / 100}
    return {"cabecTitulo": head, "resumo": {"cLiquidado": "N" if row.open_cents else "S", **amounts}}


def _customer(party: Party) -> dict[str, Any]:
    row = {
        "codigo_cliente_omie": party.id,
        "razao_social": html.escape(party.name),
        "cnpj_cpf": party.document,
    }
    for n, phone in enumerate(filter(None, (party.landline, party.mobile)), 1):
        area, _, number = phone.partition(" ")
        row |= {f"telefone{n}_ddd": area.strip("()"), f"telefone{n}_numero": number}
    return {name: value for name, value in row.items() if value}


def _fault(code: str, text: str, status: int = 500) -> Response:
    return Response(status, {"faultstring": f"ERROR: {text}", "faultcode": f"SOAP-ENV:{code}"})
