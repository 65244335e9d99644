"""A shadow run leaves nothing that a customer or a live turn could meet."""

from collections import Counter

import pytest
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.runnables import RunnableLambda
from langgraph.cache.memory import InMemoryCache
from langgraph.config import get_store
from langgraph.graph import START, StateGraph
from langgraph.store.memory import InMemoryStore
from langgraph.types import CachePolicy
from pydantic import TypeAdapter

from tests.library.support import FLAG, Values, chain, says, turn
from turnout import Dispatcher, Route, ShadowEvent


def play(monkeypatch, flag, route, send=Dispatcher.dispatch, given=None):
    monkeypatch.setenv(FLAG, flag)
    events = []
    with Dispatcher(lambda turn: "legacy", [route], observers=[events.append]) as app:
        outcome = send(app, given or turn())
        app.flush()
    return next((event for event in events if isinstance(event, ShadowEvent)), outcome)


class Listener(BaseCallbackHandler):
    def __init__(self):
        self.heard = Counter()

    def on_chain_start(self, *_, name=None, **__):
        self.heard[name] += 1


@pytest.mark.parametrize(("flag", "times"), [("true", 1), ("shadow", 0)])
def test_only_a_live_turn_calls_the_apps_callbacks(monkeypatch, send, flag, times):
    of_the_turn, of_the_graph, of_the_host = listeners = Listener(), Listener(), Listener()
    graph = chain(says()).with_config(callbacks=[of_the_graph])
    route = Route("AUTH", graph, invoke_options=lambda turn: {"config": {"callbacks": [of_the_turn]}})

    def from_a_runnable(app, given):
        return RunnableLambda(lambda _: send(app, given)).invoke(None, {"callbacks": [of_the_host]})

    play(monkeypatch, flag, route, from_a_runnable)
    assert [listener.heard["n0"] for listener in listeners] == [times] * 3


@pytest.mark.parametrize("nested", [False, True])
def test_a_shadow_run_neither_fills_nor_reads_the_node_cache(monkeypatch, mocker, nested):
    ran = mocker.Mock(return_value={"outcome": "graph"})
    builder = StateGraph(Values).add_node("n", lambda state: ran(), cache_policy=CachePolicy())
    graph = builder.add_edge(START, "n").compile(cache=InMemoryCache())
    route = Route("AUTH", chain(graph) if nested else graph)
    for flag, runs in [("shadow", 1), ("true", 2), ("true", 2), ("shadow", 3)]:
        play(monkeypatch, flag, route)
        assert ran.call_count == runs


@pytest.mark.parametrize("style", ["sync", "async"])
def test_a_shadow_run_keeps_its_writes_to_the_graphs_store_to_itself(monkeypatch, style):
    store, seen = InMemoryStore(), []
    for key in ("kept", "changed", "deleted"):
        store.put(("notes",), key, {"by": "live"})

    def write(state):
        get_store().put(("notes",), "changed", {"by": "shadow"})
        get_store().put(("drafts",), "new", {"by": "shadow"})
        get_store().delete(("notes",), "deleted")
        return {}

    def read(state):
        found = {item.key: item.value["by"] for item in get_store().search(("notes",))}
        seen.extend([found, get_store().get(("notes",), "deleted"), get_store().list_namespaces()])
        return {"outcome": "legacy"}

    async def read_async(state):
        assert (await get_store().aget(("notes",), "kept")).value == {"by": "live"}
        return read(state)

    graph = chain(chain(write), read if style == "sync" else read_async, store=store)
    assert play(monkeypatch, "shadow", Route("AUTH", graph)).match
    assert seen == [{"kept": "live", "changed": "shadow"}, None, [("drafts",), ("notes",)]]
    assert [item.value["by"] for item in store.search(())] == ["live"] * 3


def test_a_shadow_runs_error_does_not_quote_the_customer(monkeypatch):
    route = Route("AUTH", chain(lambda state: int(state["user_input"])))
    (difference,) = play(monkeypatch, "shadow", route, given=turn("estou doente")).differences
    assert "ValueError" in difference.graph
    assert "doente" not in difference.graph


@pytest.mark.parametrize(
    "fail",
    [
        lambda state: int(state["user_input"].upper()),
        lambda state: int(state["user_input"].split()[-1]),
        lambda state: int(state["user_input"] * 9),
        lambda state: int(state["user_input"].encode()),
        lambda state: int(state["history"][0]["content"]),
        lambda state: TypeAdapter(int).validate_python(state["user_input"]),
    ],
    ids=["in capitals", "a word", "cut short", "as bytes", "an earlier one", "shortened by pydantic"],
)
def test_nor_does_it_quote_a_part_or_another_spelling(monkeypatch, fail):
    given = turn(
        "não posso pagar a parcela deste mês, nem a do outro, porque ando doente",
        history=[{"role": "user", "content": "meu pai ficou doente"}],
    )
    (difference,) = play(monkeypatch, "shadow", Route("AUTH", chain(fail)), given=given).differences
    assert "[message]" in difference.graph
    assert "doente" not in difference.graph.lower()


def test_it_keeps_what_it_quotes_of_the_program(monkeypatch):
    route = Route("AUTH", chain(lambda state: state["context"]["debtor_id"]))
    (difference,) = play(monkeypatch, "shadow", route, given=turn("estou doente")).differences
    assert "KeyError: 'debtor_id'" in difference.graph
