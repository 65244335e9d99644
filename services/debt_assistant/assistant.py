"""The service: settings in, replies out."""

import hashlib
import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any, Self
from uuid import uuid4

from debt_assistant import migration
from debt_assistant.asaas_events import AsaasEvents
from debt_assistant.clock import day_of, system_clock
from debt_assistant.conversation import replies
from debt_assistant.conversation.answer import AUTH, ONBOARDING, Context, hand_off
from debt_assistant.conversation.contractor.credentials import without_credentials
from debt_assistant.conversation.state_manager import StateManager
from debt_assistant.delivery import CodeSender
from debt_assistant.ingestion.staging import Staging
from debt_assistant.model import Model
from debt_assistant.payment import webhook
from debt_assistant.records.repository import Records
from debt_assistant.records.tickets import TicketBook
from debt_assistant.records.values import Ticket
from debt_assistant.sandbox.outbox import Outbox
from debt_assistant.sandbox.samples import sample_records
from debt_assistant.services import Services
from debt_assistant.settings import Settings
from debt_assistant.tickets import announcing
from debt_assistant.tickets.desk import Desk
from service_commons.polling import Poller
from service_commons.replies import too_long
from turnout import (
    Conversation,
    ConversationKey,
    Conversations,
    Outcome,
    Route,
    StoreUnavailable,
    TurnFailed,
)

MAX_MESSAGE_CHARACTERS = 4096
_HAND_OVER = hand_off("failure", replies.APOLOGY)
# A yes to a reply that no engine gave must close nothing.
_VOID_OFFER = {"offer_stated_at": None}
_log = logging.getLogger(__name__)


