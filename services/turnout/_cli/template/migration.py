"""A small migration: AUTH runs on either engine, and the other states are still legacy's."""

import secrets
from typing import Any, TypedDict

from langgraph.graph import END, START, StateGraph

from turnout import Dispatcher, Route, Turn, effect, query

MAX_ATTEMPTS = 3
VERIFIED = "Thank you, you are verified."
TRY_AGAIN = "That code is not right. Please try again."
LOCKED = "Too many attempts. A person will take over."


# Business functions. Mark them once, and call them from both engines.


@query
def new_code() -> str:
    return f"{secrets.randbelow(1_000_000):06}"


@effect
def send_code(phone: str, code: str) -> None:
    print(f"(example, nothing is sent) SMS to {phone}: {code}")


@effect
def open_ticket(reason: str) -> None:
    print(f"(example, nothing is opened) ticket: {reason}")


def is_right(typed: str, code: str) -> bool:
    return "".join(filter(str.isdigit, typed)) == code


# Legacy. In your service, this is the function that runs the crews.


def process_turn(turn: Turn) -> dict[str, Any]:
    context = turn.context
    if turn.state == "START":
        context.update(code=new_code(), attempts=0)
        send_code(context["phone"], context["code"])
        return {"message": "We sent you a code. What is it?", "next_state": "AUTH"}
    if turn.state == "AUTH":
        if is_right(turn.user_input, context["code"]):
            return {"message": VERIFIED, "next_state": "DONE"}
        context["attempts"] += 1
        if context["attempts"] < MAX_ATTEMPTS:
            return {"message": TRY_AGAIN}
        open_ticket(reason="wrong code")
        return {"message": LOCKED, "next_state": "DONE", "handoff": True}
    return {"message": "This conversation has ended."}


# The graph that replaces legacy's AUTH branch.


class Auth(TypedDict):
    user_input: str
    code: str
    attempts: int
    outcome: dict[str, Any]


def check_code(state: Auth) -> str:
    if is_right(state["user_input"], state["code"]):
        return "accept"
    return "retry" if state["attempts"] + 1 < MAX_ATTEMPTS else "hand_off"


def accept(state: Auth) -> dict[str, Any]:
    return {"outcome": {"message": VERIFIED, "next_state": "DONE"}}


def retry(state: Auth) -> dict[str, Any]:
    return {"attempts": state["attempts"] + 1, "outcome": {"message": TRY_AGAIN}}


def hand_off(state: Auth) -> dict[str, Any]:
    # The node only decides. The dispatcher opens the ticket after the graph has ended.
    ticket = open_ticket.defer(reason="wrong code")
    outcome = {"message": LOCKED, "next_state": "DONE", "handoff": True, "effects": [ticket]}
    return {"attempts": state["attempts"] + 1, "outcome": outcome}


builder = StateGraph(Auth)
builder.add_node(accept).add_node(retry).add_node(hand_off)
builder.add_conditional_edges(START, check_code, ["accept", "retry", "hand_off"])
builder.add_edge("accept", END).add_edge("retry", END).add_edge("hand_off", END)

# Your service calls dispatcher.dispatch(turn) where it called process_turn.
dispatcher = Dispatcher(
    legacy=process_turn,
    routes=[Route("AUTH", builder.compile(), phase=1, context_keys=["code", "attempts"])],
    states=["START", "AUTH", "DONE"],
    # Reports the HTTP, SQL, Redis and mail writes that have no mark, and keeps shadow runs from sending them.
    intercept=True,
)
