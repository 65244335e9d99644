"""Sends the answers that people give with `debt-assistant tickets answer`."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from agent_gateway.channels.courier import Courier
from agent_gateway.gateway import Gateway
from debt_assistant.assistant import Assistant
from debt_assistant.records.tickets import Letter
from service_commons.polling import Poller

_POLL_SECONDS = 2.0


def hosted_assistant(gateway: Gateway) -> Assistant | None:
    candidates = (getattr(hosted.agent, "assistant", None) for hosted in gateway.agents.values())
    return next((found for found in candidates if isinstance(found, Assistant)), None)


@contextmanager
def relaying_answers(gateway: Gateway, courier: Courier) -> Iterator[None]:
    """Every worker relays, and the outbox takes each answer once."""
    assistant = hosted_assistant(gateway)
    if assistant is None:
        yield
        return

    def send(letter: Letter) -> None:
        courier.notify(letter.key, letter.message, letter.id)

    with closing(
        Poller("The relay of answers", lambda: assistant.tickets.deliver_answers(send), _POLL_SECONDS)
    ):
        yield