class Assistant:
    """The debt assistant: one worker, which keeps nothing that another on the same databases would miss."""

    def __init__(
        self,
        settings: Settings,
        *,
        routes: Iterable[Route] = migration.ROUTES,
        observers: Iterable[Callable[[Any], object]] = (),
        checkpointer: Any = None,
        sender: CodeSender | None = None,
        clock: Callable[[], datetime] = system_clock,
        system_prefix: str = "",
    ) -> None:
        url = settings.database_url
        self.records = Records(url) if url else sample_records(day_of(clock()))
        self.services = Services(settings, self.records, clock)
        self.model = Model(settings, system_prefix)
        self.sender = sender or Outbox()
        store = settings.store_url or self.records.url
        self.dispatcher = migration.build_dispatcher(
            routes, store=store, observers=observers, checkpointer=checkpointer
        )
        self.conversations = Conversations(self.dispatcher, AUTH)
        self.asaas_events = AsaasEvents(self.services, self.conversations, self.manager, clock)
        book = TicketBook(self.records.engine)
        self.tickets = Desk(book, self.conversations, clock)
        self._announcer: Poller | None = None
        if settings.debt_ticket_webhook_url:
            announce = partial(announcing.announce, book, settings, clock)
            self._announcer = Poller("The ticket webhook", announce, announcing.POLL_SECONDS)
        self._uses_samples = url is None
        self._clock = clock

    def describe(self) -> list[str]:
        """What is real and what is not, for an operator to read at start-up."""
        records = "sample debtors in a temporary file" if self._uses_samples else self.records.engine.name
        return [
            f"Model: {self.model.label}",
            f"Codes: {self.sender.label}",
            f"Records: {records}",
            f"Asaas and ERPs: {self.services.label}",
            f"Tickets: {'posted to a webhook' if self._announcer else 'no webhook, so nobody is told'}",
        ]

    def initial_state(self, key: ConversationKey) -> str:
        """Contractors talk to the platform's own tenant, and debtors to their contractor's."""
        return ONBOARDING if key.tenant_id == self.services.settings.debt_platform_tenant else AUTH

    def manager(self, key: ConversationKey) -> StateManager:
        """The `deps` for a turn of this conversation."""
        return StateManager(key, self.services, self.sender, self.model, self._clock)

    def send(
        self,
        key: ConversationKey,
        text: str,
        *,
        message_id: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        attachments: Sequence[Mapping[str, Any]] = (),
    ) -> Outcome:
        """Answer one message; `metadata["user_id"]` is the sender's phone. A failed turn gets an apology.

        A conversation takes one turn at a time, and a repeated `message_id` gets its first reply again.
        """
        delivery = hashlib.sha256(ascii((str(key), message_id or uuid4().hex)).encode()).hexdigest()[:32]
        try:
            saved = self._saved(key)
        except StoreUnavailable:
            _log.error("The store did not answer, so a message was not handled. Check the database.")
            return Outcome(replies.APOLOGY_ALONE, self.initial_state(key), {})
        if saved.context.get("failure_ticket") == delivery:
            return Outcome(replies.APOLOGY, saved.state, saved.context, handoff=True, repeated=True)
        if len(text) > MAX_MESSAGE_CHARACTERS:
            return self._say(key, saved, too_long(MAX_MESSAGE_CHARACTERS), _VOID_OFFER)
        if key.tenant_id == self.services.settings.debt_platform_tenant:
            text = without_credentials(text)  # here, because the history keeps a message as it is sent
        try:
            return self.conversations.send(
                key,
                text,
                message_id,
                initial_state=saved.state,
                metadata=metadata or {},
                attachments=attachments,
                deps=self.manager(key),
            )
        except Exception as error:  # noqa: BLE001 - legacy's own errors pass through the dispatcher unchanged
            # Only the type: a database error's text can quote a document or a phone.
            _log.error("A turn in %s failed with %s.", saved.state, type(error).__name__)
            return self._apologise(key, delivery, saved, error)

    def asaas_webhook(self, tenant_id: str | None, token: str | None, body: bytes) -> list[webhook.Notice]:
        """Take one event from a contractor's account, or from ours for None, and return what to tell whom.

        Raises `BadWebhookToken` or `MalformedWebhook`. After any other error answer 5xx: Asaas sends the
        event again, and a repeat credits nothing twice and gives no second notice.
        It calls Asaas, so it can miss Asaas's deadline: a server should use `asaas_events`.
        """
        event = webhook.read_event(self.services, tenant_id, token, body)
        return self.asaas_events.act_on(event) if event else []

    def rejected_report(self, key: ConversationKey, report_id: str) -> bytes | None:
        """The file behind an outcome's `data["report_id"]`, if it is this conversation's contractor's."""
        contractor_id = self._saved(key).context.get("contractor_id")
        return Staging(self.records, contractor_id).report(report_id) if contractor_id else None

    def close(self) -> None:
        if self._announcer:
            self._announcer.close()
        self.dispatcher.close()
        self.model.close()
        self.services.close()
        self.records.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _saved(self, key: ConversationKey) -> Conversation:
        return self.conversations.get(key, history_turns=0) or Conversation(self.initial_state(key), {}, [])

    def _apologise(
        self, key: ConversationKey, delivery: str, before: Conversation, error: Exception
    ) -> Outcome:
        try:
            saved = self._saved(key)
        except StoreUnavailable:
            saved = before
        if self._open_ticket(delivery, key, saved.context.get("debtor_id")):
            if saved.context.get("failure_ticket") == delivery:  # it also failed in another worker
                return Outcome(replies.APOLOGY, saved.state, saved.context, handoff=True)
            changes = {**_HAND_OVER.changes, "failure_ticket": delivery}
            return replace(
                self._say(key, saved, replies.APOLOGY, changes, _HAND_OVER.next_state), handoff=True
            )
        # Nobody was told, so no person is promised, and the customer may try again.
        if isinstance(error, TurnFailed) and error.outcome and not error.outcome.repeated:
            # The saved decision may be a handoff that has no ticket. The records still hold what was done.
            afresh = {name: None for name in saved.context if name != "debtor_id"}
            return self._say(key, saved, replies.APOLOGY_ALONE, afresh, self.initial_state(key))
        return self._say(key, saved, replies.APOLOGY_ALONE, _VOID_OFFER)

    def _open_ticket(self, ticket_id: str, key: ConversationKey, debtor_id: str | None) -> bool:
        ticket = Ticket(debtor_id, str(key), "failure")
        try:
            self.records.of(key.tenant_id).add_ticket(ticket_id, ticket, self._clock())
        except Exception as error:  # noqa: BLE001 - the customer still gets a reply
            _log.error(
                "No ticket was opened for a failed turn: %s. Check the database.", type(error).__name__
            )
            return False
        return True

    def _say(
        self,
        key: ConversationKey,
        saved: Conversation,
        message: str,
        changes: Context,
        state: str | None = None,
    ) -> Outcome:
        """Save a reply that no engine gave, and send it even if that fails. A change to None removes."""

        def changed(context: Context) -> dict[str, Any]:
            removed = {name for name, value in changes.items() if value is None}
            return {name: value for name, value in {**context, **changes}.items() if name not in removed}

        try:
            known = state or (None if saved.context else saved.state)
            self.conversations.amend(key, state=known, context=changed, said=message)
        except (StoreUnavailable, TurnFailed) as error:
            _log.error("A reply was not saved: %s. Check the store.", type(error).__name__)
        return Outcome(message, state or saved.state, changed(saved.context))
