"""Judges a campaign by plain SQL, the sandboxes' state and what customers heard.

It imports nothing of the library or the services, so it cannot share their mistakes.
"""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psycopg

Rows = list[dict[str, Any]]

_LEDGER = ("turns", "comparisons", "hours", "visits", "tallies", "flag_changes", "workers")
_CHARGE = re.compile(r"pay_[0-9a-f]{16}")
# Six digits inside a digest or a fraction of a second are no code.
_CODE = re.compile(r"(?<![0-9A-Za-z])(?<!\d\.)\d{6}(?![0-9A-Za-z])")
_CPF = re.compile(r"(?=(\d{3})\.?(\d{3})\.?(\d{3})-?(\d{2}))")


@dataclass(frozen=True)
class Evidence:
    """`names` are the words that belong to one tenant alone; `tokens` are the webhooks' secrets."""

    database: str
    asaas: dict[str, Rows]
    codes: Rows
    heard: Rows
    logs: Path
    names: Mapping[str, Iterable[str]]
    documents: set[str]
    tokens: set[str]

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        with psycopg.connect(self.database) as db:
            return db.execute(query).fetchall()


def _repeated(things: Iterable[object]) -> Iterator[str]:
    return (f"{thing}: {times} times" for thing, times in Counter(things).items() if times > 1)


def _duplicate_pix(seen: Evidence) -> Iterator[str]:
    """A reference ends in its issue, and nothing lapses here, so a second issue is a duplicate too."""
    references = (charge["externalReference"] for charge in seen.asaas["charges"])
    yield from _repeated(each.rpartition("-")[0] for each in references if not each.startswith("order-"))
    yield from _repeated(seen.rows("SELECT tenant_id, debtor_id FROM debt_agreements"))


def _duplicate_bare_charges(seen: Evidence) -> Iterator[str]:
    references = (charge["externalReference"] for charge in seen.asaas["charges"])
    return _repeated(each for each in references if each.startswith("order-"))


def _duplicate_subaccounts(seen: Evidence) -> Iterator[str]:
    return _repeated(account["cpfCnpj"] for account in seen.asaas["accounts"])


def _duplicate_codes(seen: Evidence) -> Iterator[str]:
    return _repeated((sent["conversation"], sent["id"]) for sent in seen.codes)


def _lost_turns(seen: Evidence) -> Iterator[str]:
    """Each reply has a saved turn of its own, so two different replies to one message fail as well."""
    saved = Counter(
        (conversation, *(said["content"] for said in json.loads(history)))
        for conversation, history in seen.rows("SELECT conversation, history FROM turnout_messages")
    )
    answered = [turn for turn in seen.heard if turn["result"] == "answered"]
    replies = {(turn["id"], turn["conversation"], turn["text"], turn["reply"]) for turn in answered}
    for conversation, *_ in Counter(reply[1:] for reply in replies) - saved:
        yield f"{conversation}: a reply that was heard is not saved"
    promised = {turn["conversation"] for turn in seen.heard if turn["result"] == "handed over"}
    for conversation in promised - {row[0] for row in seen.rows("SELECT conversation FROM debt_tickets")}:
        yield f"{conversation}: a person was promised, and there is no ticket"


def _wrong_credits(seen: Evidence) -> Iterator[str]:
    credited = {row[0] for row in seen.rows("SELECT reference FROM debt_charges WHERE status = 'paid'")}
    paid = {charge["externalReference"] for charge in seen.asaas["charges"] if charge["status"] == "RECEIVED"}
    taken = (event["body"]["payment"] for event in seen.asaas["deliveries"] if event["status"] == 200)
    for reference in {payment["externalReference"] for payment in taken} - credited:
        yield f"{reference}: its webhook got 200, and it is not credited"
    for reference in credited - paid:
        yield f"{reference}: credited, and not paid"


def _crossings(seen: Evidence) -> Iterator[str]:
    bills = dict(seen.rows("SELECT id, tenant_id FROM debt_agreements"))
    accounts = {}
    for charge in seen.asaas["charges"]:
        first, second, *_ = charge["externalReference"].split("-")
        accounts[charge["id"]] = charge["account"]
        if charge["account"] != {"plan": "platform", "order": second}.get(first, bills.get(first)):
            yield f"{charge['id']}: on an account that is not its bill's"
    phones = set(seen.rows("SELECT tenant_id, 's' || substr(id, 2), phone FROM debt_debtors"))
    for sent in seen.codes:
        tenant, _, session = sent["conversation"].split(":")
        if sent["tenant"] != tenant or (tenant, session, sent["phone"]) not in phones:
            yield f"{sent['conversation']}: its code went to someone else"
    for turn in seen.heard:
        tenant = turn["conversation"].partition(":")[0]
        foreign = (name for other, names in seen.names.items() if other != tenant for name in names)
        if any(name in turn["reply"] for name in foreign):
            yield f"{turn['conversation']}: was told a name from another tenant"
        own = tenant if tenant in seen.names else "platform"
        if any(accounts.get(charge) != own for charge in _CHARGE.findall(turn["reply"])):
            yield f"{turn['conversation']}: was given another account's charge"


def _secrets_in(seen: Evidence, place: str, lines: Iterable[str]) -> Iterator[str]:
    codes = {sent["code"] for sent in seen.codes}
    for number, line in enumerate(lines, 1):
        if not codes.isdisjoint(_CODE.findall(line)):
            yield f"{place}:{number}: a code"
        if not seen.documents.isdisjoint(map("".join, _CPF.findall(line))):
            yield f"{place}:{number}: a CPF"
        if "aact_" in line or any(token in line for token in seen.tokens):
            yield f"{place}:{number}: a key"


def _secrets_in_logs(seen: Evidence) -> Iterator[str]:
    texts = {log.name: log.read_text() for log in seen.logs.glob("*.log")}
    if not any("DEBUG" in text for text in texts.values()):
        yield "no worker logged at debug level, so there is nothing to judge"
    for name, text in texts.items():
        yield from _secrets_in(seen, name, text.splitlines())


def _secrets_in_ledger(seen: Evidence) -> Iterator[str]:
    queries = {table: f"SELECT t::text FROM turnout_{table} t" for table in _LEDGER}
    queries["calls"] = "SELECT concat_ws(' ', preview, note) FROM turnout_calls"
    if not seen.rows("SELECT 1 FROM turnout_turns LIMIT 1"):
        yield "the ledger is empty, so there is nothing to judge"
    for table, query in queries.items():
        yield from _secrets_in(seen, f"turnout_{table}", (row[0] for row in seen.rows(query)))


_CHECKS: dict[str, Callable[[Evidence], Iterator[str]]] = {
    "no duplicate PIX charge or agreement": _duplicate_pix,
    "no duplicate bare charge": _duplicate_bare_charges,
    "no duplicate subaccount": _duplicate_subaccounts,
    "no code sent twice for one message": _duplicate_codes,
    "no acknowledged turn lost": _lost_turns,
    "no payment lost or invented": _wrong_credits,
    "nothing crosses tenants": _crossings,
    "no code, key or CPF in the logs": _secrets_in_logs,
    "no code, key or CPF in the ledger": _secrets_in_ledger,
}


def check(seen: Evidence) -> dict[str, list[str]]:
    """Each check's violations."""
    return {name: list(find(seen)) for name, find in _CHECKS.items()}
