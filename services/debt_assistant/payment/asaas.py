"""Customers, PIX charges and account set-up on Asaas, which has no idempotency key."""

import re
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from debt_assistant.payment.connection import AsaasRefused, AsaasUnavailable, Connection, Json
from debt_assistant.records.values import Approval

__all__ = ["Asaas", "AsaasRefused", "AsaasUnavailable", "Charge", "local_phone", "reais"]

_LONGEST_DESCRIPTION = 500
_PAID = ("RECEIVED", "RECEIVED_IN_CASH")
_UNPAID = ("PENDING", "OVERDUE")
APPROVAL_EVENTS = ("ACCOUNT_STATUS_GENERAL_APPROVAL_APPROVED", "ACCOUNT_STATUS_GENERAL_APPROVAL_REJECTED")
_EVENTS = [
    "PAYMENT_RECEIVED",
    "PAYMENT_CONFIRMED",
    "PAYMENT_OVERDUE",
    "PAYMENT_REFUNDED",
    "PAYMENT_CHARGEBACK_REQUESTED",
    "PAYMENT_REFUND_IN_PROGRESS",
    "PAYMENT_PARTIALLY_REFUNDED",
    "PAYMENT_RECEIVED_IN_CASH_UNDONE",
    *APPROVAL_EVENTS,
]


@dataclass(frozen=True)
class Charge:
    """`cents` is what was asked, without any late interest. `reference` is empty if the charge has none."""

    id: str
    reference: str
    cents: int
    due: date
    status: str
    deleted: bool

    @property
    def paid(self) -> bool:
        return self.status in _PAID

    @property
    def held(self) -> bool:
        """The payer's money is under a fraud check of up to 72 hours, which may end in a refund."""
        return self.status == "CONFIRMED"

    @property
    def refunded(self) -> bool:
        return self.status == "REFUNDED"

    @property
    def unpaid(self) -> bool:
        """No money has ever come for it. A held or refunded charge is neither paid nor unpaid."""
        return self.status in _UNPAID


