"""Omie API v1, whose faults arrive as HTTP 500 and which refuses to be asked the same thing twice."""

import html
import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from typing import Any, NamedTuple

from debt_assistant.erp.account import Erp
from debt_assistant.erp.errors import ErpError, incomplete, reconnect
from debt_assistant.erp.line import Again, Reply
from debt_assistant.erp.titles import Customer, Title, day


class _Listing(NamedTuple):
    """A paged method, and its own names for the parts of a page."""

    path: str
    call: str
    page: str
    size: str
    pages: str
    total: str
    rows: str


# Not ListarContasReceber, which has only face values.
_TITLES = _Listing(
    "/financas/pesquisartitulos/",
    "PesquisarLancamentos",
    page="nPagina",
    size="nRegPorPagina",
    pages="nTotPaginas",
    total="nTotRegistros",
    rows="titulosEncontrados",
)
_CUSTOMERS = _Listing(
    "/geral/clientes/",
    "ListarClientes",
    page="pagina",
    size="registros_por_pagina",
    pages="total_de_paginas",
    total="total_de_registros",
    rows="clientes_cadastro",
)
_BLOCK_SECONDS, _REDUNDANCY_SECONDS = 1800, 60


class Omie(Erp):
    label = "Omie"
    live_url = "https://app.omie.com.br/api/v1"
    gap_seconds = 0.3
    asks_for = ("app_key", "app_secret")

    def sign_in(self, typed: Mapping[str, str]) -> dict[str, str]:
        self._credentials = dict(typed)
        self._call(_CUSTOMERS, {_CUSTOMERS.page: 1, _CUSTOMERS.size: 1})
        return self._credentials

    def overdue(self, until: date) -> Iterator[Title]:
        # No status filter: which of them a part-paid title falls under is not known.
        for row in self._rows(_TITLES, {"cNatureza": "R", "dDtVencAte": f"{until:%d/%m/%Y}"}):
            head, summary = row["cabecTitulo"], row.get("resumo") or {}
            if summary.get("cLiquidado") != "S" and head.get("cStatus") not in ("CANCELADO", "LIQUIDADO"):
                customer = Customer.of(head.get("nCodCliente"), None, head.get("cCPFCNPJCliente"), ())
                due = day(head.get("dDtVenc"), "%d/%m/%Y")
                yield Title(str(head["nCodTitulo"]), customer, summary.get("nValAberto"), due)

    def customers(self, ids: Sequence[str]) -> Iterator[Customer]:
        wanted = [{"codigo_cliente_omie": int(code)} for code in ids]
        for row in self._rows(_CUSTOMERS, {"clientesPorCodigo": wanted}):
            name = html.unescape(row.get("razao_social") or row.get("nome_fantasia") or "")
            phones = [
                f"{row.get(f'telefone{n}_ddd') or ''} {row.get(f'telefone{n}_numero') or ''}" for n in (1, 2)
            ]
            yield Customer.of(row["codigo_cliente_omie"], name, row.get("cnpj_cpf"), phones)

    def _rows(self, listing: _Listing, filters: dict[str, Any]) -> Iterator[dict[str, Any]]:
        def page(number: int) -> dict[str, Any] | None:
            return self._call(listing, filters | {listing.page: number, listing.size: 100})

        if (first := page(1)) is None:
            return
        yield from first[listing.rows]
        for number in range(2, first[listing.pages] + 1):
            body = page(number)
            if body is None or body[listing.total] != first[listing.total]:
                raise incomplete(self.label, "its records changed between two pages")
            yield from body[listing.rows]

    def _call(self, listing: _Listing, param: dict[str, Any]) -> dict[str, Any] | None:
        """The page, or None when Omie says that it has no rows."""

        def attempt() -> dict[str, Any] | None:
            envelope = self._credentials | {"call": listing.call, "param": [param]}
            reply = self._line.send("POST", listing.path, {}, json=envelope)
            if str(reply.body.get("faultcode")).endswith("-5113"):
                return None
            if reply.status == 200 and reply.body and "faultcode" not in reply.body:
                return reply.body
            raise self._failure(reply)

        return self._line.insist(attempt)

    def _failure(self, reply: Reply) -> Exception:
        code, text = str(reply.body.get("faultcode", "")), str(reply.body.get("faultstring", ""))
        wait = int(match[1]) if (match := re.search(r"(\d{1,6}) segundos", text)) else None
        if reply.status == 425 or "MISUSE_API_PROCESS" in code + text:
            wait = wait or _BLOCK_SECONDS
            return ErpError("limited", f"Omie has blocked this app for {wait} s. Import after that.", wait)
        if reply.status == 403 or "chave de acesso" in text.lower():
            return reconnect(self.label, "refuses the app key or secret")
        if code.endswith("Client-6") or "REDUNDANT" in text:
            return Again("limited", "a repeated query", min(wait or 60, _REDUNDANCY_SECONDS) + 1)
        if "Já existe uma requisição" in text:
            return Again("limited", "an earlier query is still running", 5)
        if reply.status != 429 and (fault := re.search(r"Client-(\d+)$", code)):
            # Asking again cannot help, and repeated failures get the app blocked.
            return ErpError(
                "unavailable",
                f"Omie refused a request (fault {fault[1]}). See docs/examples/debt-assistant/erps.md.",
            )
        return self._line.failure(reply)
