"""Sends what the assistant says between turns: people's answers to tickets, and news from Asaas."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial

from agent_gateway.channels.courier import Courier
from agent_gateway.gateway import Gateway
from debt_assistant.assistant import Assistant
from debt_assistant.payment.webhook import Notice
from debt_assistant.records.tickets import Letter
from service_commons.polling import Poller

_POLL_SECONDS = 2.0
_EVENT_POLL_SECONDS = 0.5


def hosted_assistant(gateway: Gateway) -> Assistant | None:
    candidates = (getattr(hosted.agent, "assistant", None) for hosted in gateway.agents.values())
    return next((found for found in candidates if isinstance(found, Assistant)), None)


@contextmanager
def relaying(gateway: Gateway, courier: Courier) -> Iterator[None]:
    """Every worker relays. The outbox takes each answer once, and one worker at a time has an event."""
    assistant = hosted_assistant(gateway)
    if assistant is None:
        yield
        return

    def answer(letter: Letter) -> None:
        courier.notify(letter.key, letter.message, letter.id)

    def tell(notice: Notice) -> None:
        courier.notify(notice.key, notice.message)

    jobs = [
        ("The relay of answers", partial(assistant.tickets.deliver_answers, answer), _POLL_SECONDS),
        ("The work on Asaas's events", partial(assistant.asaas_events.work, tell), _EVENT_POLL_SECONDS),
        ("Catching up with Asaas", partial(assistant.asaas_events.catch_up, tell), _POLL_SECONDS),
    ]
    with ExitStack() as pollers:
        for job in jobs:
            pollers.enter_context(closing(Poller(*job)))
        yield
