"""The steps of CHECKOUT. Only a ticket is deferred: each reply depends on what Asaas answered."""

from debt_assistant.conversation import planner
from debt_assistant.conversation.answer import CHECKOUT, Answer
from debt_assistant.conversation.checkout import rules
from debt_assistant.conversation.langgraph.client import plan_reply
from debt_assistant.conversation.langgraph.ops.checkout.state import CheckoutState
from debt_assistant.conversation.langgraph.turn import TurnState, finish


def read(state: CheckoutState) -> CheckoutState:
    return {
        "reading": planner.read(plan_reply, state["state_manager_ref"].model, state["user_input"], CHECKOUT)
    }


def admit(state: CheckoutState) -> TurnState:
    manager, context = state["state_manager_ref"], state["context"]
    if refusal := rules.refusal(manager, state["reading"], context):
        return finish(state, refusal)
    return {"context": {**context, **rules.renewal(manager, context)}}


def load_visit(state: CheckoutState) -> CheckoutState | TurnState:
    visit = rules.load_visit(state["state_manager_ref"], state["reading"], state["context"])
    return finish(state, visit) if isinstance(visit, Answer) else {"visit": visit}


def look_up(state: CheckoutState) -> CheckoutState:
    return {"standing": rules.look_up(state["state_manager_ref"], state["visit"])}


def withdraw_lapsed(state: CheckoutState) -> CheckoutState:
    standing = state["standing"]
    if standing.status != "lapsed":
        return {}
    return {"standing": rules.withdraw(state["state_manager_ref"], state["visit"], standing)}


def credit(state: CheckoutState) -> TurnState:
    return finish(state, rules.credit(state["state_manager_ref"], state["visit"], state["standing"]))


def send_pix(state: CheckoutState) -> TurnState:
    return finish(state, rules.send_pix(state["state_manager_ref"], state["visit"], state["standing"]))


def undo(state: CheckoutState) -> TurnState:
    return finish(state, rules.undo(state["state_manager_ref"], state["visit"], state["context"]))


def remind(state: CheckoutState) -> TurnState:
    answer = rules.remind(state["state_manager_ref"], state["visit"], state["standing"], state["context"])
    return finish(state, answer)


def try_again(state: CheckoutState) -> TurnState:
    return finish(state, rules.try_again())


def review(state: CheckoutState) -> TurnState:
    return finish(state, rules.review())