class Asaas:
    """One account. Each `ensure_` method looks before it creates, so it may be called again after an error.

    Two calls for the same thing must not run at once: Asaas would accept both.
    """

    def __init__(self, base_url: str, api_key: str, timeout: float = 10.0, *, pause: float = 1.0) -> None:
        self.connection = Connection(base_url, api_key, timeout, pause)

    def ensure_customer(self, name: str, document: str, phone: str | None = None) -> str:
        """The id of the customer with this bare, upper-case document. A new one gets no notices."""

        def find() -> Json | None:
            found = self.connection.search("/customers", cpfCnpj=document)
            return max(found, key=lambda item: bool(item.get("notificationDisabled")), default=None)

        body: Json = {"name": name, "cpfCnpj": document, "notificationDisabled": True}
        if phone:
            body["mobilePhone"] = local_phone(phone)
        try:
            return str((find() or self.connection.create("/customers", body, find))["id"])
        except AsaasRefused as refusal:
            if not phone or refusal.code != "invalid_mobilePhone":
                raise
        return self.ensure_customer(name, document)  # a landline must not stop a payment

    def ensure_charge(
        self, reference: str, customer_id: str, cents: int, due: date, description: str
    ) -> Charge:
        """The one PIX charge with this reference. One for another sum is refused: "reference_in_use"."""
        if not reference:
            raise ValueError("A charge needs a reference, or a lost reply could not be settled.")
        if found := self._charges(reference):
            charge, *twins = map(_charge, found)
            if charge.cents != cents:
                raise AsaasRefused("reference_in_use")
            # Left by a request that Asaas finished after all our look-ups. Only one may be payable.
            for twin in twins:
                if twin.unpaid and twin.cents == cents:
                    self.delete_charge(twin.id)
            return charge
        body = {
            "customer": customer_id,
            "billingType": "PIX",
            "value": reais(cents),
            "dueDate": due.isoformat(),
            "description": description[:_LONGEST_DESCRIPTION],
            "externalReference": reference,
        }
        return _charge(self.connection.create("/payments", body, lambda: self._first(reference)))

    def find_charge(self, reference: str) -> Charge | None:
        """A deleted charge is not found."""
        found = self._first(reference) if reference else None
        return _charge(found) if found else None

    def charge(self, charge_id: str) -> Charge:
        """An unknown charge, or another account's, is refused with "not_found"."""
        return _charge(self.connection.call("GET", _path(charge_id)))

    def pix_code(self, charge_id: str) -> str:
        """The copy-and-paste code. Pass it on untouched."""
        return self.dated_pix_code(charge_id)[0]

    def dated_pix_code(self, charge_id: str) -> tuple[str, date | None]:
        """The code, and the last day on which it can be paid, if Asaas says."""
        reply = self.connection.call("GET", f"{_path(charge_id)}/pixQrCode")
        if not reply.get("payload"):
            raise AsaasUnavailable("Asaas gave no PIX code. Check that the account has a PIX key.")
        try:
            return str(reply["payload"]), date.fromisoformat(str(reply.get("expirationDate"))[:10])
        except ValueError:
            return str(reply["payload"]), None

    def approval(self) -> Approval:
        """Until it is approved, an account can have neither a PIX key nor a PIX charge."""
        general = self.connection.call("GET", "/myAccount/status").get("general")
        return "approved" if general == "APPROVED" else "rejected" if general == "REJECTED" else "pending"

    def delete_charge(self, charge_id: str) -> None:
        """Make the code unpayable. A paid charge is refused with "invalid_action"."""
        self.connection.call("DELETE", _path(charge_id))

    def ensure_pix_key(self) -> None:
        """Without a key, an account's codes last only until midnight."""

        def find() -> Json | None:
            keys = self.connection.search("/pix/addressKeys")
            return next((key for key in keys if key.get("status") in ("ACTIVE", "AWAITING_ACTIVATION")), None)

        if not find():
            self.connection.create("/pix/addressKeys", {"type": "EVP"}, find)

    def ensure_webhook(self, url: str, token: str, email: str) -> None:
        """Send our events to `url`. A webhook that is already there gets this token, and is resumed."""

        def find() -> Json | None:
            return next((hook for hook in self.connection.search("/webhooks") if hook["url"] == url), None)

        body = {
            "name": "debt-assistant",
            "url": url,
            "email": email,
            "enabled": True,
            "interrupted": False,
            "apiVersion": 3,
            "authToken": token,
            "sendType": "NON_SEQUENTIALLY",  # or one failing event would hold back every later payment
            "events": _EVENTS,
        }
        if hook := find():
            self.connection.call("PUT", f"/webhooks/{hook['id']}", body=body)
        else:
            self.connection.create("/webhooks", body, find)

    def _charges(self, reference: str) -> list[Json]:
        """Paid ones first, then held ones, then the oldest."""
        found = self.connection.search("/payments", externalReference=reference)
        return sorted(found, key=lambda item: (item["status"] not in _PAID, item["status"] != "CONFIRMED"))

    def _first(self, reference: str) -> Json | None:
        return next(iter(self._charges(reference)), None)


def reais(cents: int) -> Decimal:
    return Decimal(cents).scaleb(-2)


def local_phone(phone: str) -> str:
    """Area code and number. 55 is an area code too, so it is the country's only in a longer number."""
    digits = re.sub(r"\D", "", phone)
    return digits.removeprefix("55") if len(digits) > 11 else digits


def _path(charge_id: str) -> str:
    # An id may come from a webhook's body, and must not be able to name another path.
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,100}", charge_id):
        raise AsaasRefused("not_found")
    return f"/payments/{charge_id}"


def _charge(item: Json) -> Charge:
    try:
        return Charge(
            id=item["id"],
            reference=item.get("externalReference") or "",
            cents=round(Decimal(item.get("originalValue") or item["value"]) * 100),
            due=date.fromisoformat(item["dueDate"]),
            status=item["status"],
            deleted=bool(item.get("deleted")),
        )
    except (ArithmeticError, KeyError, TypeError, ValueError):
        raise AsaasUnavailable("Asaas described a charge in an unknown form. Check its changelog.") from None
