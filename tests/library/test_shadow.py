import asyncio
import itertools
import threading
from collections import Counter

import pytest

from tests.library.support import FLAG, chain, crash, dispatcher, does, says, turn
from tests.library.test_journal import recorder
from tests.waiting import eventually
from turnout import Dispatcher, Route, ShadowEvent, ShadowLimits, query


@pytest.fixture(autouse=True)
def in_shadow(monkeypatch):
    monkeypatch.setenv(FLAG, "shadow")


def shadowed(*nodes, given=None, send=Dispatcher.dispatch, **options):
    events = []
    with dispatcher(*nodes, observers=[events.append], **options) as app:
        outcome = send(app, given or turn())
        app.flush()
    assert (outcome.engine, outcome.reason) == ("legacy", "shadow")
    (event,) = [event for event in events if isinstance(event, ShadowEvent)]
    return event


def paths(event):
    return [difference.path for difference in event.differences]


def test_the_graph_starts_from_before_legacy_and_the_host_sees_nothing_of_it(send):
    def legacy(turn):
        turn.context["seen"].append("x")
        return "ok"

    async def node(values):
        await asyncio.sleep(0)
        values["context"]["seen"].append("x")
        return {"outcome": {"message": "ok", "telemetry": {"tokens": 1}}}

    given = turn(context={"seen": []})
    event = shadowed(node, legacy=legacy, given=given, send=send)
    assert (event.match, event.differences, given.context) == (True, (), {"seen": ["x"]})


def test_differences_are_masked_and_ignored_ones_stay_visible():
    graph = says("CPF 123.456.789-09", next_state="DONE", context={"at": 1})
    event = shadowed(graph, route={"ignore": ["context.at"]})
    found = {each.path: (each.graph, each.ignored) for each in event.differences}
    assert found == {"message": ("CPF [cpf]", False), "next_state": ("DONE", False), "context.at": (1, True)}
    assert not event.match


@pytest.mark.parametrize("deferred", [False, True])
def test_effects_and_model_calls_happen_once(send, deferred):
    charge, done = recorder()
    asked = itertools.count(1)
    model = query(name="model")(lambda prompt: next(asked))

    def node(values):
        effects = [charge.defer(model("p"))] if deferred else charge(model("p")) and []
        return {"outcome": {"message": "charge-1", "effects": effects}}

    assert shadowed(node, legacy=lambda turn: charge(model("p")), send=send).match
    assert (done, next(asked)) == ([1], 2)


def test_an_effect_that_legacy_did_not_call_is_a_difference_and_never_runs():
    charge, done = recorder()
    inner = dispatcher(legacy=lambda turn: charge(2))
    graphs = [
        [does(lambda: charge(2)), says("charge-1")],
        [says("charge-1", effects=[charge.defer(2)])],
        [does(lambda: inner.dispatch(turn(state="DONE"))), says("charge-1")],
    ]
    for nodes in graphs:
        event = shadowed(*nodes, legacy=lambda turn: charge(1) and "charge-1")
        assert paths(event) == ["effects.charge.amount"]
    assert done == [1, 1, 1]


def test_a_crash_is_a_difference():
    event = shadowed(crash)
    assert (event.match, paths(event)) == (False, ["error"])
    assert "broken node" in event.differences[0].graph


def test_deps_are_shadowed_only_through_shadow_deps():
    def legacy(turn):
        turn.deps.append("legacy ran")
        return "[]"

    node = lambda values: {"outcome": str(values["state_manager_ref"])}  # noqa: E731
    assert "shadow_deps" in shadowed(node, legacy=legacy, given=turn(deps=[])).skipped
    assert shadowed(node, legacy=legacy, given=turn(deps=[]), shadow_deps=list).match
    assert "TypeError" in shadowed(node, legacy=legacy, given=turn(deps=[]), shadow_deps=int).skipped


def test_a_hung_graph_holds_no_reply_and_few_threads_and_spares_other_states(monkeypatch):
    monkeypatch.setenv("MIGRATE_DONE_TO_LANGGRAPH", "shadow")
    release, results = threading.Event(), []
    routes = [Route("AUTH", chain(does(release.wait)), timeout=0.2), Route("DONE", chain(says("legacy")))]
    app = Dispatcher(
        lambda turn: "legacy",
        routes,
        observers=[lambda event: isinstance(event, ShadowEvent) and results.append(event.result)],
        shadow_limits=ShadowLimits(workers=2, queue=10),
    )
    before = set(threading.enumerate())
    for _ in range(3):
        assert {app.dispatch(turn()).message for _ in range(100)} == {"legacy"}
        app.flush()
    assert len(set(threading.enumerate()) - before) <= 5
    assert Counter(results)["dropped"] >= 297
    assert len(results) == 300
    app.dispatch(turn(state="DONE"))
    app.flush()
    assert results[-1] == "match"
    release.set()
    eventually(lambda: not set(threading.enumerate()) - before)


def test_an_async_graph_is_shadowed_on_the_loop_whose_clients_it_shares():
    async def loop_id(_):
        await asyncio.sleep(0)
        return {"outcome": str(id(asyncio.get_running_loop()))}

    async def legacy(turn):
        return (await loop_id(turn))["outcome"]

    async def host(app, turn):
        outcome = await app.adispatch(turn)
        await asyncio.to_thread(app.flush)
        return outcome

    assert shadowed(loop_id, legacy=legacy).match
    assert shadowed(loop_id, legacy=legacy, send=lambda app, turn: asyncio.run(host(app, turn))).match


def test_flushing_from_the_hosts_loop_still_finishes_async_shadow_runs():
    async def node(values):
        await asyncio.sleep(0.2)
        return {"outcome": "legacy"}

    async def host(app, turn):
        outcome = await app.adispatch(turn)
        await asyncio.sleep(0.05)
        app.flush()
        return outcome

    assert shadowed(node, send=lambda app, turn: asyncio.run(host(app, turn))).match


def test_a_name_that_only_a_query_gave_is_masked_in_a_difference():
    debtor = query(name="debtor")(lambda: {"name": "Marivalda Quintanilha"})
    event = shadowed(legacy=lambda turn: f"Oi, {debtor()['name']}")
    assert event.differences[0].legacy == "Oi, [name]"
