"""What the dispatcher itself costs."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, TypedDict
from unittest import mock

from langgraph.graph import StateGraph
from ldclient.migrations import Stage

from scripts.bench import peers
from scripts.bench.measure import Row, interleaved, shown, timed
from turnout import ConversationKey, Dispatcher, Route, Turn
from turnout._store.store import Store
from turnout._store.traffic import read_traffic

FLAG = "MIGRATE_AUTH_TO_LANGGRAPH"
TURN = Turn(ConversationKey("acme", "debt", "s-1"), "AUTH", "oi", {"attempts": 0})


class Values(TypedDict, total=False):
    user_input: str
    context: dict[str, Any]
    step: int
    outcome: str


def three_nodes(last: Any = lambda _: {"outcome": "ok"}) -> Any:
    steps = [("a", lambda _: {"step": 1}), ("b", lambda _: {"step": 2}), ("c", last)]
    return StateGraph(Values).add_sequence(steps).set_entry_point("a").compile()


def answer(*_: object) -> str:
    return "ok"


def flag_off(folder: Path) -> Iterator[Row]:
    routes, calls, rounds = [Route("AUTH", three_nodes())], 5_000, 45
    with (
        Dispatcher(answer, routes) as plain,
        Dispatcher(answer, routes, store=f"sqlite:///{folder}/ledger.db") as recorded,
        peers.launchdarkly(answer, answer, Stage.OFF) as launchdarkly,
    ):
        times = interleaved(
            {
                "plain": timed(lambda: plain.dispatch(TURN), calls),
                "recorded": timed(lambda: recorded.dispatch(TURN), calls, then=recorded.flush),
                "LaunchDarkly": timed(launchdarkly, calls),
                "laboratory": timed(peers.experiment(answer, answer), calls),
                "OpenFeature": timed(peers.openfeature(answer, answer), calls),
                "a hand-written if": timed(peers.hand_written(answer, answer), calls),
            },
            rounds,
        )
    with closing(Store(f"sqlite:///{folder}/ledger.db")) as store:
        assert read_traffic(store, 1)["default"]["AUTH"].legacy.turns == (1 + rounds) * calls
    others = ", ".join(f"{name} {shown(times[name])}" for name in list(times)[3:])
    yield Row(
        "A turn with the flag off, no store",
        times["plain"],
        "LaunchDarkly",
        times["LaunchDarkly"],
        0.2,
        others,
    )
    yield Row(
        "The same with the ledger, written to SQLite",
        times["recorded"],
        "LaunchDarkly",
        times["LaunchDarkly"],
        1,
    )


def graph_turn(folder: Path) -> Iterator[Row]:
    graph = three_nodes()
    inputs = {"user_input": TURN.user_input, "context": TURN.context}
    with mock.patch.dict(os.environ, {FLAG: "true"}), Dispatcher(answer, [Route("AUTH", graph)]) as app:
        assert app.dispatch(TURN).engine == "graph"

        def in_runs_of(calls: int) -> dict[str, float]:
            ours, bare = timed(lambda: app.dispatch(TURN), calls), timed(lambda: graph.invoke(inputs), calls)
            return interleaved({"ours": ours, "bare": bare}, rounds=200)

        # Both arms keep LangGraph's code in the processor's caches, so only ours starts a run cold.
        times, short = in_runs_of(50), in_runs_of(10)
    also = f"{short['ours'] / short['bare']:.3f}x in runs of 10 turns, not 50"
    yield Row("A graph turn, three nodes", times["ours"], "bare graph.invoke", times["bare"], 1.1, also)


def shadow(folder: Path) -> Iterator[Row]:
    def old(*_: object) -> str:
        time.sleep(0.02)
        return "ok"

    def new(*_: object) -> str:
        time.sleep(0.2)
        return "ok"

    events: list[Any] = []
    routes = [Route("AUTH", three_nodes(lambda _: {"outcome": new()}))]
    with (
        mock.patch.dict(os.environ, {FLAG: "shadow"}),
        Dispatcher(old, routes, observers=[events.append]) as app,
        peers.launchdarkly(old, new, Stage.SHADOW) as launchdarkly,
    ):
        times = interleaved({"ours": timed(lambda: app.dispatch(TURN)), "alone": timed(old)}, rounds=100)
        times |= interleaved(
            {"LaunchDarkly": timed(launchdarkly), "laboratory": timed(peers.experiment(old, new))}, 5
        )
    matched = sum(getattr(event, "match", False) for event in events)
    others = ", ".join(f"{name} {shown(times[name])}" for name in ("LaunchDarkly", "laboratory"))
    what = "Reply time in shadow (legacy 20 ms, graph 200 ms)"
    yield Row(
        what,
        times["ours"],
        "legacy alone",
        times["alone"],
        1.05,
        f"afterwards, {others}; {matched} of 101 shadow runs matched",
        matched == 101,
    )


def import_time(folder: Path) -> Iterator[Row]:
    def importing(module: str) -> Any:
        code = f"import time; t = time.perf_counter(); import {module}; print(time.perf_counter() - t)"
        return lambda: float(subprocess.check_output([sys.executable, "-c", code]))

    times = interleaved({"ours": importing("turnout"), "theirs": importing("langgraph.graph")}, rounds=5)
    yield Row("import turnout", times["ours"], "import langgraph.graph", times["theirs"], 0.2)
