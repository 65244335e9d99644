"""A worker process: `python -m tests.store.fleet_worker [--forks N]`.

It answers each line of its input, a state, with the engine that a real turn went to.
"""

import argparse
import os
import signal
import sys
from typing import TypedDict

from langgraph.graph import START, StateGraph

from turnout import ConversationKey, Dispatcher, Route, Turn


class Values(TypedDict, total=False):
    user_input: str
    outcome: dict


def answer(values):
    if values["user_input"] == "crash":
        raise RuntimeError("planted")
    message = "other" if values["user_input"] == "differ" else "hello"
    return {"outcome": {"message": message, "handoff": values["user_input"] == "human"}}


def build(legacy=lambda turn: "hello", **options):
    graph = StateGraph(Values).add_node(answer).add_edge(START, "answer").compile()
    routes = [Route("AUTH", graph, phase=1), Route("PLANS", graph, phase=2, group="CONTRACTOR")]
    return Dispatcher(legacy, routes, states=["AUTH", "PLANS", "DONE"], **options)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--forks", type=int, default=0)
    options = parser.parse_args()
    dispatcher = build()
    for _ in range(options.forks):
        if os.fork() == 0:
            signal.pause()
    for line in sys.stdin:
        turn = Turn(key=ConversationKey("acme", "debt", "1"), state=line.strip(), user_input="hi")
        print(dispatcher.dispatch(turn).engine, flush=True)


if __name__ == "__main__":
    main()
