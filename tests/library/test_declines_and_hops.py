import itertools
import logging
from contextlib import suppress

import pytest
from langchain_core.tools import tool
from langgraph.graph import START, StateGraph
from langgraph.types import RetryPolicy

from tests.library.support import FLAG, KEY, Values, chain, crash, dispatcher, does, says, turn
from turnout import (
    Continue,
    Conversations,
    Decline,
    Dispatcher,
    Route,
    ShadowEvent,
    TurnFailed,
    effect,
    query,
)
from turnout.testing import Chat

MODES = ("false", "shadow", "true")


def decline(values):
    raise Decline("refunds are not ported")


@pytest.fixture
def charges():
    return []


@pytest.fixture
def charge(charges):
    return effect(lambda amount: charges.append(amount), name="charge")


def test_a_declined_turn_is_legacys_and_no_fallback(send, flag_on, caplog):
    events = []
    with caplog.at_level(logging.WARNING, "turnout"):
        outcome = send(dispatcher(decline, observers=[events.append]), turn())
    (event,) = events
    assert (outcome.message, outcome.engine, outcome.reason) == ("legacy", "legacy", "declined")
    assert (event.declined, event.fell_back, event.failed) == (True, False, False)
    assert "refunds are not ported" in event.error
    assert not caplog.text


def test_effects_before_a_decline_are_treated_as_in_a_fallback(send, flag_on, charge, charges):
    repeats = dispatcher(does(lambda: charge(10)), decline, legacy=lambda _: charge(10) or "paid")
    assert (send(repeats, turn()).message, charges) == ("paid", [10])
    with pytest.raises(TurnFailed, match="would hide"):
        send(dispatcher(does(lambda: charge(10)), decline), turn())


def test_legacys_own_error_passes_through_a_decline_that_did_nothing(send, flag_on, charge):
    def legacy(turn):
        raise PermissionError

    with pytest.raises(PermissionError):
        send(dispatcher(decline, legacy=legacy), turn())
    with pytest.raises(TurnFailed, match="declined, and then legacy raised") as failure:
        send(dispatcher(does(lambda: charge(10)), decline, legacy=legacy), turn())
    assert [call.status for call in failure.value.effects] == ["performed"]


def test_a_decline_with_no_legacy_fails_the_turn(send):
    with pytest.raises(TurnFailed, match="declined it, and there is no legacy"):
        send(dispatcher(decline, legacy=None), turn())


@pytest.mark.parametrize("goes_on", [True, False])
def test_a_tools_decline_counts_even_if_the_agent_swallows_it(send, flag_on, charge, charges, goes_on):
    @tool
    def refund() -> str:
        """Not ported."""
        raise Decline("refunds are not ported")

    def agent(values):
        with suppress(Exception):
            refund.invoke({})
        return {"outcome": "I cannot."}

    nodes = [agent, does(lambda: charge(1))] if goes_on else [agent]
    assert (send(dispatcher(*nodes), turn()).reason, charges) == ("declined", [])


def test_a_retry_policy_does_not_retry_a_decline(flag_on):
    tries = []
    builder = StateGraph(Values).add_node(
        "only", lambda values: tries.append(1) or decline(values), retry_policy=RetryPolicy()
    )
    graph = builder.add_edge(START, "only").compile()
    assert Dispatcher(lambda _: "legacy", [Route("AUTH", graph)]).dispatch(turn()).reason == "declined"
    assert tries == [1]


@pytest.mark.parametrize(("amount", "result"), [(10, "declined"), (99, "differ")])
def test_a_shadow_that_declines_is_not_compared_unless_it_did_harm_first(monkeypatch, charge, amount, result):
    monkeypatch.setenv(FLAG, "shadow")
    events = []
    app = dispatcher(
        does(lambda: charge(amount)),
        decline,
        legacy=lambda _: charge(10) or "paid",
        observers=[events.append],
    )
    app.dispatch(turn())
    app.flush()
    assert (events[-1].result, events[-1].match) == (result, False)


def two_states(classify, book, **options):
    """Both engines run the same two functions of the context."""

    def legacy(turn):
        return (classify if turn.state == "ROUTE" else book)(turn.context)

    routes = [
        Route(state, chain(lambda values, step=step: {"outcome": step(values["context"])}))
        for state, step in (("ROUTE", classify), ("BOOK", book))
    ]
    return Dispatcher(legacy, routes, **options)


