"""A specialist's part in its loop of model and tools, which always ends in a reply."""

import logging
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AnyMessage, SystemMessage, ToolMessage
from langchain_core.tools import BaseTool

from agent_gateway.template.tools import NAMES
from service_commons.model import reconnecting
from service_commons.replies import APOLOGY_ALONE

MAX_STEPS = 12
MAYBE_ACTED = "Parte do que você pediu pode já ter sido feita."

_GAVE_UP = "Não consegui concluir isso dentro do meu limite de passos. Pode pedir uma parte de cada vez?"
_log = logging.getLogger(__name__)


class Final(NamedTuple):
    """The reply. `stopped` says why, if it is not the model's."""

    text: str
    stopped: Literal["step_limit", "model_failed"] | None = None


class Thinker:
    def __init__(self, prompt: SystemMessage, model: BaseChatModel, tools: Sequence[BaseTool]) -> None:
        self._prompt = prompt
        self._client = model.bind_tools(tools) if tools else model

    def think(self, said: Sequence[AnyMessage], work: Sequence[AnyMessage]) -> Final | list[AnyMessage]:
        """The reply, or more `work`: this turn's calls of tools, and their results."""
        try:
            answer = reconnecting(self._client.invoke, [self._prompt, *said, *work])
        except Exception as error:  # noqa: BLE001 - only the type: a provider's error can quote the request
            _log.error("The model failed with %s. Check ASSISTANT_MODEL.", type(error).__name__)
            return Final(_admitting(work, APOLOGY_ALONE), "model_failed")
        if not (answer.tool_calls or answer.invalid_tool_calls):
            text = str(answer.text)
            return Final(text) if text.strip() else Final(_admitting(work, APOLOGY_ALONE), "model_failed")
        if sum(isinstance(message, AIMessage) for message in work) == MAX_STEPS:
            return Final(_admitting(work, _GAVE_UP), "step_limit")
        advice = "Argumentos inválidos: envie JSON."
        unreadable = [
            ToolMessage(advice, name=call["name"], tool_call_id=call["id"], status="error")
            for call in answer.invalid_tool_calls
        ]
        return [answer, *unreadable]


def tool_results(messages: Sequence[AnyMessage]) -> list[dict[str, Any]]:
    return [
        {"name": message.name or "", "ok": message.status == "success", "result": str(message.text)}
        for message in messages
        if isinstance(message, ToolMessage)
    ]


def _admitting(work: Sequence[AnyMessage], reply: str) -> str:
    """A reply without the model. The customer still hears of what was, or may have been, done."""
    tools = tool_results(work)
    refunds = [tool["result"] for tool in tools if tool["name"] == "request_refund"]
    others = [MAYBE_ACTED for tool in tools if tool["name"] not in NAMES]
    return " ".join([*dict.fromkeys(refunds + others), reply])
