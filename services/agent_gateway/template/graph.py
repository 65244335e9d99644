"""The template agent's graph: a supervisor, then one specialist."""

import logging
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypedDict

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AnyMessage, HumanMessage
from langchain_core.tools import BaseTool
from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime

from agent_gateway.template import prompts, supervisor
from agent_gateway.template.specialist import build_specialist, tool_results
from agent_gateway.template.tools import NAMES, may_act
from agent_gateway.wording import order_ids
from service_commons.model import reconnecting
from turnout import Outcome, Turn

_log = logging.getLogger(__name__)


class TemplateState(TypedDict, total=False):
    """`state_manager_ref` is the review of the reply. A specialist's unreviewed messages never get here."""

    user_input: str
    history: Sequence[Mapping[str, Any]]
    context: dict[str, Any]
    state_manager_ref: Callable[[Outcome], Outcome] | None
    route: str
    outcome: Outcome


def build_graph(
    prefix: str, model: BaseChatModel, tools: Sequence[BaseTool]
) -> CompiledStateGraph[TemplateState, Turn, TemplateState, TemplateState]:
    def supervise(state: TemplateState, runtime: Runtime[Turn]) -> TemplateState:
        if name := supervisor.by_rule(state["user_input"], state["context"].get("specialist")):
            return {"route": name}
        try:
            asked = [prompts.supervisor_prompt(prefix), *prompts.trimmed(_messages(state, runtime.context))]
            return {"route": supervisor.named_in(reconnecting(model.invoke, asked).text)}
        except Exception as error:  # noqa: BLE001 - the specialist may still get an answer, or apologises
            _log.error("The supervisor's model failed with %s.", type(error).__name__)
            return {"route": prompts.GENERAL}

    graph = StateGraph(TemplateState, context_schema=Turn)
    graph.add_node("supervisor", supervise).add_edge(START, "supervisor")
    graph.add_conditional_edges("supervisor", lambda state: state["route"], list(prompts.SPECIALISTS))
    for name, specialist in prompts.SPECIALISTS.items():
        own = [tool for tool in tools if tool.name in specialist.tools or tool.name not in NAMES]
        loop = build_specialist(name, prompts.specialist_prompt(prefix, name), model, own)
        graph.add_node(name, _consulting(loop)).set_finish_point(name)
    return graph.compile(name="template")


def _consulting(loop: CompiledStateGraph[Any, Turn, Any, Any]) -> Any:
    def consult(state: TemplateState, runtime: Runtime[Turn]) -> TemplateState:
        turn = runtime.context
        end = loop.invoke({"messages": _messages(state, turn), "steps": 0, "stopped": None}, context=turn)
        tools = tool_results(end["messages"])
        acts = [
            " ".join([tool["name"], *order_ids(tool["result"])])
            for tool in tools
            if may_act(tool["name"]) and tool["ok"]
        ]
        performed = sorted({*state["context"].get("performed", ()), *acts})
        outcome = Outcome(
            str(end["messages"][-1].text),
            turn.state,
            {**state["context"], "specialist": state["route"], "performed": performed},
            telemetry={"route": state["route"], "tools": tools, "stopped": end["stopped"]},
            engine="graph",
        )
        review = state.get("state_manager_ref")
        return {"outcome": review(outcome) if review else outcome}

    return consult


def _messages(state: TemplateState, turn: Turn) -> list[AnyMessage]:
    earlier: list[AnyMessage] = [
        HumanMessage(said["content"]) if said["role"] == "user" else AIMessage(said["content"])
        for said in state["history"]
    ]
    return [*earlier, prompts.question(state["user_input"], turn.metadata.get("data", {}))]
