"""Small graphs and turns for the library's tests."""

import asyncio
from itertools import pairwise
from typing import Any, TypedDict

from langgraph.graph import END, START, StateGraph

from turnout import ConversationKey, Dispatcher, Route, Turn

KEY = ConversationKey("acme", "debt", "s-1")
FLAG = "MIGRATE_AUTH_TO_LANGGRAPH"


class Values(TypedDict, total=False):
    user_input: str
    context: dict
    history: list
    state_manager_ref: Any
    attempts: int
    next_state: str
    effects: list
    outcome: Any


def chain(*nodes, schema=Values, **options):
    builder = StateGraph(schema)
    names = [f"n{number}" for number in range(len(nodes))]
    for name, node in zip(names, nodes, strict=True):
        builder.add_node(name, node)
    for before, after in pairwise([START, *names, END]):
        builder.add_edge(before, after)
    return builder.compile(**options)


def says(message="graph", **fields):
    return lambda values: {"outcome": {"message": message, **fields}}


def does(action):
    def node(values):
        action()
        return {}

    return node


def crash(values):
    raise RuntimeError("broken node")


def turn(text="oi", state="AUTH", key=KEY, **fields):
    return Turn(key=key, state=state, user_input=text, **fields)


def dispatcher(*nodes, legacy=lambda turn: "legacy", route=None, **options):
    return Dispatcher(legacy, [Route("AUTH", chain(*(nodes or [says()])), **(route or {}))], **options)


def send_sync(dispatcher, turn):
    return dispatcher.dispatch(turn)


def send_async(dispatcher, turn):
    return asyncio.run(dispatcher.adispatch(turn))
