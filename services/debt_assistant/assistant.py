"""The service: settings in, replies out."""

import logging
import threading
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Self
from uuid import uuid4

from debt_assistant import migration
from debt_assistant.conversation import replies
from debt_assistant.conversation.answer import AUTH, hand_off
from debt_assistant.conversation.state_manager import BRASILIA, StateManager, system_clock
from debt_assistant.delivery import CodeSender
from debt_assistant.model import Model
from debt_assistant.records.repository import Records
from debt_assistant.records.values import Ticket
from debt_assistant.sandbox.outbox import Outbox
from debt_assistant.sandbox.samples import sample_records
from debt_assistant.settings import Settings
from turnout import ConversationKey, Dispatcher, Outcome, Turn, TurnFailed

MAX_MESSAGE_CHARACTERS = 4096
_log = logging.getLogger(__name__)


@dataclass
class _Conversation:
    state: str = AUTH
    context: dict[str, Any] = field(default_factory=dict)
    answered: deque[tuple[str, Outcome]] = field(default_factory=lambda: deque(maxlen=50))
    lock: threading.Lock = field(default_factory=threading.Lock)


class Assistant:
    """The debt assistant. Business records are in the database; conversations are in this object's memory."""

    def __init__(
        self,
        settings: Settings,
        *,
        dispatcher: Dispatcher = migration.dispatcher,
        sender: CodeSender | None = None,
        clock: Callable[[], datetime] = system_clock,
    ) -> None:
        url = settings.database_url
        self.records = Records(url) if url else sample_records(clock().astimezone(BRASILIA).date())
        self.model = Model(settings)
        self.sender = sender or Outbox()
        self._uses_samples = url is None
        self._dispatcher = dispatcher
        self._clock = clock
        self._conversations: dict[ConversationKey, _Conversation] = {}

    def describe(self) -> list[str]:
        """What is real and what is not, for an operator to read at start-up."""
        records = "sample debtors in a temporary file" if self._uses_samples else self.records.engine.name
        return [f"Model: {self.model.label}", f"Codes: {self.sender.label}", f"Records: {records}"]

    def manager(self, key: ConversationKey) -> StateManager:
        """The `deps` for a turn of this conversation."""
        return StateManager(key, self.records, self.sender, self.model, self._clock)

    def send(
        self,
        key: ConversationKey,
        text: str,
        *,
        message_id: str | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> Outcome:
        """Answer one message; `metadata["user_id"]` is the sender's phone. A failed turn gets an apology.

        A conversation takes one turn at a time, and a recent `message_id` gets its first reply again.
        """
        conversation = self._conversations.setdefault(key, _Conversation())
        with conversation.lock:
            state, context = conversation.state, conversation.context
            if len(text) > MAX_MESSAGE_CHARACTERS:
                conversation.context = {**context, "offer_stated_at": None}
                return Outcome(replies.too_long(MAX_MESSAGE_CHARACTERS), state, conversation.context)
            if message_id and (first := dict(conversation.answered).get(message_id)):
                return first
            outcome = self._answer(
                Turn(
                    key,
                    state,
                    text,
                    context,
                    message_id=message_id,
                    metadata=metadata or {},
                    deps=self.manager(key),
                )
            )
            conversation.state, conversation.context = outcome.next_state, outcome.context
            if message_id:
                conversation.answered.append((message_id, outcome))
            return outcome

    def close(self) -> None:
        self.model.close()
        self.records.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _answer(self, turn: Turn) -> Outcome:
        try:
            return self._dispatcher.dispatch(turn)
        except Exception as error:  # noqa: BLE001 - legacy's own errors pass through the dispatcher unchanged
            # Only the type: a database error's text can quote a document or a phone.
            _log.error("A turn in %s failed with %s.", turn.state, type(error).__name__)
            decided = error.outcome if isinstance(error, TurnFailed) else None
            return self._apologise(turn, decided.context if decided else turn.context)

    def _apologise(self, turn: Turn, context: Mapping[str, Any]) -> Outcome:
        answer = hand_off("failure", replies.APOLOGY)
        ticket = Ticket(context.get("debtor_id"), str(turn.key), "failure")
        try:
            self.records.of(turn.key.tenant_id).add_ticket(uuid4().hex, ticket, self._clock())
        except Exception as error:  # noqa: BLE001 - the customer still gets a reply
            _log.error(
                "No ticket was opened for a failed turn: %s. Check the database.", type(error).__name__
            )
            # Nobody was told, so no person is promised, and the customer may try again.
            return Outcome(replies.APOLOGY_ALONE, turn.state, _attempts_kept(turn.context, context))
        return Outcome(**answer.outcome(context))


def _attempts_kept(before: Mapping[str, Any], decided: Mapping[str, Any]) -> dict[str, Any]:
    """The context from before the turn, except that a wrong code still counts and no offer stands."""
    attempts = max(before.get("attempts", 0), decided.get("attempts", 0))
    return {**before, "attempts": attempts, "offer_stated_at": None}