@pytest.mark.parametrize(("first", "second"), list(itertools.product(MODES, MODES)))
def test_each_hop_goes_by_its_own_flag_in_one_journal(first, second, charge, charges):
    draws, events = itertools.count(), []
    draw = query(lambda: next(draws), name="draw")

    def classify(context):
        charge(1)
        return Continue("BOOK", {**context, "first": draw()})

    def book(context):
        charge(1)
        charge(2)
        return f"{context['first']} then {draw()}"

    app = two_states(classify, book, observers=[events.append])
    outcome = Chat(app, "ROUTE", flags={"ROUTE": first, "BOOK": second}).send("a room")
    app.flush()
    assert (outcome.message, outcome.next_state, outcome.context) == ("0 then 1", "BOOK", {"first": 0})
    assert [call.args["amount"] for call in outcome.effects] == charges == [1, 2]
    turns = [(e.state, e.engine, e.continued) for e in events if not isinstance(e, ShadowEvent)]
    engines = ["graph" if flag == "true" else "legacy" for flag in (first, second)]
    assert turns == [("ROUTE", engines[0], True), ("BOOK", engines[1], False)]
    shadows = [event.result for event in events if isinstance(event, ShadowEvent)]
    assert shadows == ["match"] * (first, second).count("shadow")


def test_a_shadow_that_continues_elsewhere_differs():
    events = []
    app = Dispatcher(
        lambda turn: Continue("BOOK") if turn.state == "AUTH" else "booked",
        [Route("AUTH", chain(lambda _: {"outcome": Continue("CANCEL")}))],
        observers=[events.append],
    )
    Chat(app, "AUTH", flags={"AUTH": "shadow"}).send("a room")
    app.flush()
    (shadow,) = (event for event in events if isinstance(event, ShadowEvent))
    assert ("next_state", "BOOK", "CANCEL") in [(d.path, d.legacy, d.graph) for d in shadow.differences]


def test_a_fallback_in_a_later_hop_need_not_claim_an_earlier_hops_effect(send, monkeypatch, charge, charges):
    monkeypatch.setenv("MIGRATE_BOOK_TO_LANGGRAPH", "true")
    app = Dispatcher(
        lambda turn: charge(1) or Continue("BOOK") if turn.state == "AUTH" else charge(2) or "booked",
        [Route("BOOK", chain(does(lambda: charge(2)), crash))],
    )
    outcome = send(app, turn())
    assert (outcome.reason, len(outcome.effects), charges) == ("fallback", 2, [1, 2])


@pytest.mark.parametrize("claims", [True, False])
def test_a_failed_graphs_effect_must_be_claimed_by_the_end_of_the_turn(flag_on, charge, charges, claims):
    def legacy(turn):
        return Continue("BOOK") if turn.state == "AUTH" else (claims and charge(1)) or "booked"

    app = dispatcher(does(lambda: charge(1)), crash, legacy=legacy)
    if claims:
        assert app.dispatch(turn()).message == "booked"
    else:
        with pytest.raises(TurnFailed, match="would hide"):
            app.dispatch(turn())
    assert charges == [1]


def test_what_a_hop_defers_is_done_before_the_next_state(flag_on, charge, charges):
    app = dispatcher(
        lambda _: {"outcome": Continue("BOOK"), "effects": [charge.defer(1)]}, legacy=lambda _: str(charges)
    )
    assert app.dispatch(turn()).message == "[1]"


@pytest.mark.parametrize(("hops", "fails"), [(5, False), (6, True)])
def test_more_than_five_hops_fail_the_turn(send, hops, fails):
    app = Dispatcher(lambda turn: Continue(f"{turn.state}+") if turn.state.count("+") < hops else "done")
    if fails:
        with pytest.raises(TurnFailed, match="more than 5 times"):
            send(app, turn())
    else:
        assert send(app, turn()).next_state == "AUTH+++++"


@pytest.mark.parametrize("update", [{"outcome": Continue("NOWHERE")}, {"outcome": Continue(None)}])
def test_a_graph_that_continues_to_no_state_falls_back(flag_on, update):
    assert dispatcher(lambda _: update, states=["AUTH"]).dispatch(turn()).reason == "fallback"


def test_a_key_named_continue_is_still_plain_data():
    outcome = Dispatcher(lambda _: {"message": "hi", "continue": "BOOK"}).dispatch(turn())
    assert (outcome.next_state, outcome.data) == ("AUTH", {"continue": "BOOK"})


def test_a_redelivery_repeats_no_effect_of_any_hop(store_url, charge, charges):
    app = two_states(
        lambda _: charge(1) or Continue("BOOK"), lambda _: charge(2) or "booked", store=store_url
    )
    with app:
        for _ in range(2):
            assert app.dispatch(turn(state="ROUTE", message_id="m1")).message == "booked"
        assert charges == [1, 2]
        conversations = Conversations(app, "ROUTE")
        conversations.send(KEY, "a room")
        assert (conversations.get(KEY).state, len(conversations.get(KEY).history)) == ("BOOK", 2)


def test_a_star_route_is_warned_about(caplog):
    with caplog.at_level(logging.WARNING, "turnout"):
        Dispatcher(lambda _: "legacy", [Route("*", chain(says()))])
    assert "no wildcard" in caplog.text
