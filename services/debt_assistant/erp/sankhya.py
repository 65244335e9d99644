"""The Sankhya gateway's `loadRecords`: five-minute tokens, positional cells, and errors under HTTP 200."""

import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from itertools import count
from typing import Any

from debt_assistant.erp.account import Erp
from debt_assistant.erp.errors import ErpError, incomplete, reconnect
from debt_assistant.erp.line import Again, Reply
from debt_assistant.erp.titles import Customer, Title, day

_SERVICE = "CRUDServiceProvider.loadRecords"
# Payables and forecasts share the table.
_OVERDUE = "this.RECDESP = 1 AND this.DHBAIXA IS NULL AND this.PROVISAO = 'N' AND this.DTVENC <= ?"
_PASSING = ("GTW2508", "GTW3003", "GTW3503", "GTW3407")  # whatever their 400 or 401 suggests
_MARGIN_SECONDS = 30


class Sankhya(Erp):
    label = "Sankhya"
    live_url = "https://api.sankhya.com.br"
    gap_seconds = 0.1
    timeout_seconds = 130  # The gateway gives the customer's server two minutes.
    asks_for = ("client_id", "client_secret", "x_token")

    _token = ""
    _renew_at = 0.0

    def sign_in(self, typed: Mapping[str, str]) -> dict[str, str]:
        self._line.insist(lambda: self._authenticate(typed))
        return dict(typed)

    def overdue(self, until: date) -> Iterator[Title]:
        columns = "NUFIN", "CODPARC", "DTVENC", "VLRDESDOB"
        for row in self._rows("Financeiro", columns, _OVERDUE, [{"$": f"{until:%d/%m/%Y}", "type": "D"}]):
            due = day(row["DTVENC"].partition(" ")[0], "%d/%m/%Y")
            yield Title(row["NUFIN"], Customer.of(row["CODPARC"], None, None, ()), row["VLRDESDOB"], due)

    def customers(self, ids: Sequence[str]) -> Iterator[Customer]:
        columns = "CODPARC", "NOMEPARC", "CGC_CPF", "TELEFONE", "FAX"  # FAX often holds the mobile.
        among = f"this.CODPARC IN ({', '.join('?' * len(ids))})"
        for row in self._rows("Parceiro", columns, among, [{"$": code, "type": "I"} for code in ids]):
            yield Customer.of(row["CODPARC"], row["NOMEPARC"], row["CGC_CPF"], (row["TELEFONE"], row["FAX"]))

    def _rows(
        self, entity: str, columns: Sequence[str], expression: str, parameters: list[dict[str, str]]
    ) -> Iterator[dict[str, str]]:
        """The first of `columns` is the key."""
        query = {
            "rootEntity": entity,
            "includePresentationFields": "N",
            "ignoreCalculatedFields": "true",
            "criteria": {"expression": {"$": expression}, "parameter": parameters},
            "entity": {"fieldset": {"list": ",".join(columns)}},
        }
        seen: set[str] = set()
        for page in count():
            entities = self._load(query | {"offsetPage": str(page)})
            rows = _named(entities)
            if page and not {row[columns[0]] for row in rows} - seen:
                raise incomplete(self.label, "a page that it promised was empty or repeated")
            seen.update(row[columns[0]] for row in rows)
            yield from rows
            if str(entities.get("hasMoreResult")).lower() != "true":
                return

    def _load(self, query: dict[str, Any]) -> dict[str, Any]:
        renewed = False

        def attempt() -> dict[str, Any]:
            nonlocal renewed
            if self._line.clock.now() >= self._renew_at:
                self._authenticate(self._account.read())
            reply = self._line.send(
                "POST",
                "/gateway/v1/mge/service.sbr",
                {"Authorization": f"Bearer {self._token}"},
                params={"serviceName": _SERVICE, "outputType": "json"},
                json={"serviceName": _SERVICE, "requestBody": {"dataSet": query}},
            )
            status = str(reply.body.get("status"))
            if reply.status == 200 and status == "1":
                return dict(reply.body["responseBody"]["entities"])
            if (_code(reply) == "GTW3403" or status == "3") and not renewed:
                renewed, self._renew_at = True, 0
                return attempt()
            if status == "4":
                raise Again("limited", "another call is running")
            if reply.status == 200 and reply.body:
                raise ErpError(
                    "unavailable",
                    f"Sankhya refused the query on {query['rootEntity']}. "
                    "Check that the integration's user may read it.",
                )
            raise self._failure(reply, refusals=(403,))

        return self._line.insist(attempt)

    def _authenticate(self, keys: Mapping[str, str]) -> None:
        form = {name: keys[name] for name in ("client_id", "client_secret")}
        form["grant_type"] = "client_credentials"
        reply = self._line.send("POST", "/authenticate", {"X-Token": keys["x_token"]}, data=form)
        if reply.status != 200 or not reply.body:
            raise self._failure(reply, refusals=(400, 401, 403))
        self._token = reply.body["access_token"]
        self._renew_at = self._line.clock.now() + int(reply.body["expires_in"]) - _MARGIN_SECONDS

    def _failure(self, reply: Reply, refusals: tuple[int, ...]) -> Exception:
        if (code := _code(reply)) in _PASSING:
            return Again("unavailable", code)
        if reply.status in refusals:
            return reconnect(self.label, f"refuses the credentials ({code or f'HTTP {reply.status}'})")
        return self._line.failure(reply)


def _code(reply: Reply) -> str:
    error = reply.body.get("error") or reply.body.get("mensagem")
    code = str(error.get("codigo")) if isinstance(error, dict) else ""
    return code if re.fullmatch(r"(GTW)?\d{4}", code) else ""


def _named(entities: dict[str, Any]) -> list[dict[str, str]]:
    """Cell `fN` belongs to the Nth field of the reply, which need not be the Nth that was asked for."""
    if not (rows := _several(entities.get("entity"))):
        return []
    names = [field["name"] for field in _several(entities["metadata"]["fields"]["field"])]
    return [
        {name: str((row.get(f"f{n}") or {}).get("$") or "").strip() for n, name in enumerate(names)}
        for row in rows
    ]


def _several(value: Any) -> list[dict[str, Any]]:
    """A list of one arrives as a bare object, and an empty one not at all."""
    if isinstance(value, list):
        return value
    return [value] if value else []
