"""The steps of DONE. Each calls a business function and returns what changed."""

from debt_assistant.conversation import closing
from debt_assistant.conversation.langgraph.client import plan_reply
from debt_assistant.conversation.langgraph.done.state import DoneState
from debt_assistant.conversation.langgraph.turn import TurnState, finish


def read(state: DoneState) -> DoneState:
    manager, text, context = state["state_manager_ref"], state["user_input"], state["context"]
    back = closing.load_return(plan_reply, manager, text, context)
    return {"back": back, "step": closing.next_step(manager, text, back)}


def reopen(state: DoneState) -> DoneState:
    return {"context": {}}


def escalate(state: DoneState) -> TurnState:
    return finish(state, closing.escalate(state["back"]))


def resume(state: DoneState) -> TurnState:
    return finish(state, closing.resume(state["state_manager_ref"], state["context"]))


def status(state: DoneState) -> TurnState:
    return finish(state, closing.status(state["state_manager_ref"], state["back"], state["context"]))
