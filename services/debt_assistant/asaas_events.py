"""`assistant.asaas_events`: what Asaas reports, stored at once and acted on afterwards."""

import hashlib
import logging
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial

from debt_assistant.conversation.answer import CHECKOUT, DONE, Answer, Context
from debt_assistant.conversation.checkout import rules as checkout
from debt_assistant.conversation.contractor.replies import APPROVAL
from debt_assistant.conversation.state_manager import StateManager
from debt_assistant.payment import accounts, webhook
from debt_assistant.payment.asaas import APPROVAL_EVENTS, AsaasRefused, AsaasUnavailable
from debt_assistant.payment.billing import withdraw_unwanted
from debt_assistant.payment.webhook import Notice
from debt_assistant.records import contractors
from debt_assistant.records.charges import Charges, Issue
from debt_assistant.records.events import Event, Inbox
from debt_assistant.records.values import Ticket
from debt_assistant.services import Services
from turnout import ConversationKey, Conversations

Send = Callable[[Notice], object]
_Awaits = Callable[[str, Context], bool]

_EACH_ROUND = 50
_ATTEMPTS = 345  # about the 14 days for which Asaas itself keeps an event
_BETWEEN_CATCH_UPS = timedelta(minutes=10)
_BETWEEN_CHECKS = timedelta(hours=12)  # the span of an account's quota of 25,000 requests
_log = logging.getLogger(__name__)


class AsaasEvents:
    def __init__(
        self,
        services: Services,
        conversations: Conversations,
        manager: Callable[[ConversationKey], StateManager],
        clock: Callable[[], datetime],
    ) -> None:
        self._services, self._conversations = services, conversations
        self._manager, self._clock = manager, clock
        self._inbox = Inbox(services.records.engine)
        self._caught_up_at: datetime | None = None

    def store(self, tenant_id: str | None, token: str | None, body: bytes) -> None:
        """Check and keep one delivery, with no call to Asaas. Once this returns, answer 200.

        Raises `BadWebhookToken` or `MalformedWebhook`. After any other error answer 5xx.
        """
        if event := webhook.read_event(self._services, tenant_id, token, body):
            self._inbox.add(hashlib.sha256(body).hexdigest(), event, self._clock())

    def work(self, send: Send) -> None:
        """Act on the stored events that are due, whichever worker stored them. One that fails waits."""
        for _ in range(_EACH_ROUND):
            claimed = self._inbox.claim(self._clock())
            if claimed is None:
                return
            try:
                for notice in self.act_on(claimed.event):
                    send(notice)
            except Exception as error:  # noqa: BLE001 - it must not hold back the events behind it
                if claimed.attempt < _ATTEMPTS:
                    _log.warning("%s will be tried again: %s", claimed.event, _cause(error))
                    self._inbox.postpone(claimed, self._clock())
                    continue
                _log.error("%s was given up on: %s", claimed.event, _cause(error))
            self._inbox.remove(claimed)

    def catch_up(self, send: Send) -> None:
        """Do what no event asks for. A call within ten minutes of this worker's last does nothing."""
        now = self._clock()
        if self._caught_up_at and now < self._caught_up_at + _BETWEEN_CATCH_UPS:
            return
        self._caught_up_at = now
        self._inbox.add_checks(now + _BETWEEN_CHECKS)
        withdraw_unwanted(self._services)
        for tenant_id in contractors.unapproved(self._services.records.engine):
            try:
                for notice in self._follow_approval(tenant_id):
                    send(notice)
            except Exception as error:  # noqa: BLE001 - one account must not hold back the others
                _log.warning("The approval of %s was not followed: %s", tenant_id, _cause(error))

    def act_on(self, event: Event) -> list[Notice]:
        """A repeat credits nothing twice, and gives no second notice."""
        if event.name in APPROVAL_EVENTS:
            return self._follow_approval(event.tenant_id)
        match webhook.settle(self._services, event, self._clock()):
            # Not of one that is paid past a refunded instalment: its receipt would be another's.
            case webhook.Paid(issue) if not self._charges(event).is_owed(issue.instalment):
                receipt = partial(checkout.notice, self._manager(issue.conversation))
                return self._tell(
                    issue.conversation, receipt, partial(checkout.awaits, instalment=issue.instalment)
                )
            case webhook.Refunded(issue) if self._charges(event).left_owing(issue):
                notice = checkout.refund_notice()
                notice = replace(notice, changes={**notice.changes, "refund_heard": issue.reference})
                return self._tell(issue.conversation, lambda _: notice, partial(_must_hear_of_refund, issue))
        return []

    def _charges(self, event: Event) -> Charges:
        return Charges(self._services.records.engine, event.tenant_id)

    def _follow_approval(self, tenant_id: str) -> list[Notice]:
        records = self._services.records
        contractor = records.of(tenant_id).contractor()
        if not (contractor and contractor.conversation and "asaas" in self._services.vault.names(tenant_id)):
            return []
        key = ConversationKey.parse(contractor.conversation)
        approval = accounts.follow_approval(self._services, tenant_id, contractor.email)
        if approval == "rejected":
            ticket = Ticket(None, contractor.conversation, "subaccount_rejected")
            records.of(key.tenant_id).add_ticket(f"rejected-{tenant_id}", ticket, self._clock())
        # A contractor who was never told to wait for an approval need not hear of one.
        is_news = approval != (contractor.approval or "approved")

        def has_not_heard(_: str, context: Context) -> bool:
            return context.get("approval") != approval and context.get("handoff_reason") != "opt_out"

        # Told before it is recorded, so that a conversation which cannot be reached now is tried again.
        told = is_news and self._conversations.amend(
            key,
            context=lambda context: {**context, "approval": approval},
            said=APPROVAL[approval],
            only_if=has_not_heard,
        )
        contractors.change_approval(records.engine, tenant_id, approval)
        return [Notice(key, APPROVAL[approval])] if told else []

    def _tell(self, key: ConversationKey, word: Callable[[Context], Answer], awaits: _Awaits) -> list[Notice]:
        saved = self._conversations.get(key, history_turns=0)
        if saved is None or not awaits(saved.state, saved.context):
            return []
        answer = word(saved.context)
        # Of duplicates and a look-up that race, only the first finds the conversation still waiting.
        first = self._conversations.amend(
            key,
            state=answer.next_state,
            context=lambda context: {**context, **answer.changes},
            said=answer.message,
            only_if=awaits,
        )
        return [Notice(key, answer.message)] if first else []


def _must_hear_of_refund(issue: Issue, state: str, context: Context) -> bool:
    """Whoever awaits this charge, or was told that it is paid, unless a person has the conversation."""
    is_payer = context.get("verified") is True and context.get("debtor_id") == issue.instalment.payer_id
    free = state in (CHECKOUT, DONE) and not context.get("handoff_reason")
    concerned = checkout.was_sent(state, context, issue.reference) or (is_payer and free)
    return concerned and context.get("refund_heard") != issue.reference


def _cause(error: Exception) -> str:
    """Any other error's text can quote a customer."""
    return str(error) if isinstance(error, AsaasRefused | AsaasUnavailable) else type(error).__name__
