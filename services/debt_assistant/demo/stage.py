"""What every scene of the demo plays on."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from debt_assistant import migration
from debt_assistant.assistant import Assistant
from debt_assistant.conversation.answer import AUTH
from debt_assistant.sandbox import samples
from debt_assistant.sandbox.outbox import Outbox
from debt_assistant.settings import Settings
from debt_assistant.terminal import show, show_reply
from turnout import ConversationKey, Dispatcher, Outcome
from turnout.testing import Chat


class SceneFailed(Exception):
    """The demo did not do what it says it does."""


def confirm(holds: bool, claim: str) -> None:
    """Print a claim only if it is true."""
    if not holds:
        raise SceneFailed(claim)
    show(f"ok: {claim}", "bold green")


class Stage:
    """One conversation with a sample debtor. Its flags are its own, whatever the environment says."""

    def __init__(self, chat: Chat, outbox: Outbox) -> None:
        self.codes: list[str] = []
        self._chat = chat
        self._outbox = outbox

    def set_flags(self, flags: Mapping[str, str]) -> None:
        self._chat.flags = {**(self._chat.flags or {}), **flags}
        show("  ".join(f"MIGRATE_{state}_TO_LANGGRAPH={value}" for state, value in flags.items()), "magenta")

    def say(self, text: str) -> Outcome:
        show(f"debtor>    {text}", "bold")
        outcome = self._chat.send(text, metadata={"user_id": samples.PHONE})
        self.codes += show_reply(outcome, self._outbox)
        return outcome


@contextmanager
def stage(settings: Settings, dispatcher: Dispatcher = migration.dispatcher) -> Iterator[Stage]:
    outbox, key = Outbox(), ConversationKey(samples.TENANT, "debt", "demo")
    with Assistant(settings, sender=outbox) as assistant:
        yield Stage(Chat(dispatcher, AUTH, flags={}, key=key, deps=assistant.manager(key)), outbox)
