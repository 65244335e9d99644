"""`manager.signup`: what a contractor's sign-up reads and changes outside the conversation."""

import hashlib
import json
import logging
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Any

from debt_assistant.payment import accounts
from debt_assistant.payment.asaas import AsaasRefused
from debt_assistant.records import contractors
from debt_assistant.services import Services
from turnout import ConversationKey, effect, query

ANY_FIELD = "details"
# Asaas's error codes that a customer can put right, and the field that each is about.
_CORRECTABLE = {
    "invalid_name": "name",
    "invalid_email": "email",
    "invalid_cpfCnpj": "document",
    "invalid_mobilePhone": "phone",
    "invalid_incomeValue": "income_cents",
    "invalid_postalCode": "postal_code",
    "invalid_address": "address",
    "invalid_addressNumber": "address_number",
    "invalid_province": "neighbourhood",
    "invalid_birthDate": "birth_date",
    "invalid_companyType": "company_type",
    "invalid_object": ANY_FIELD,
}
_NOTHING_OPENED = {*_CORRECTABLE.values(), "document_taken", "document_changed"}
_log = logging.getLogger(__name__)


def _operation(
    contractor_id: str,
    details: dict[str, Any],
    plan: dict[str, Any],
    terms_version: str,
    max_discount: int | None = None,
    **_: object,
) -> str:
    # The details are part of the key. Otherwise, once a try was in doubt, no correction could ever run.
    # What keeps corrected details from opening a second subaccount is the claim on the document.
    limit = [] if max_discount is None else [max_discount]
    text = json.dumps([contractor_id, details, plan, terms_version, *limit], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()


@dataclass(frozen=True)
class Signup:
    _key: ConversationKey
    _services: Services
    _clock: Callable[[], datetime]

    @query(name="contractor_id", ignore=["self"])
    def contractor_id(self) -> str:
        """The id that this conversation has claimed a document under, or a new random one."""
        known = contractors.contractor_of(self._services.records.engine, str(self._key))
        return known or f"c-{secrets.token_hex(12)}"

    @effect(
        name="open_subaccount",
        ignore=["self", "accepted_by"],
        key=_operation,
        idempotent=True,
        not_performed=lambda result: result in _NOTHING_OPENED,
    )
    def open_subaccount(
        self,
        contractor_id: str,
        details: dict[str, Any],
        plan: dict[str, Any],
        terms_version: str,
        accepted_by: str | None,
        max_discount: int | None = None,
    ) -> str | None:
        """Record the acceptance and open the subaccount. None if done; else the field or problem in the way.

        `AsaasUnavailable` leaves the call in doubt and the document claimed. It is safe to call again.
        """
        services, conversation = self._services, str(self._key)
        contract = contractors.Contract(
            **{field: details[field] for field in ("name", "document", "phone", "email")},
            plan=plan["id"],
            plan_cents=plan["cents"],
            conversation=conversation,
            accepted_by=accepted_by or conversation,
            accepted_at=self._clock().astimezone(UTC),
            terms_version=terms_version,
        )
        if conflict := contractors.claim(services.records.engine, contractor_id, contract):
            return conflict
        if max_discount is not None:
            services.records.of(contractor_id).set_max_discount(max_discount)
        try:
            result = accounts.open_subaccount(services, contractor_id, _registration(details))
        except AsaasRefused as refusal:
            _log.warning("Asaas refused the subaccount of %s with %s.", contractor_id, refusal.code)
            if refusal.code not in _CORRECTABLE or "asaas" in services.vault.names(contractor_id):
                return "subaccount_refused"
            contractors.release(services.records.engine, contractor_id)
            return _CORRECTABLE[refusal.code]
        return {"opened": None, "key_lost": "key_lost", "exists": "account_exists"}[result]


def _registration(details: dict[str, Any]) -> accounts.Registration:
    born = details.get("birth_date")
    values: dict[str, Any] = {"company_type": None, **details}
    values["birth_date"] = date.fromisoformat(born) if born else None
    return accounts.Registration(**values)
