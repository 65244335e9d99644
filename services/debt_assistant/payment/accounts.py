"""Opens a contractor's Asaas subaccount, whose key is shown only once, and follows its approval."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from typing import Literal

from debt_assistant.payment.asaas import AsaasRefused, AsaasUnavailable, local_phone, reais
from debt_assistant.payment.connection import Json
from debt_assistant.records.values import Approval
from debt_assistant.services import Services

# In the vault from just before the request until its outcome is known, so that it outlives a crash.
_ATTEMPT = "asaas-opening"


@dataclass(frozen=True, repr=False)
class Registration:
    """A person has a `birth_date`; a company has a `company_type`: MEI, LIMITED, INDIVIDUAL, ASSOCIATION."""

    name: str
    email: str
    document: str
    phone: str
    income_cents: int
    postal_code: str
    address: str
    address_number: str
    neighbourhood: str
    birth_date: date | None = None
    company_type: str | None = None


def open_subaccount(
    services: Services, tenant_id: str, registration: Registration
) -> Literal["opened", "key_lost", "exists"]:
    """Open the account once, however often this runs, and set up its webhook. It cannot take PIX yet.

    "opened": its key is in the vault. "key_lost": this tenant's request opened it, but the reply never came.
    "exists": the document has an account that this tenant did not open, or the tenant has one under another
    document. The last two need a person. `AsaasRefused` means that no account was opened.
    """
    stored = services.vault.get(tenant_id, "asaas")
    if stored is None:
        account = _open(services, tenant_id, registration)
        if isinstance(account, str):
            return account
        secret = {
            "api_key": account["apiKey"],
            "account_id": account.get("id", ""),
            "document": registration.document,
            "host": services.asaas_host,
        }
        services.vault.put(tenant_id, "asaas", secret)
    elif stored.get("document", registration.document) != registration.document:
        return "exists"
    services.vault.remove(tenant_id, _ATTEMPT)
    with suppress(AsaasRefused):  # which is logged. The account is open, and its approval tries again
        services.register_webhook(tenant_id, registration.email)
    return "opened"


def _open(
    services: Services, tenant_id: str, registration: Registration
) -> Json | Literal["key_lost", "exists"]:
    connection = services.asaas().connection

    def find(document: str = registration.document) -> Json | None:
        return next(iter(connection.search("/accounts", cpfCnpj=document)), None)

    earlier = services.vault.get(tenant_id, _ATTEMPT)
    if earlier:
        try:
            # By the earlier document: correcting it must not give this tenant a second account.
            found = connection.watch(lambda: find(earlier["document"]))
        except AsaasRefused as refusal:
            raise AsaasUnavailable(f"An earlier opening is unsettled. {refusal}") from None
        if found and str(found.get("email")).lower() == earlier["email"].lower():
            return "key_lost"
    if find():
        return "exists"
    services.vault.put(tenant_id, _ATTEMPT, {"document": registration.document, "email": registration.email})
    try:
        account = connection.create("/accounts", _body(registration), find)
    except AsaasRefused:
        if not earlier:
            services.vault.remove(tenant_id, _ATTEMPT)
        raise
    return account if account.get("apiKey") else "key_lost"


def follow_approval(services: Services, tenant_id: str, email: str) -> Approval:
    """Where Asaas's review stands. Once it is "approved", the account has its PIX key and its webhook."""
    asaas = services.asaas(tenant_id)
    approval = asaas.approval()
    if approval == "approved":
        asaas.ensure_pix_key()
        services.register_webhook(tenant_id, email)
    return approval


def _body(registration: Registration) -> Json:
    body = {
        "name": registration.name,
        "email": registration.email,
        "cpfCnpj": registration.document,
        "mobilePhone": local_phone(registration.phone),
        "incomeValue": reais(registration.income_cents),
        "postalCode": registration.postal_code,
        "address": registration.address,
        "addressNumber": registration.address_number,
        "province": registration.neighbourhood,
        "birthDate": registration.birth_date and registration.birth_date.isoformat(),
        "companyType": registration.company_type,
    }
    return {name: value for name, value in body.items() if value is not None}
