"""The agent of every entry that names no `app`."""

import logging
from collections.abc import Callable
from contextlib import nullcontext

from agent_gateway.agent import Message, Setup
from agent_gateway.models import chat_model
from agent_gateway.template import supervisor, tools
from agent_gateway.template.graph import build_graph
from agent_gateway.template.orders import Orders
from agent_gateway.template.own_tools import load_own_tools
from agent_gateway.template.prompts import GENERAL
from agent_gateway.template.refunds import Refunds
from agent_gateway.template.specialist import MAX_STEPS, MAYBE_ACTED
from service_commons.replies import APOLOGY
from turnout import ConversationKey, Conversations, Dispatcher, Outcome, Route, TurnFailed

STATE = "CHAT"

_TURN_SECONDS = 120
_MAYBE_REFUNDED = "Não sei se a solicitação de reembolso foi registrada. Pedir de novo não a duplica."
_log = logging.getLogger(__name__)


class _Conversations(Conversations):
    """Erases the refunds' reasons itself. The library would wait until the session, too, is erased."""

    def __init__(self, dispatcher: Dispatcher, refunds: Refunds) -> None:
        super().__init__(dispatcher, STATE)
        self._refunds = refunds

    def forget(self, key: ConversationKey) -> None:
        super().forget(key)
        self._refunds.forget(key)


class TemplateAgent:
    reads: frozenset[str] = frozenset()

    def __init__(self, setup: Setup) -> None:
        listed = tools.NAMES if setup.tools is None else setup.tools
        own = load_own_tools(listed)
        model = chat_model(setup.settings)
        self._refunds = Refunds(setup.store_url)
        self._orders = Orders(setup.settings.erp_base_url, tools.SECONDS)
        built_in = [tool for tool in tools.build_tools(self._orders, self._refunds) if tool.name in listed]
        graph = build_graph(setup.system_prefix, model, [*built_in, *own])
        dispatcher = Dispatcher(
            legacy=None,
            routes=[Route(STATE, graph, timeout=_TURN_SECONDS, step_limit=2 * MAX_STEPS + 2)],
            name=setup.agent_id,
            store=setup.store_url,
            checkpointer=setup.checkpointer,
            observers=setup.observers,
            thread_context=nullcontext,  # the graph leaves nothing on its thread, which can serve again
        )
        self.conversations: Conversations = _Conversations(dispatcher, self._refunds)

    def initial_state(self, key: ConversationKey) -> str:
        return STATE

    def route(self, message: Message, state: str) -> str:
        """Where no rule fits this says "general", though a real turn would let the model choose."""
        saved = self.conversations.get(message.key, history_turns=0)
        return supervisor.by_rule(message.text, saved.context.get("specialist") if saved else None) or GENERAL

    def send(self, message: Message, review: Callable[[Outcome], Outcome]) -> Outcome:
        """A turn that fails gets an apology and a handoff, and is not saved."""
        try:
            return self.conversations.send(
                message.key, message.text, message.message_id, metadata={"data": message.data}, deps=review
            )
        except TurnFailed as failure:
            _log.error("A turn failed with %s.", type(failure.__cause__ or failure).__name__)
            acted = [call.name for call in failure.effects if call.status in ("performed", "in_doubt")]
            warnings = (_MAYBE_REFUNDED if name == "request_refund" else MAYBE_ACTED for name in acted)
            apology = " ".join([APOLOGY, *dict.fromkeys(warnings)])
            return Outcome(apology, STATE, handoff=True, telemetry={"failed": True}, effects=failure.effects)

    def close(self) -> None:
        self.conversations.dispatcher.close()
        self._orders.close()
        self._refunds.close()


def build(setup: Setup) -> TemplateAgent:
    return TemplateAgent(setup)
