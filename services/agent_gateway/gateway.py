"""The hosted agents, and the way of a message through them: guardrails, agent, judges."""

import logging
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any

from agent_gateway.agent import Agent, Message, Setup
from agent_gateway.apps import build_agent
from agent_gateway.configuration import AgentConfig, Configuration
from agent_gateway.guardrails import Checked, Guardrails
from agent_gateway.judges import Judges
from agent_gateway.sessions import Sessions
from agent_gateway.settings import Settings
from service_commons.replies import APOLOGY
from turnout import ConfigError, Conversation, ConversationKey, Outcome, StoreUnavailable, TurnFailed
from turnout.checkpoints import open_checkpointer
from turnout.masking import mask
from turnout.metrics import PrometheusObserver

_TURNS_FOR_GUARDRAILS = 10
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Reply:
    """`outcome` is the agent's own, or a stand-in when a guardrail or a failure answered."""

    text: str
    metadata: dict[str, Any]
    outcome: Outcome


@dataclass(frozen=True)
class Hosted:
    """An agent, with the guardrails and judges that are its own."""

    config: AgentConfig
    agent: Agent
    guardrails: Guardrails
    judges: Judges

    def saved(self, key: ConversationKey, turns: int = 0) -> Conversation:
        """The conversation with its last turns; one that has not begun is in its initial state."""
        saved = self.agent.conversations.get(key, history_turns=turns)
        return saved or Conversation(self.agent.initial_state(key), {}, [])

    def check(self, message: Message, history: Sequence[dict[str, str]]) -> Checked:
        # Another file under the same caption is no loop, and neither is a message delivered again.
        checked = self.guardrails.check_input(message.text, [] if message.attachments else history)
        if checked.reply is not None and self.agent.conversations.answered(message.key, message.message_id):
            return self.guardrails.check_input(message.text, [])
        return checked

    def break_loop(self, key: ConversationKey, reply: str) -> None:
        """Put VLOOP's reply in the history, so that the same words reach the agent the next time."""
        try:
            # The guard keeps a conversation that was just erased from coming back.
            self.agent.conversations.amend(key, said=reply, only_if=lambda *_: True)
        except (StoreUnavailable, TurnFailed) as error:
            _log.error("A guardrail's reply was not saved: %s. Check the store.", type(error).__name__)


