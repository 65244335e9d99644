"""The template agent's graph: a rule or else the supervisor picks a specialist, which has its tools."""

import logging
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, TypedDict

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AnyMessage
from langchain_core.tools import BaseTool
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.prebuilt import ToolNode
from langgraph.runtime import Runtime
from langgraph.types import Command

from agent_gateway.template import prompts, supervisor
from agent_gateway.template.specialist import Final, Thinker, tool_results
from agent_gateway.template.tools import NAMES, bounded, may_act
from agent_gateway.wording import order_ids
from service_commons.model import reconnecting
from turnout import Outcome, Turn

_log = logging.getLogger(__name__)


class _Answered(TypedDict, total=False):
    """What each turn's checkpoint keeps. It leaves out the history, which is in the store already."""

    user_input: str
    context: dict[str, Any]
    route: str
    outcome: Outcome


class TemplateState(_Answered, total=False):
    """`state_manager_ref` is the review of the reply. A specialist's unreviewed messages never get here."""

    history: Sequence[Mapping[str, Any]]
    state_manager_ref: Callable[[Outcome], Outcome] | None


class _Working(TemplateState, total=False):
    work: Annotated[list[AnyMessage], operator.add]


def build_graph(
    prefix: str, model: BaseChatModel, tools: Sequence[BaseTool]
) -> CompiledStateGraph[_Working, Turn, TemplateState, _Answered]:
    """One flat graph whose nodes name the next: a subgraph for each specialist costs as much again."""

    def by_rule(state: TemplateState) -> str:
        return supervisor.by_rule(state["user_input"], state["context"].get("specialist")) or "supervisor"

    def supervise(state: TemplateState, runtime: Runtime[Turn]) -> Command[str]:
        try:
            asked = [prompts.supervisor_prompt(prefix), *_said(state, runtime.context)]
            return Command(goto=supervisor.named_in(reconnecting(model.invoke, asked).text))
        except Exception as error:  # noqa: BLE001 - the specialist may still get an answer, or apologises
            _log.error("The supervisor's model failed with %s.", type(error).__name__)
            return Command(goto=prompts.GENERAL)

    graph = StateGraph(_Working, context_schema=Turn, input_schema=TemplateState, output_schema=_Answered)
    graph.add_node("supervisor", supervise, destinations=tuple(prompts.SPECIALISTS))
    graph.add_conditional_edges(START, by_rule, ["supervisor", *prompts.SPECIALISTS])
    for name, specialist in prompts.SPECIALISTS.items():
        own = [tool for tool in tools if tool.name in specialist.tools or tool.name not in NAMES]
        thinker, its_tools = Thinker(prompts.specialist_prompt(prefix, name), model, own), f"{name}_tools"
        graph.add_node(name, _consulting(name, thinker, its_tools), destinations=(its_tools, END))
        graph.add_node(its_tools, ToolNode(own, messages_key="work", wrap_tool_call=bounded))
        graph.add_edge(its_tools, name)
    return graph.compile(name="template")


def _consulting(name: str, thinker: Thinker, its_tools: str) -> Any:
    def consult(state: _Working, runtime: Runtime[Turn]) -> Command[str] | TemplateState:
        thought = thinker.think(_said(state, runtime.context), state["work"])
        if not isinstance(thought, Final):
            return Command(update={"work": thought}, goto=its_tools)
        outcome, review = _outcome(name, state, runtime.context, thought), state.get("state_manager_ref")
        return {"route": name, "outcome": review(outcome) if review else outcome}

    return consult


def _outcome(name: str, state: _Working, turn: Turn, final: Final) -> Outcome:
    tools = tool_results(state["work"])
    acts = [
        " ".join([tool["name"], *order_ids(tool["result"])])
        for tool in tools
        if may_act(tool["name"]) and tool["ok"]
    ]
    performed = sorted({*state["context"].get("performed", ()), *acts})
    return Outcome(
        final.text,
        turn.state,
        {**state["context"], "specialist": name, "performed": performed},
        telemetry={"route": name, "tools": tools, "stopped": final.stopped},
        engine="graph",
    )


def _said(state: TemplateState, turn: Turn) -> list[AnyMessage]:
    question = prompts.question(state["user_input"], turn.metadata.get("data", {}))
    return [*prompts.latest(state["history"]), question]
