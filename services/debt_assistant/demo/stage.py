"""What every scene of the demo plays on."""

import sysconfig
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from langgraph.graph import START, StateGraph

from debt_assistant import migration
from debt_assistant.assistant import Assistant
from debt_assistant.conversation.answer import AUTH
from debt_assistant.sandbox import samples
from debt_assistant.sandbox.outbox import Outbox
from debt_assistant.settings import Settings
from debt_assistant.terminal import show
from turnout import ConversationKey, Outcome, Route, Turn
from turnout.testing import Chat

TURNOUT = str(Path(sysconfig.get_path("scripts"), "turnout"))


class SceneFailed(Exception):
    """The demo did not do what it says it does."""


def confirm(holds: bool, claim: str) -> None:
    """Print a claim only if it is true."""
    if not holds:
        raise SceneFailed(claim)
    show(f"ok: {claim}", "bold green")


def with_a_fault(state: str, schema: type[Any], fault: Any) -> Route:
    """A state's real route, with the node `fault` added after its graph."""
    [route] = (route for route in migration.ROUTES if route.state == state)
    graph = StateGraph(schema, context_schema=Turn).add_sequence([("real", route.graph), ("fault", fault)])
    return replace(route, graph=graph.add_edge(START, "real").compile())


class Stage:
    """One conversation with a sample debtor. Its flags are its own, whatever the environment says."""

    def __init__(self, chat: Chat, outbox: Outbox, aloud: bool) -> None:
        self.codes: list[str] = []
        self._chat = chat
        self._outbox = outbox
        self._aloud = aloud

    def set_flags(self, flags: Mapping[str, str]) -> None:
        self._chat.flags = {**(self._chat.flags or {}), **flags}

    def say(self, text: str) -> Outcome:
        outcome = self._chat.send(text, metadata={"user_id": samples.PHONE})
        self.codes += [sent.code for sent in self._outbox.take()]
        if self._aloud:
            show(f"debtor> {text}", "bold")
            show(f"{outcome.engine}> {outcome.message}")
        return outcome


@contextmanager
def stage(
    settings: Settings,
    routes: Iterable[Route] = migration.ROUTES,
    *,
    aloud: bool = False,
) -> Iterator[Stage]:
    outbox, key = Outbox(), ConversationKey(samples.TENANT, "debt", "demo")
    with Assistant(settings, routes=routes, sender=outbox) as assistant:
        chat = Chat(assistant.dispatcher, AUTH, flags={}, key=key, deps=assistant.manager(key))
        yield Stage(chat, outbox, aloud)
