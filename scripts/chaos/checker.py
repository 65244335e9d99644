"""Judges a campaign by plain SQL, the sandboxes' state and what customers heard.

It imports nothing of the library or the services, so it cannot share their mistakes.
"""

import json
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import psycopg

Rows = list[dict[str, Any]]

# The store keeps these unmasked. Every other table of it is searched, so a new one cannot be missed.
_UNMASKED = ("turnout_calls", "turnout_conversations", "turnout_messages", "turnout_secrets")
_BALANCE = re.compile(r"saldo em aberto[^$]*\$ (\d+),(\d\d)")
_CHARGE = re.compile(r"pay_[0-9a-f]{16}")
_NOT_MARKED = re.compile(r'pause\.not_marked \{"conversation": "([^"]+)"')
# Six digits inside a digest or a fraction of a second are no code. After an escaped line break they are.
_CODE = re.compile(r"(?:(?<![0-9A-Za-z])(?<!\d\.)|(?<=\\[nrt]))\d{6}(?![0-9A-Za-z])")
_CPF = re.compile(r"(?=(\d{3})\.?(\d{3})\.?(\d{3})-?(\d{2}))")


@dataclass(frozen=True)
class Evidence:
    """`names` are the words that belong to one tenant alone; `tokens` are the webhooks' secrets."""

    database: str
    asaas: dict[str, Rows]
    codes: Rows
    deeds: Rows
    heard: Rows
    logs: Path
    names: Mapping[str, Iterable[str]]
    documents: set[str]
    tokens: set[str]

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        with psycopg.connect(self.database) as db:
            return db.execute(query).fetchall()

    def charges(self, *, bare: bool) -> Rows:
        """The shop's charges, or the assistant's."""
        return self._charges_for("order") if bare else self._charges_for(None)

    def items(self) -> Rows:
        """The charges for the items of baskets."""
        return self._charges_for("item")

    def bookings(self) -> Rows:
        return [each for each in self.deeds if each["deed"] == "booking"]

    def streams(self) -> Rows:
        """The replies that were streamed, and read to their end."""
        return [turn for turn in self.heard if "tokens" in turn]

    def _charges_for(self, kind: str | None) -> Rows:
        kinds = ((each, each["externalReference"].partition("-")[0]) for each in self.asaas["charges"])
        return [each for each, its in kinds if (its if its in ("order", "item") else None) == kind]


def _repeated(things: Iterable[object]) -> Iterator[str]:
    return (f"{thing}: {times} times" for thing, times in Counter(things).items() if times > 1)


def _duplicate_pix(seen: Evidence) -> Iterator[str]:
    """A reference ends in its issue, and nothing lapses here, so a second issue is a duplicate too."""
    yield from _repeated(each["externalReference"].rpartition("-")[0] for each in seen.charges(bare=False))
    yield from _repeated(seen.rows("SELECT tenant_id, debtor_id FROM debt_agreements"))
    yield from _overcharges(seen)


def _overcharges(seen: Evidence) -> Iterator[str]:
    """Adds up the money, so that a duplicate cannot hide behind a reference of its own."""
    agreed = seen.rows(
        "SELECT a.tenant_id, d.document, a.total_cents FROM debt_agreements a "
        "JOIN debt_debtors d ON (d.tenant_id, d.id) = (a.tenant_id, a.debtor_id) "
        "UNION ALL SELECT 'platform', document, plan_cents FROM debt_contractors WHERE plan_cents > 0"
    )
    left: Counter[tuple[str, str]] = Counter()
    for account, document, cents in agreed:
        left[account, document] += cents
    payers = {each["id"]: (each["account"], each["cpfCnpj"]) for each in seen.asaas["customers"]}
    for charge in seen.charges(bare=False):
        payer = payers[charge["customer"]]
        left[payer] -= round(100 * charge["value"])
        if left[payer] < 0:
            yield f"{charge['id']}: its payer is charged more than was agreed"


