"""Carries messages from a channel to the agents, and replies back."""

import logging
import time
from collections.abc import Mapping
from contextlib import suppress
from uuid import uuid4

from sqlalchemy.exc import SQLAlchemyError

from agent_gateway.agent import Message
from agent_gateway.channels.channel import Channel, InDoubt, Refused, TryLater, Unreadable
from agent_gateway.channels.drain import Drain
from agent_gateway.channels.mailbox import Letter, Mailbox
from agent_gateway.channels.splitting import split_reply
from agent_gateway.gateway import Gateway
from service_commons.delivery import CodeRefused
from turnout import ConversationKey

_ANSWER_ATTEMPTS = 5
_SEND_ATTEMPTS = 10
_PAUSES = (0.2, 1.0)
_APOLOGY = "Desculpe, não consegui processar a sua mensagem. Por favor, envie de novo em alguns minutos."
_log = logging.getLogger(__name__)


class Courier:
    """Answers each stored message once, and sends each reply at most once."""

    _gateway: Gateway

    def __init__(self, channel: Channel, mailbox: Mailbox) -> None:
        self.channel, self._mailbox = channel, mailbox
        self._inbox = Drain(mailbox, "in", self._answer)
        self._outbox = Drain(mailbox, "out", self._send)

    def start(self, gateway: Gateway) -> None:
        self._gateway = gateway
        gateway.on_erase.append(self._mailbox.erase)
        self._inbox.start()
        self._outbox.start()

    def accept(self, headers: Mapping[str, str], body: bytes) -> None:
        """Check and store one webhook. Once this returns, it may be acknowledged."""
        for receipt in self._mailbox.accept(*self.channel.receive(headers, body)):
            _log.warning("Message %s was not delivered: %s", receipt.reference or "(a code)", receipt.failure)
        self._inbox.wake()

    def notify(self, key: ConversationKey, text: str, reference: str | None = None) -> None:
        """Tell a conversation something unasked, if it came by this channel, and once for a `reference`."""
        notice = (key, reference or uuid4().hex, split_reply(text, self.channel.max_characters))
        for pause in _PAUSES:  # its caller cannot produce the notice a second time
            with suppress(SQLAlchemyError):
                self._mailbox.post(*notice)
                break
            time.sleep(pause)
        else:
            self._mailbox.post(*notice)
        self._outbox.wake()

    def send_code(self, tenant_id: str, phone: str, code: str) -> None:
        """Send now, past the outbox: the turn needs the result. `CodeRefused` if it certainly did not go."""
        try:
            for pause in _PAUSES:
                with suppress(TryLater):
                    return self.channel.send_code(tenant_id, phone, code)
                time.sleep(pause)
            return self.channel.send_code(tenant_id, phone, code)
        except (Refused, TryLater) as error:
            _log.warning("A verification code was not sent: %s", error)
            raise CodeRefused(str(error)) from None

    def close(self) -> None:
        self._inbox.close()
        self._outbox.close(flush=True)
        self.channel.close()
        self._mailbox.close()

    def _answer(self, letter: Letter) -> None:
        if letter.attempt > _ANSWER_ATTEMPTS:
            _log.error("Message %s got an apology after %d attempts.", letter.reference, _ANSWER_ATTEMPTS)
            self._mailbox.finish(letter, "failed", [_APOLOGY])
        else:
            try:
                replies = self._replies(letter)
            except Exception as error:  # noqa: BLE001 - only the type: its text can quote the customer
                _log.warning("Message %s will be tried again: %s.", letter.reference, type(error).__name__)
                self._mailbox.postpone(letter)
                return
            self._mailbox.finish(letter, "done", replies)
        self._outbox.wake()

    def _replies(self, letter: Letter) -> list[str]:
        try:
            text, attachments = self.channel.read(letter.body["content"])
        except Unreadable as reply:
            return [str(reply)]
        message_id, user_id = letter.body["message_id"], letter.body["user_id"]
        message = Message(letter.key, text, message_id, user_id, attachments=attachments)
        answer = self._gateway.answer(letter.key.agent_id, message, self.channel.name)
        pix_code = answer.outcome.data.get("pix_code")
        return split_reply(answer.text, self.channel.max_characters, pix_code)

    def _send(self, letter: Letter) -> None:
        try:
            if letter.abandoned:
                raise InDoubt("Its worker stopped while sending it.")
            self.channel.send(letter.body["address"], letter.body["text"], letter.reference)
        except InDoubt as error:
            _log.warning(
                "Message %s may not have been sent, and is not sent again: %s", letter.reference, error
            )
            self._mailbox.finish(letter, "in_doubt")
        except (Refused, TryLater) as error:
            if isinstance(error, TryLater) and letter.attempt < _SEND_ATTEMPTS:
                self._mailbox.postpone(letter)
            else:
                _log.error("Message %s was not sent: %s", letter.reference, error)
                self._mailbox.finish(letter, "failed")
        else:
            self._mailbox.finish(letter, "done")
