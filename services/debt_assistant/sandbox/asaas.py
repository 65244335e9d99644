"""A stand-in for Asaas, with its quirks. It keeps everything in memory, and no money moves."""

from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from urllib.parse import urlsplit
from uuid import uuid4
from zoneinfo import ZoneInfo

import httpx

from debt_assistant.sandbox import asaas_rules as rules
from debt_assistant.sandbox.asaas_keys import PLATFORM, account_of, key_of
from debt_assistant.sandbox.asaas_rules import Json, Refusal, require
from service_commons.sandbox import Request, Response, Sandbox

_OPEN = ("PENDING", "OVERDUE")
# Each control's new status, and those that it may follow.
_MOVES = {
    "/_pay": ("RECEIVED", (*_OPEN, "CONFIRMED")),
    "/_expire": ("OVERDUE", _OPEN),
    "/_hold": ("CONFIRMED", _OPEN),
    "/_refund": ("REFUNDED", ("CONFIRMED", "RECEIVED")),
}
_FILTERS = ("cpfCnpj", "externalReference", "name", "email", "customer", "status")


class AsaasSandbox(Sandbox):
    """Each record has Asaas's fields and "account", its owner: "platform", a sample tenant or an account id.

    `list_lag` hides each new record from that many lists, like a request that is still in progress.
    """

    def __init__(self, clock: Callable[[], datetime] | None = None) -> None:
        super().__init__()
        self.clock = clock or (lambda: datetime.now(UTC))
        self.customers: list[Json] = []
        self.charges: list[Json] = []
        self.accounts: list[Json] = []
        self.pix_keys: list[Json] = []
        self.webhooks: list[Json] = []
        self.deliveries: list[Json] = []
        self.deliver_twice = False
        self.rate_limit_reset = 1
        self.list_lag = 0
        self._hidden: dict[str, int] = {}
        self._last_days: dict[str, date] = {}

    def pay(self, charge_id: str, *, twice: bool = False) -> None:
        """Pay an open charge, overdue or not, or release a held one. Returns once its webhooks answer."""
        self._move(charge_id, "/_pay", twice)

    def expire(self, charge_id: str, *, twice: bool = False) -> None:
        """Make a charge overdue. Its code can still be paid."""
        self._move(charge_id, "/_expire", twice)

    def hold(self, charge_id: str, *, twice: bool = False) -> None:
        """Pay a charge into a fraud hold, which `pay` or `refund` ends."""
        self._move(charge_id, "/_hold", twice)

    def refund(self, charge_id: str, *, twice: bool = False) -> None:
        self._move(charge_id, "/_refund", twice)

    def approve(self, account_id: str, *, twice: bool = False) -> None:
        """End a subaccount's review, so that it can have a PIX key and take PIX."""
        self._review(account_id, "APPROVED", twice)

    def reject(self, account_id: str, *, twice: bool = False) -> None:
        self._review(account_id, "REJECTED", twice)

    def refusal(self, status: int) -> Response:
        limits = {"RateLimit-Remaining": "0", "RateLimit-Reset": str(self.rate_limit_reset)}
        return Response(status, headers=limits if status == 429 else {})

    def serve(self, request: Request) -> Response | None:
        """Adds the controls, which need no key, meet no fault and do not hold the lock over a webhook."""
        match request.method, request.path:
            case "GET", "/_state":
                with self.lock:
                    names = ("customers", "charges", "accounts", "pix_keys", "deliveries")
                    return Response(body={name: [*map(dict, getattr(self, name))] for name in names})
            case "POST", control if control in (*_MOVES, "/_approve", "/_reject"):
                body, move = request.json(), getattr(self, control.removeprefix("/_"))
                move(body["id"], twice=bool(body.get("twice")))
                return Response(body={"id": body["id"]})
        return super().serve(request)

    def handle(self, request: Request) -> Response:
        today = self._now().date().isoformat()
        for charge in self.charges:
            if charge["status"] == "PENDING" and charge["dueDate"] < today:
                charge["status"] = "OVERDUE"
        try:
            return Response(body=self._route(_authenticate(request), request))
        except Refusal as refusal:
            errors = {"errors": [{"code": refusal.code, "description": "Recusado pelo sandbox."}]}
            return Response(refusal.status, b"" if refusal.status == 404 else errors)

    def _route(self, account: str, request: Request) -> Json:
        tables = {
            "/customers": (self.customers, self._new_customer),
            "/payments": (self.charges, self._new_charge),
            "/accounts": (self.accounts, self._new_account),
            "/pix/addressKeys": (self.pix_keys, self._new_pix_key),
            "/webhooks": (self.webhooks, self._new_webhook),
        }
        match request.method, request.path.split("/")[1:]:
            case "GET", _ if request.path in tables:
                return self._list(tables[request.path][0], account, request)
            case "POST", _ if request.path in tables:
                table, make = tables[request.path]
                record = make(account, request.json())
                table.append({**record, "account": account, "dateCreated": self._now().date().isoformat()})
                self._hidden[record["id"]] = self.list_lag
                once = {"apiKey": key_of(record["id"])} if table is self.accounts else {}
                return _public(table[-1]) | once
            case "GET", ["payments", charge_id]:
                return _public(_own(self.charges, account, charge_id))
            case "GET", ["payments", charge_id, "pixQrCode"]:
                return self._code(_own(self.charges, account, charge_id))
            case "GET", ["myAccount", "status"]:
                return {"general": self._approval(account)}
            case "DELETE", ["payments", charge_id]:
                charge = _own(self.charges, account, charge_id)
                require(charge["status"] in _OPEN, "invalid_action")
                charge["deleted"] = True
                return {"deleted": True, "id": charge_id}
            case "PUT", ["webhooks", webhook_id]:
                webhook = _own(self.webhooks, account, webhook_id)
                rules.check_webhook(request.json())
                webhook.update(request.json(), id=webhook_id, account=account)
                return _public(webhook)
        raise Refusal("not_found", 404)

    def _list(self, table: list[Json], account: str, request: Request) -> Json:
        query = {name: values[0] for name, values in request.query.items()}
        offset, limit = int(query.get("offset", 0)), min(int(query.get("limit", 10)), 100)
        found = []
        for record in reversed(table):
            wanted = all(record.get(name) == query[name] for name in _FILTERS if name in query)
            if wanted and record["account"] == account and not record.get("deleted"):
                self._hidden[record["id"]] = self._hidden.get(record["id"], 0) - 1
                if self._hidden[record["id"]] < 0:
                    found.append(record)
        return {
            "object": "list",
            "hasMore": offset + limit < len(found),
            "totalCount": len(found),
            "limit": limit,
            "offset": offset,
            "data": [_public(record) for record in found[offset : offset + limit]],
        }

    def _new_customer(self, account: str, body: Json) -> Json:
        rules.check_person(body)
        made = {"object": "customer", "id": f"cus_{uuid4().hex[:12]}", "deleted": False}
        return {"mobilePhone": None, "notificationDisabled": False} | body | made

    def _new_charge(self, account: str, body: Json) -> Json:
        ours = (customer["id"] for customer in self.customers if customer["account"] == account)
        require(body.get("customer") in ours, "invalid_customer")
        require(self._approval(account) == "APPROVED", "invalid_billingType")
        rules.check_charge(body, self._now().date())
        made = {"object": "payment", "id": f"pay_{uuid4().hex[:16]}", "status": "PENDING", "deleted": False}
        return {"externalReference": None, "originalValue": None, "paymentDate": None} | body | made

    def _new_account(self, account: str, body: Json) -> Json:
        require(account == PLATFORM, "insufficient_permission", 403)
        rules.check_account(body)
        return body | {
            "object": "account",
            "id": str(uuid4()),
            "walletId": str(uuid4()),
            "approval": "PENDING",
        }

    def _new_pix_key(self, account: str, body: Json) -> Json:
        require(body.get("type") == "EVP", "invalid_type")
        require(self._approval(account) == "APPROVED", "invalid_action")
        return {"id": str(uuid4()), "key": str(uuid4()), "type": "EVP", "status": "ACTIVE"}

    def _new_webhook(self, account: str, body: Json) -> Json:
        rules.check_webhook(body)
        taken = (webhook["url"] for webhook in self.webhooks if webhook["account"] == account)
        require(body["url"] not in taken, "invalid_object")
        return body | {"id": str(uuid4())}

    def _approval(self, account: str) -> str:
        """An account from before a restart counts as approved, like the platform's and the samples'."""
        return next((each["approval"] for each in self.accounts if each["id"] == account), "APPROVED")

    def _code(self, charge: Json) -> Json:
        require(_is_open(charge), "invalid_action")
        has_key = charge["account"] in (PLATFORM, *(key["account"] for key in self.pix_keys))
        last_day = date.fromisoformat(charge["dueDate"]) + timedelta(365) if has_key else self._now().date()
        last_day = self._last_days.setdefault(charge["id"], last_day)
        return {"payload": rules.br_code(charge["id"]), "expirationDate": f"{last_day} 23:59:59"}

    def _review(self, account_id: str, verdict: str, twice: bool) -> None:
        with self.lock:
            account = next((each for each in self.accounts if each["id"] == account_id), None)
            if account is None:
                raise ValueError("The sandbox has no subaccount with this id. See /_state.")
            account["approval"] = verdict
        name = f"ACCOUNT_STATUS_GENERAL_APPROVAL_{verdict}"
        self._announce(account_id, name, {"accountStatus": {"general": verdict}}, twice)

    def _move(self, charge_id: str, control: str, twice: bool) -> None:
        status, earlier = _MOVES[control]
        with self.lock:
            charge = next((charge for charge in self.charges if charge["id"] == charge_id), None)
            if charge is None or charge["deleted"] or charge["status"] not in earlier:
                raise ValueError(f"The sandbox has no open charge with this id for {control}. See /_state.")
            now = self._now()
            pays = charge["status"] in _OPEN and status != "OVERDUE"
            if pays and self._last_days.get(charge_id, date.max) < now.date():
                raise ValueError("This charge's code has expired.")
            charge.update(status=status, paymentDate=f"{now:%Y-%m-%d}" if status == "RECEIVED" else None)
            payment = _public(charge)
        self._announce(charge["account"], f"PAYMENT_{status}", {"payment": payment}, twice)

    def _announce(self, account: str, name: str, subject: Json, twice: bool) -> None:
        with self.lock:
            event = {
                "id": f"evt_{uuid4().hex}&{len(self.deliveries)}",
                "event": name,
                "dateCreated": f"{self._now():%Y-%m-%d %H:%M:%S}",
                "account": {"id": account},
                **subject,
            }
            webhooks = [dict(hook) for hook in self.webhooks if hook["account"] == account]
        # Outside the lock, because a receiver may read the charge back before it answers.
        for webhook in webhooks * (2 if twice or self.deliver_twice else 1):
            if webhook.get("enabled") and event["event"] in webhook["events"]:
                answer = _post(webhook, event)
                self.deliveries.append({"url": webhook["url"], "body": event, "status": answer})

    def _now(self) -> datetime:
        return self.clock().astimezone(ZoneInfo("America/Sao_Paulo"))


