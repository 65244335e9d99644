"""One process of the busy fleet: `python -m scripts.bench.busy_worker STORE_URL WORKERS`.

It prints a line when it is ready, and starts its turns when it reads one. For each further line, it waits
until every worker has begun and ended one more turn. It then prints their engines, and its total of turns.
"""

import json
import random
import sys
import threading
import time
import uuid
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, TypedDict

from langgraph.graph import StateGraph

from turnout import ConversationKey, Dispatcher, Route, Turn, effect

MODEL_SECONDS = 2.0


class Values(TypedDict, total=False):
    user_input: str
    outcome: str


@effect
def send_code(phone: str) -> None:
    """Sends nothing, but is written to the store's journal like any effect."""


def answer(_: object) -> str:
    time.sleep(random.uniform(0.5, 1.5) * MODEL_SECONDS)  # in place of a model
    send_code("555")
    return "ok"


def reply(state: Values) -> dict[str, Any]:
    return {"outcome": answer(state)}


class BusyWorker:
    """A dispatcher with its own connections and background threads, which answers turn after turn."""

    def __init__(self, url: str) -> None:
        graph = StateGraph(Values).add_node(reply).set_entry_point("reply").compile()
        self._dispatcher = Dispatcher(answer, [Route("AUTH", graph)], store=url)
        self._asked: SimpleQueue[Future[str]] = SimpleQueue()
        self.turns = 0

    def next_engine(self) -> Future[str]:
        """The engine of the first turn that begins after this call."""
        engine: Future[str] = Future()
        self._asked.put(engine)
        return engine

    def serve(self) -> None:
        while True:
            asked = None if self._asked.empty() else self._asked.get()
            key = ConversationKey("acme", "debt", uuid.uuid4().hex)
            outcome = self._dispatcher.dispatch(Turn(key, "AUTH", "oi", message_id="1"))
            self.turns += 1
            if asked:
                asked.set_result(str(outcome.engine))


if __name__ == "__main__":
    workers = [BusyWorker(sys.argv[1]) for _ in range(int(sys.argv[2]))]
    print(flush=True)
    sys.stdin.readline()  # every process has started
    for worker in workers:
        threading.Thread(target=worker.serve, daemon=True).start()
    for _ in sys.stdin:
        engines = [engine.result(timeout=60) for engine in [worker.next_engine() for worker in workers]]
        print(json.dumps({"engines": engines, "turns": sum(worker.turns for worker in workers)}), flush=True)