class Gateway:
    """One worker's agents. It keeps nothing that another worker on the same store would miss."""

    def __init__(
        self,
        configuration: Configuration,
        settings: Settings,
        send_code: Callable[[str, str, str], None] | None = None,
    ) -> None:
        self.settings = settings
        self.store_url = settings.store_url
        self.default_agent_id = configuration.default_agent_id
        self.agents: dict[str, Hosted] = {}
        with ExitStack() as opened:
            checkpointer = opened.enter_context(open_checkpointer(self.store_url))
            self.sessions = Sessions(self.store_url)
            opened.callback(self.sessions.close)
            for config in configuration.agents:
                entry = config.entry
                setup = Setup(
                    agent_id=entry.agent_id,
                    system_prefix=config.system_prefix,
                    tools=entry.tools,
                    metadata=entry.metadata,
                    store_url=self.store_url,
                    checkpointer=checkpointer,
                    observers=[PrometheusObserver(entry.agent_id)],
                    settings=settings,
                    send_code=send_code,
                )
                agent = build_agent(config, setup, configuration.root)
                opened.callback(agent.close)
                self._host(config, agent)
            self._opened = opened.pop_all()
        self.on_erase: list[Callable[[ConversationKey], object]] = [self.sessions.forget]

    def answer(self, agent_id: str, message: Message, channel: str = "api") -> Reply:
        """Answer a raw message. A failed turn is an apology; a store that is down is `StoreUnavailable`."""
        conversations = self.agents[agent_id].agent.conversations
        with conversations.hold(message.key, also_read=self.sessions.rows) as held:
            session = held.other_context if held else self.sessions.get(message.key)
            return self._answer(agent_id, message, channel, session)  # if it is busy, the agent waits

    def answer_if_free(self, message: Message, channel: str, waited: bool) -> Reply | None:
        """`answer`, or None at once while the conversation is busy. See `Conversations.hold` for `waited`."""
        agent_id = message.key.agent_id
        conversations = self.agents[agent_id].agent.conversations
        with conversations.hold(message.key, waited=waited, also_read=self.sessions.rows) as held:
            return self._answer(agent_id, message, channel, held.other_context) if held else None

    def _answer(self, agent_id: str, message: Message, channel: str, session: dict[str, Any]) -> Reply:
        hosted, key = self.agents[agent_id], message.key
        saved = hosted.saved(key, _TURNS_FOR_GUARDRAILS)
        checked = hosted.check(message, saved.history)
        rails = list(checked.results)
        if checked.reply is not None:
            if checked.triggered("VLOOP"):
                hosted.break_loop(key, checked.reply)
            return _reply(hosted, key, Outcome(checked.reply, saved.state), guardrails=rails, blocked=True)

        def review(outcome: Outcome) -> Outcome:
            reviewed = hosted.guardrails.check_output(outcome)
            rails[len(checked.results) :] = reviewed.results
            return replace(outcome, message=reviewed.text)

        message = _for_agent(hosted, message, checked, session)
        self._remember(hosted, message, channel, session)
        try:
            outcome = hosted.agent.send(message, review)
        except Exception as error:  # noqa: BLE001 - legacy's own errors pass through the dispatcher unchanged
            # Only the type: an error's text can quote the customer.
            _log.error("A turn of %s in %s failed with %s.", agent_id, saved.state, type(error).__name__)
            apology = Outcome(APOLOGY, hosted.saved(key).state, handoff=True)
            return _reply(hosted, key, apology, guardrails=rails, failed=True)
        if outcome.telemetry.get("failed"):
            return _reply(hosted, key, outcome, guardrails=rails, failed=True)
        return _reply(
            hosted,
            key,
            outcome,
            engine=outcome.engine,
            route=outcome.telemetry.get("route") or hosted.agent.route(message, saved.state),
            guardrails=rails,
            judges=[] if outcome.repeated else hosted.judges.score(message.text, outcome),
        )

    def explain(self, agent_id: str, message: Message) -> dict[str, Any]:
        """Where a message would go now, and why. It changes nothing."""
        hosted, key = self.agents[agent_id], message.key
        state = hosted.saved(key).state
        decision = hosted.agent.conversations.dispatcher.explain(key, state)
        message = _for_agent(hosted, message, hosted.check(message, []), self.sessions.get(key))
        route = hosted.agent.route(message, state)
        return {
            **_names(key),
            "route": route,
            "state": state,
            "mode": decision.mode,
            "reason": decision.reason,
        }

    def erase(self, key: ConversationKey) -> None:
        """Erase a conversation everywhere: also from the tables of whoever is in `on_erase`."""
        self.agents[key.agent_id].agent.conversations.forget(key)
        for erase in self.on_erase:
            erase(key)

    def close(self) -> None:
        self._opened.close()

    def _host(self, config: AgentConfig, agent: Agent) -> None:
        name = agent.conversations.dispatcher.name
        for other_id, other in self.agents.items():
            if other.agent.conversations.dispatcher.name == name:
                raise ConfigError(
                    f'{config.place}: app: its dispatcher is named "{name}", and so is that of {other_id}. '
                    "Give each agent a Dispatcher(name=...) of its own."
                )
        guardrails = Guardrails(config.input_codes, config.output_codes, agent.reads)
        judges = Judges(config.judges, self.settings)
        self.agents[config.entry.agent_id] = Hosted(config, agent, guardrails, judges)

    def _remember(self, hosted: Hosted, message: Message, channel: str, session: dict[str, Any]) -> None:
        """Before the turn: once that is saved, another worker may begin the next and read the session."""
        brought = {"channel": channel, "user_id": message.user_id, "context": dict(message.data)}
        changes = {name: value for name, value in brought.items() if value and value != session.get(name)}
        try:
            if changes and not hosted.agent.conversations.answered(message.key, message.message_id):
                self.sessions.keep(message.key, changes)
        except (StoreUnavailable, TurnFailed) as error:
            _log.error("Session metadata was not saved: %s. Check the store.", type(error).__name__)


def _for_agent(hosted: Hosted, message: Message, checked: Checked, session: dict[str, Any]) -> Message:
    data = mask(message.data) if "MSK" in hosted.config.input_codes else message.data
    return replace(message, text=checked.text, data=data or session.get("context", {}))


def _names(key: ConversationKey) -> dict[str, str]:
    return {"tenant_id": key.tenant_id, "agent_id": key.agent_id, "conversation_key": str(key)}


def _reply(hosted: Hosted, key: ConversationKey, outcome: Outcome, **known: Any) -> Reply:
    metadata: dict[str, Any] = {
        **_names(key),
        "state": outcome.next_state,
        "engine": None,
        "route": None,
        "guardrails": [],
        "judges": [],
        "prompt": {"id": hosted.config.prompt_id, "version": hosted.config.prompt_version},
        "tools": [{"name": call["name"], "ok": call["ok"]} for call in outcome.telemetry.get("tools", ())],
        "handoff": outcome.handoff,
        "repeated": outcome.repeated,
        "blocked": False,
        "failed": False,
        **{name: outcome.data[name] for name in ("pix_code", "report_id") if name in outcome.data},
        **known,
    }
    return Reply(outcome.message, metadata, outcome)
