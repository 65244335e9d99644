"""A specialist: a loop of model and tools that always ends in a reply."""

import logging
from collections.abc import Sequence
from typing import Any, Literal

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AnyMessage, SystemMessage, ToolMessage
from langchain_core.tools import BaseTool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.prebuilt import ToolNode

from agent_gateway.template.prompts import trimmed
from agent_gateway.template.tools import NAMES, bounded
from service_commons.model import reconnecting
from service_commons.replies import APOLOGY_ALONE
from turnout import Turn

MAX_STEPS = 12
MAYBE_ACTED = "Parte do que você pediu pode já ter sido feita."

_GAVE_UP = "Não consegui concluir isso dentro do meu limite de passos. Pode pedir uma parte de cada vez?"
_log = logging.getLogger(__name__)


class _Loop(MessagesState):
    steps: int
    stopped: Literal["step_limit", "model_failed"] | None


def build_specialist(
    name: str, prompt: SystemMessage, model: BaseChatModel, tools: Sequence[BaseTool]
) -> CompiledStateGraph[Any, Turn, Any, Any]:
    client = model.bind_tools(tools) if tools else model

    def think(state: _Loop) -> dict[str, Any]:
        try:
            answer = reconnecting(client.invoke, [prompt, *trimmed(state["messages"])])
        except Exception as error:  # noqa: BLE001 - only the type: a provider's error can quote the request
            _log.error("The model failed with %s. Check ASSISTANT_MODEL.", type(error).__name__)
            return _stop(state, "model_failed", APOLOGY_ALONE)
        if not (answer.tool_calls or answer.invalid_tool_calls):
            has_text = bool(answer.text.strip())
            return {"messages": [answer]} if has_text else _stop(state, "model_failed", APOLOGY_ALONE)
        if state["steps"] == MAX_STEPS:
            return _stop(state, "step_limit", _GAVE_UP)
        advice = "Argumentos inválidos: envie JSON."
        unreadable = [
            ToolMessage(advice, name=call["name"], tool_call_id=call["id"], status="error")
            for call in answer.invalid_tool_calls
        ]
        return {"messages": [answer, *unreadable], "steps": state["steps"] + 1}

    graph = StateGraph(_Loop, context_schema=Turn)
    graph.add_node("model", think).add_node("tools", ToolNode(tools, wrap_tool_call=bounded))
    graph.add_edge(START, "model").add_conditional_edges("model", _after_model).add_edge("tools", "model")
    return graph.compile(name=name, checkpointer=False)


def tool_results(messages: Sequence[AnyMessage]) -> list[dict[str, Any]]:
    return [
        {"name": message.name or "", "ok": message.status == "success", "result": str(message.text)}
        for message in messages
        if isinstance(message, ToolMessage)
    ]


def _after_model(state: _Loop) -> Literal["tools", "__end__"]:
    last = state["messages"][-1]
    return "__end__" if isinstance(last, AIMessage) and not last.tool_calls else "tools"


def _stop(state: _Loop, why: str, reply: str) -> dict[str, Any]:
    """End without the model. The customer still hears of what was, or may have been, done."""
    tools = tool_results(state["messages"])
    refunds = [tool["result"] for tool in tools if tool["name"] == "request_refund"]
    others = [MAYBE_ACTED for tool in tools if tool["name"] not in NAMES]
    return {"messages": [AIMessage(" ".join([*dict.fromkeys(refunds + others), reply]))], "stopped": why}