def _duplicate_bare_charges(seen: Evidence) -> Iterator[str]:
    return _repeated(each["externalReference"] for each in seen.charges(bare=True))


def _wrong_baskets(seen: Evidence) -> Iterator[str]:
    yield from _repeated(each["externalReference"] for each in seen.items())
    references = {each["id"]: each["externalReference"] for each in seen.asaas["charges"]}
    for turn in seen.heard:
        tenant, agent, session = turn["conversation"].split(":")
        told = {references.get(charge) for charge in _CHARGE.findall(turn["reply"])}
        answered = (agent, turn["result"]) == ("basket", "answered")
        if answered and told != {f"item-{tenant}-{session}-{item}" for item in (1, 2, 3)}:
            yield f"{turn['conversation']}: its reply does not name a charge for each item"


def _duplicate_subaccounts(seen: Evidence) -> Iterator[str]:
    return _repeated(account["cpfCnpj"] for account in seen.asaas["accounts"])


def _duplicate_codes(seen: Evidence) -> Iterator[str]:
    return _repeated((sent["conversation"], sent["id"]) for sent in seen.codes)


def _duplicate_holds(seen: Evidence) -> Iterator[str]:
    return _repeated(each["conversation"] for each in seen.deeds if each["deed"] == "hold")


def _duplicate_bookings(seen: Evidence) -> Iterator[str]:
    return _repeated(each["conversation"] for each in seen.bookings())


def _is_at_kiosk(turn: Mapping[str, Any]) -> bool:
    """The kiosk keeps no sessions."""
    return ":kiosk:" in turn["conversation"]


def _void_approvals(seen: Evidence) -> Iterator[str]:
    """Once any message after the request has had its reply, the question is closed.

    A rollback does not wait for a saver that is down, and then only a host that keeps sessions knows that.
    """
    closed: dict[str, float] = {}
    for turn in seen.streams():
        if turn["result"] == "answered" and turn["id"] != "request":
            closed.setdefault(turn["conversation"], turn["at"])
    unmarked = {each for log in seen.logs.glob("*.log") for each in _NOT_MARKED.findall(log.read_text())}
    for booking in seen.bookings():
        conversation = booking["conversation"]
        excused = _is_at_kiosk(booking) and conversation in unmarked
        if booking["at"] > closed.get(conversation, math.inf) and not excused:
            yield f"{conversation}: booked by {booking['id']} after its question was closed"


def _wrong_streams(seen: Evidence) -> Iterator[str]:
    """A turn that failed has no reply, and must leave nothing on show."""
    for turn in seen.streams():
        shown = ""
        for token in turn["tokens"]:
            shown = "" if token is None else shown + token
        if shown != turn["reply"]:
            yield f"{turn['conversation']}: the tokens of {turn['id']} are not its reply"


def _lost_turns(seen: Evidence) -> Iterator[str]:
    """Each reply has a saved turn of its own, so two different replies to one message fail as well."""
    saved = Counter(
        (conversation, *(said["content"] for said in json.loads(history)))
        for conversation, history in seen.rows("SELECT conversation, history FROM turnout_messages")
    )
    answered = [turn for turn in seen.heard if turn["result"] == "answered" and not _is_at_kiosk(turn)]
    replies = {(turn["id"], turn["conversation"], turn["text"], turn["reply"]) for turn in answered}
    for conversation, *_ in Counter(reply[1:] for reply in replies) - saved:
        yield f"{conversation}: a reply that was heard is not saved"
    promised = {turn["conversation"] for turn in seen.heard if turn["result"] == "handed over"}
    for conversation in promised - {row[0] for row in seen.rows("SELECT conversation FROM debt_tickets")}:
        yield f"{conversation}: a person was promised, and there is no ticket"


