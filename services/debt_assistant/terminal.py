"""Shows a conversation in a terminal. Whatever a customer or a model wrote stays plain text."""

import re

from rich.console import Console

from debt_assistant.sandbox.outbox import Outbox
from turnout import Outcome

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def show(text: str = "", style: str = "") -> None:
    console = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
    console.print(_CONTROL.sub(" ", text), style=style)


def show_reply(outcome: Outcome, outbox: Outbox) -> None:
    """Show the reply, who gave it and the codes that it sent."""
    show(f"assistant> {outcome.message}")
    handoff = ", handed to a person" if outcome.handoff else ""
    colour = "green" if outcome.engine == "graph" else "yellow"
    show(f"           [{outcome.engine}: {outcome.reason}] now {outcome.next_state}{handoff}", colour)
    for message in outbox.take():
        show(f"           [sandbox outbox] code {message.code} for +{message.phone}", "cyan")
