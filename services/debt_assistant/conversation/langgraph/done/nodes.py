"""The steps of DONE. Each calls a business function and returns what changed."""

from debt_assistant.conversation import closing
from debt_assistant.conversation.langgraph.done.state import DoneState
from debt_assistant.conversation.langgraph.turn import TurnState, finish


def read(state: DoneState) -> DoneState:
    return {"step": closing.next_step(state["state_manager_ref"], state["user_input"], state["context"])}


def reopen(state: DoneState) -> DoneState:
    return {"context": {}}


def escalate(state: DoneState) -> TurnState:
    return finish(state, closing.escalate(state["user_input"], state["context"]))


def resume(state: DoneState) -> TurnState:
    return finish(state, closing.resume(state["state_manager_ref"], state["context"]))


def status(state: DoneState) -> TurnState:
    return finish(state, closing.status(state["state_manager_ref"], state["context"]))