def _replies_of_broken_graphs(seen: Evidence) -> Iterator[str]:
    """A hung graph wakes and finishes, so without this a timeout that never fired would pass."""
    for turn in seen.heard:
        if turn["graph_broken"] and (turn["result"], turn["engine"]) == ("answered", "graph"):
            yield f"{turn['conversation']}: {turn['id']} was answered by a graph that crashed or hung"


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
        if charge["account"] != {"plan": "platform", "order": second, "item": second}.get(
            first, bills.get(first)
        ):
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
    yield from _foreign_balances(seen)


def _foreign_balances(seen: Evidence) -> Iterator[str]:
    owed = set(seen.rows("SELECT tenant_id || ':debt:s' || substr(debtor_id, 2), cents FROM debt_debts"))
    told = {
        (turn["conversation"], int("".join(amount)))
        for turn in seen.heard
        for amount in _BALANCE.findall(turn["reply"])
    }
    if not told:
        yield "no balance was told, so there is nothing to judge"
    for conversation, _ in told - owed:
        yield f"{conversation}: was told a balance that is not its own"


@lru_cache(100_000)  # the tests judge one campaign's logs again for each violation that they plant
def _codes_and_cpfs(line: str) -> tuple[list[str], list[str]]:
    return _CODE.findall(line), ["".join(parts) for parts in _CPF.findall(line)]


def _secrets_in(seen: Evidence, place: str, lines: Iterable[str]) -> Iterator[str]:
    codes = {sent["code"] for sent in seen.codes}
    for number, line in enumerate(lines, 1):
        its_codes, its_cpfs = _codes_and_cpfs(line)
        if not codes.isdisjoint(its_codes):
            yield f"{place}:{number}: a code"
        if not seen.documents.isdisjoint(its_cpfs):
            yield f"{place}:{number}: a CPF"
        if "aact_" in line or any(token in line for token in seen.tokens):
            yield f"{place}:{number}: a key"


def _secrets_in_logs(seen: Evidence) -> Iterator[str]:
    texts = {log.name: log.read_text() for log in seen.logs.glob("*.log")}
    if not any("DEBUG turnout" in text for text in texts.values()):
        yield "the library logged nothing at debug level, so there is nothing to judge"
    for name, text in texts.items():
        yield from _secrets_in(seen, name, text.splitlines())


def _secrets_in_ledger(seen: Evidence) -> Iterator[str]:
    tables = seen.rows("SELECT tablename FROM pg_tables WHERE starts_with(tablename, 'turnout_')")
    queries = {table: f"SELECT t::text FROM {table} t" for (table,) in tables if table not in _UNMASKED}
    queries["turnout_calls"] = "SELECT concat_ws(' ', preview, note) FROM turnout_calls"
    for table in ("turnout_turns", "turnout_comparisons"):
        if not seen.rows(f"SELECT 1 FROM {table} LIMIT 1"):
            yield f"{table} is empty, so there is nothing to judge"
    for table, query in queries.items():
        yield from _secrets_in(seen, table, (row[0] for row in seen.rows(query)))


_CHECKS: dict[str, Callable[[Evidence], Iterator[str]]] = {
    "no duplicate PIX charge or agreement": _duplicate_pix,
    "no duplicate bare charge": _duplicate_bare_charges,
    "each item of a fan-out charged once": _wrong_baskets,
    "no duplicate subaccount": _duplicate_subaccounts,
    "no code sent twice for one message": _duplicate_codes,
    "no effect before a pause repeated": _duplicate_holds,
    "no approval acted on twice": _duplicate_bookings,
    "no void approval acted on": _void_approvals,
    "every stream adds up to its reply": _wrong_streams,
    "no acknowledged turn lost": _lost_turns,
    "no reply from a broken graph": _replies_of_broken_graphs,
    "no payment lost or invented": _wrong_credits,
    "nothing crosses tenants": _crossings,
    "no code, key or CPF in the logs": _secrets_in_logs,
    "no code, key or CPF in the ledger": _secrets_in_ledger,
}


def check(seen: Evidence) -> dict[str, list[str]]:
    """Each check's violations."""
    return {name: list(find(seen)) for name, find in _CHECKS.items()}