def _authenticate(request: Request) -> str:
    key = request.headers.get("access_token", "")
    require(key, "access_token_not_found", 401)
    require(key.startswith("$aact_"), "invalid_access_token_format", 401)
    require(not key.startswith("$aact_prod_"), "invalid_environment", 401)
    require(request.headers.get("User-Agent"), "user_agent_not_informed")
    if account := account_of(key):
        return account
    raise Refusal("invalid_access_token", 401)


def _own(table: list[Json], account: str, record_id: str) -> Json:
    for record in table:
        if (record["id"], record["account"]) == (record_id, account):
            return record
    raise Refusal("not_found", 404)


def _is_open(charge: Json) -> bool:
    return charge["status"] in _OPEN and not charge["deleted"]


def _public(record: Json) -> Json:
    return {name: value for name, value in record.items() if name not in ("account", "approval", "authToken")}


def _post(webhook: Json, event: Json) -> int | str:
    address = urlsplit(webhook["url"])
    if address.scheme != "http" or address.hostname not in ("127.0.0.1", "localhost", "::1"):
        return "not sent: not http on loopback"
    headers = {"asaas-access-token": webhook["authToken"]}
    with suppress(httpx.HTTPError):
        response = httpx.post(webhook["url"], json=event, headers=headers, timeout=10, trust_env=False)
        return response.status_code
    return "no reply"
