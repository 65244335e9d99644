"""Bling API v3: receivables, contacts, and OAuth with a refresh token that works once."""

from base64 import b64encode
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, timedelta
from itertools import count
from typing import Any

from debt_assistant.erp.account import Erp
from debt_assistant.erp.errors import ErpError, incomplete, reconnect
from debt_assistant.erp.line import Reply
from debt_assistant.erp.titles import Customer, Title, day

AUTHORIZE_URL = "https://www.bling.com.br/Api/v3/oauth/authorize"
_OPEN, _PART_PAID = 1, 3
_WINDOW_DAYS, _WINDOWS = 365, 11  # Bling refuses a longer window; together they cover ten years and more.
_JWT = {"enable-jwt": "1"}


class Bling(Erp):
    label = "Bling"
    live_url = "https://api.bling.com.br/Api/v3"
    gap_seconds = 0.4
    asks_for = ("client_id", "client_secret")

    def sign_in(self, typed: Mapping[str, str]) -> dict[str, str]:
        app = {name: typed[name] for name in self.asks_for}
        return app | self._grant(app, grant_type="authorization_code", code=typed["code"])

    def overdue(self, until: date) -> Iterator[Title]:
        for window in range(_WINDOWS):
            last = until - timedelta(window * _WINDOW_DAYS)
            query = {
                "situacoes[]": [_OPEN, _PART_PAID],
                "tipoFiltroData": "V",
                "dataInicial": str(last - timedelta(_WINDOW_DAYS - 1)),
                "dataFinal": str(last),
            }
            # Pages first, balances after: the longer paging takes, the likelier that rows shift under it.
            for row in list(self._rows("/contas/receber", query)):
                yield from self._title(row)

    def customers(self, ids: Sequence[str]) -> Iterator[Customer]:
        for row in self._rows("/contatos", {"idsContatos[]": list(ids), "criterio": 1}):
            yield _customer(row)

    def _title(self, row: dict[str, Any]) -> Iterator[Title]:
        balance = row.get("valor")
        if row["situacao"] == _PART_PAID:  # The list has only the face value.
            reply = self._get(f"/contas/receber/{int(row['id'])}", {})
            if reply.status == 404:
                return
            row = row | reply.body["data"]
            balance = row.get("saldo")
        if row["situacao"] in (_OPEN, _PART_PAID):
            due = day(row.get("vencimento"), "%Y-%m-%d")
            yield Title(str(row["id"]), _customer(row.get("contato") or {}), balance, due)

    def _rows(self, path: str, query: dict[str, Any]) -> Iterator[dict[str, Any]]:
        seen: set[int] = set()
        for page in count(1):
            reply = self._get(path, query | {"pagina": page, "limite": 100})
            if reply.status == 404:
                raise self._line.failure(reply)
            if not (rows := reply.body["data"]):  # Nothing else marks the end.
                return
            if not (new := [row for row in rows if row["id"] not in seen]):
                raise incomplete(self.label, "it repeated a page")
            seen.update(row["id"] for row in new)
            yield from new

    def _get(self, path: str, query: dict[str, Any]) -> Reply:
        def attempt() -> Reply:
            headers = _JWT | {"Authorization": f"Bearer {self._credentials['access_token']}"}
            reply = self._line.send("GET", path, headers, params=query)
            if reply.status in (401, 404) or (reply.status == 200 and "data" in reply.body):
                return reply
            if reply.status == 403:
                raise reconnect(self.label, "denies the app access to receivables or contacts")
            raise self._failure(reply)

        reply = self._line.insist(attempt)
        if reply.status == 401:
            self._renew()
            reply = self._line.insist(attempt)
        if reply.status == 401:
            raise reconnect(self.label, "refuses even a new token")
        return reply

    def _renew(self) -> None:
        with self._account.changing():
            stored = self._account.read()
            if (
                stored["access_token"] == self._credentials["access_token"]
            ):  # else another worker has renewed it
                stored |= self._refresh(stored)
                self._account.save(stored)
            self._credentials = stored

    def _refresh(self, stored: dict[str, str]) -> dict[str, str]:
        if not stored.get("refresh_token"):
            raise reconnect(self.label, "no longer accepts this authorisation")
        try:
            return self._grant(stored, grant_type="refresh_token", refresh_token=stored["refresh_token"])
        except ErpError as error:
            if error.kind == "reconnect":  # Twenty token requests in a minute ban every contractor's imports.
                self._account.save(stored | {"refresh_token": ""})
            raise

    def _grant(self, app: Mapping[str, str], **form: str) -> dict[str, str]:
        def attempt() -> dict[str, str]:
            basic = b64encode(f"{app['client_id']}:{app['client_secret']}".encode()).decode()
            headers = _JWT | {"Authorization": f"Basic {basic}"}
            reply = self._line.send("POST", "/oauth/token", headers, data=form)
            if reply.status == 200 and reply.body:
                return {name: reply.body[name] for name in ("access_token", "refresh_token")}
            if reply.body.get("error", {}).get("type") in ("invalid_grant", "invalid_client"):
                raise reconnect(self.label, "refuses the app's credentials or this authorisation")
            raise self._failure(reply)

        # A code sent twice revokes the access, and a refresh token is spent even if its reply is lost.
        return self._line.insist(attempt, attempts=1)

    def _failure(self, reply: Reply) -> Exception:
        if reply.status == 429 and reply.body.get("error", {}).get("period") == "day":
            return ErpError("limited", "This Bling account has used up today's requests. Import tomorrow.")
        return self._line.failure(reply)


def _customer(row: dict[str, Any]) -> Customer:
    phones = row.get("celular"), row.get("telefone")
    return Customer.of(row.get("id"), row.get("nome"), row.get("numeroDocumento"), phones)
