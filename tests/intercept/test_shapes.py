"""Unmarked calls in turns that hop or pause."""

import itertools

import httpx
import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import RetryPolicy, interrupt

from tests.intercept.support import on_a_pool, on_a_thread
from tests.library.support import Values, chain, crash, dispatcher, does
from turnout import Continue, Dispatcher, Route, ShadowEvent, TurnFailed, effect, query
from turnout.testing import Chat, ScriptedModel

MESSAGES = [{"role": "user", "content": "How much?"}]


def resumable(*nodes, **options):
    app = dispatcher(
        *nodes, route={"resumable": True}, checkpointer=InMemorySaver(), intercept=True, **options
    )
    return Chat(app, "AUTH", flags={"AUTH": "true"})


def test_a_resumed_node_acts_on_the_model_answer_that_was_approved():
    amounts = itertools.count(10)
    with ScriptedModel(lambda _: str(next(amounts))) as model:

        def node(values):
            asked = httpx.post(f"{model.url}/chat/completions", json={"model": "m", "messages": MESSAGES})
            amount = asked.json()["choices"][0]["message"]["content"]
            interrupt(f"Refund {amount}?")
            return {"outcome": f"Refunded {amount}."}

        chat = resumable(node)
        assert [chat.send(text).message for text in ("refund", "yes")] == ["Refund 10?", "Refunded 10."]
        assert len(model.requests) == 1


def in_a_graph_on_a_pool(function):
    on_a_pool(lambda: chain(does(function)).invoke({}))


@pytest.mark.parametrize("elsewhere", [on_a_thread, on_a_pool, in_a_graph_on_a_pool])
def test_what_a_node_did_on_another_thread_is_not_repeated_when_it_resumes(elsewhere):
    made = []
    hold = effect(lambda: made.append("hold"), name="hold")
    chat = resumable(lambda _: {"outcome": elsewhere(hold) or interrupt("Sure?")})
    assert ([chat.send(text).message for text in ("go", "yes")], made) == (["Sure?", "yes"], ["hold"])


def test_what_a_node_did_on_another_thread_is_not_repeated_when_it_is_retried():
    made, prices, failures = [], itertools.count(10), [ConnectionError()]
    price, charge = query(lambda: next(prices), name="price"), effect(lambda a: made.append(a), name="charge")

    def pay(values):
        on_a_pool(lambda: charge(price()))
        if failures:
            raise failures.pop()
        return {"outcome": "Paid."}

    builder = StateGraph(Values).add_node(pay, retry_policy=RetryPolicy(initial_interval=0, jitter=False))
    app = Dispatcher(None, [Route("AUTH", builder.add_edge(START, "pay").compile())], intercept=True)
    assert (Chat(app, "AUTH").send("pay").message, made) == ("Paid.", [10])


@pytest.mark.parametrize("call", [lambda write: write(), on_a_pool], ids=["here", "on a pool"])
def test_a_write_that_a_resume_would_repeat_keeps_the_graph_from_pausing(provider, call):
    events = []
    chat = resumable(
        lambda _: [call(lambda: httpx.post(f"{provider.url}/leads")), interrupt("Sure?")],
        observers=[events.append],
    )
    assert not chat.send("go").paused
    assert "before interrupt(), and would write again" in events[0].error


def test_legacy_cannot_write_in_place_of_a_resumed_graph(provider):
    chat = resumable(
        does(lambda: interrupt("Sure?")), crash, legacy=lambda _: httpx.post(f"{provider.url}/refunds").text
    )
    chat.send("go")
    with pytest.raises(TurnFailed, match="no approval"):
        chat.send("no")
    assert not provider.requests


@pytest.mark.parametrize("flag", ["false", "shadow", "true"])
def test_each_hop_may_write_to_the_same_place(provider, flag):
    def log(state):
        httpx.post(f"{provider.url}/log", json={"state": state})
        return Continue("BOOK") if state == "AUTH" else "booked"

    events = []
    routes = [
        Route(state, chain(lambda _, state=state: {"outcome": log(state)})) for state in ("AUTH", "BOOK")
    ]
    app = Dispatcher(lambda turn: log(turn.state), routes, intercept=True, observers=[events.append])
    assert Chat(app, "AUTH", flags={"AUTH": flag, "BOOK": flag}).send("a room").message == "booked"
    app.flush()
    assert len(provider.requests) == 2
    results = [event.result for event in events if isinstance(event, ShadowEvent)]
    assert results == (["match"] * 2 if flag == "shadow" else [])
