"""Asaas's events. A body is only a hint: what is credited is what Asaas says when asked."""

import hmac
from dataclasses import dataclass
from datetime import datetime

from pydantic import BaseModel, ValidationError

from debt_assistant.payment.asaas import APPROVAL_EVENTS
from debt_assistant.payment.billing import Billing, pays
from debt_assistant.records.charges import Issue
from debt_assistant.records.events import Event
from debt_assistant.services import Services
from turnout import ConversationKey

MAX_BODY_BYTES = 256 * 1024
_PAID = ("PAYMENT_RECEIVED", "PAYMENT_CONFIRMED")
_PARTLY_REFUNDED = "PAYMENT_PARTIALLY_REFUNDED"
_REVERSED = (
    "PAYMENT_REFUNDED",
    _PARTLY_REFUNDED,
    "PAYMENT_REFUND_IN_PROGRESS",
    "PAYMENT_RECEIVED_IN_CASH_UNDONE",
    "PAYMENT_CHARGEBACK_REQUESTED",
)


class BadWebhookToken(Exception):
    """The caller is not Asaas, or speaks for another account. Answer 401."""


class MalformedWebhook(Exception):
    """The body is not an Asaas event. Answer 400."""


@dataclass(frozen=True)
class Notice:
    """A message for the host to deliver. It is already in the conversation's history."""

    key: ConversationKey
    message: str


@dataclass(frozen=True)
class Paid:
    issue: Issue


@dataclass(frozen=True)
class Refunded:
    issue: Issue


class _Payment(BaseModel):
    id: str
    externalReference: str | None = None  # noqa: N815


class _Event(BaseModel):
    event: str
    payment: _Payment | None = None


def read_event(services: Services, tenant_id: str | None, token: str | None, body: bytes) -> Event | None:
    """Check one delivery, without calling Asaas. None if it is of no concern to us."""
    if not hmac.compare_digest(ascii(token), ascii(services.webhook_token_for(tenant_id))):
        raise BadWebhookToken("The asaas-access-token header is not this account's. Check its webhook.")
    event = _parse(body)
    owner = services.settings.debt_platform_tenant if tenant_id is None else tenant_id
    if event.event in APPROVAL_EVENTS:
        return Event(owner, event.event)
    if event.event not in (*_PAID, *_REVERSED):
        return None
    if event.payment is None:
        raise MalformedWebhook("The payment event has no payment. Check that the webhook uses API version 3.")
    payment_id, reference = event.payment.id, event.payment.externalReference
    if (
        reference
        and (payment_id + reference).isprintable()
        and _billing(services, owner).charges.find(reference)
    ):
        return Event(owner, event.event, payment_id, reference)
    return None


def settle(services: Services, event: Event, now: datetime) -> Paid | Refunded | None:
    """Act on a payment's event, and return its news, whoever was first to record it."""
    billing = _billing(services, event.tenant_id)
    issue = billing.charges.find(event.reference)
    charge = billing.read(issue) if issue else None
    if issue is None or charge is None or charge.id != event.payment_id:
        return None
    if charge.refunded:
        billing.report(issue, "refund", now)
        billing.withdraw(issue.instalment, issue.issue)
        return Refunded(issue)
    if event.name in _REVERSED:
        undone = issue.status == "paid" or not charge.unpaid
        # A partial refund leaves the status as it was, so only the event tells of it.
        if undone and (not charge.paid or event.name == _PARTLY_REFUNDED):
            billing.report(issue, "refund", now)
    elif pays(charge, issue):
        billing.credit(issue.instalment, issue.issue, now)
        return Paid(issue)
    elif charge.paid:
        billing.report(issue, "payment_review", now)
    return None


def _billing(services: Services, tenant_id: str) -> Billing:
    return Billing(services, None if tenant_id == services.settings.debt_platform_tenant else tenant_id)


def _parse(body: bytes) -> _Event:
    if len(body) > MAX_BODY_BYTES:
        raise MalformedWebhook(f"The body is over {MAX_BODY_BYTES} bytes, which no Asaas event is.")
    try:
        return _Event.model_validate_json(body)
    except ValidationError:
        # Without the cause, which quotes the body.
        raise MalformedWebhook("The body is not an Asaas event in JSON. Pass it on unchanged.") from None
