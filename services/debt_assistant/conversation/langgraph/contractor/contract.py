"""The steps and wiring of CONTRACT."""

from typing import Any, Literal

from langgraph.graph import END
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime

from debt_assistant.conversation.contractor import contract, wishes
from debt_assistant.conversation.langgraph.contractor.shared import screened
from debt_assistant.conversation.langgraph.contractor.state import ContractState
from debt_assistant.conversation.langgraph.turn import TurnState, finish
from turnout import Turn


def build_contract_graph() -> CompiledStateGraph[Any, Turn]:
    graph = screened(ContractState, check_ready, discuss, welcome, explain_problem)
    graph.add_node(identify).add_node(sign).add_edge("identify", "sign")
    graph.add_conditional_edges("check_ready", _after_check, [END, "discuss", "identify"])
    return graph.add_conditional_edges("sign", _after_sign).compile(name="contract")


def check_ready(state: ContractState) -> TurnState:
    earlier_step = contract.not_ready(state["context"])
    return finish(state, earlier_step) if earlier_step else {}


def discuss(state: ContractState) -> TurnState:
    return finish(state, contract.discuss(state["user_input"], state["context"]))


def identify(state: ContractState) -> ContractState:
    return {"tenant_id": contract.contractor_id(state["state_manager_ref"], state["context"])}


def sign(state: ContractState, runtime: Runtime[Turn]) -> ContractState:
    # Called, not deferred: the reply depends on what Asaas says.
    user_id = runtime.context.metadata.get("user_id")
    problem = contract.sign(state["state_manager_ref"], state["tenant_id"], user_id, state["context"])
    return {"problem": problem}


def welcome(state: ContractState) -> TurnState:
    return finish(state, contract.signed(state["tenant_id"]))


def explain_problem(state: ContractState) -> TurnState:
    return finish(state, contract.not_signed(str(state["problem"]), state["tenant_id"], state["context"]))


def _after_check(state: ContractState) -> str:
    if "outcome" in state:
        return END
    return "identify" if wishes.accepts(state["user_input"]) else "discuss"


def _after_sign(state: ContractState) -> Literal["welcome", "explain_problem"]:
    return "explain_problem" if state["problem"] else "welcome"
