"""Builds the agent that an entry's `app` names, and adapts a plain dispatcher."""

import pkgutil
import sys
from collections.abc import Callable
from pathlib import Path

from agent_gateway.agent import Agent, Message, Setup
from agent_gateway.configuration import AgentConfig
from turnout import ConfigError, ConversationKey, Conversations, Dispatcher, Outcome
from turnout.hosting import describe_crash

_TEMPLATE = "agent_gateway.template.agent:build"


def build_agent(config: AgentConfig, setup: Setup, root: Path) -> Agent:
    """The agent, or a `ConfigError` that names its entry. Its module may be installed, or in `root`."""
    reference = config.entry.app or _TEMPLATE
    where = f'{config.place}: app "{reference}"' if config.entry.app else config.place
    try:
        sys.path.append(str(root))
        try:
            found = pkgutil.resolve_name(reference)
        finally:
            if (root / "__init__.py").exists():  # a package's modules must not pass for top-level ones
                sys.path.pop()
        if callable(found):
            found = found(setup)
        if isinstance(found, Dispatcher | Conversations):
            return _Plain(found, setup)
        if not isinstance(getattr(found, "conversations", None), Conversations):
            raise ConfigError(
                f"it gives a {type(found).__name__}. Name a Dispatcher, or a function that builds an agent."
            )
    except ConfigError as error:
        raise ConfigError(f"{where}: {error}") from None
    except Exception as error:
        raise ConfigError(f"{where}: failed to start.\n{describe_crash(error)}") from error
    agent: Agent = found
    return agent


class _Plain:
    """Its turns get `user_id`, the caller's `data` and the `system_prefix` in `Turn.metadata`."""

    def __init__(self, app: Dispatcher | Conversations, setup: Setup) -> None:
        self.conversations = app if isinstance(app, Conversations) else Conversations(app)
        self.reads = frozenset(setup.metadata.get("reads", ()))
        self._system_prefix = setup.system_prefix
        self._state = str(setup.metadata.get("initial_state") or self.conversations.initial_state or "")
        if not self._state:
            raise ConfigError("metadata.initial_state is required: the state that a conversation starts in.")
        states = self.conversations.dispatcher.states
        if states is not None and self._state not in states:
            raise ConfigError(f"metadata.initial_state must be one of {', '.join(sorted(states))}.")
        for observer in setup.observers:
            self.conversations.dispatcher.observe(observer)

    def initial_state(self, key: ConversationKey) -> str:
        return self._state

    def route(self, message: Message, state: str) -> str:
        return state

    def send(self, message: Message, review: Callable[[Outcome], Outcome]) -> Outcome:
        outcome = self.conversations.send(
            message.key,
            message.text,
            message.message_id,
            initial_state=self._state,
            attachments=message.attachments,
            metadata={"user_id": message.user_id, "data": message.data, "system_prefix": self._system_prefix},
        )
        return review(outcome)

    def close(self) -> None:
        self.conversations.dispatcher.close()
