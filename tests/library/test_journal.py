import asyncio
import itertools
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.tools import tool
from pydantic import SecretStr
from structlog.testing import capture_logs

from tests.library.support import crash, dispatcher, does, says, turn
from turnout import ConfigError, TurnFailed, TurnoutError, carry, effect, idempotency_key, query
from turnout.testing import Chat

pytestmark = pytest.mark.usefixtures("flag_on")


def recorder(fails=(), **options):
    """An effect, and the list of what it really did. Its first calls raise the errors in `fails`."""
    done, errors = [], list(fails)

    @effect(name="charge", **options)
    def charge(amount, note="x"):
        done.append(amount)
        if errors:
            raise errors.pop(0)
        return f"charge-{len(done)}"

    return charge, done


def statuses(failure):
    return [(call.args["amount"], call.status) for call in failure.value.effects]


def test_outside_a_turn_an_effect_is_a_plain_call():
    charge, done = recorder()
    assert [charge(object), charge(object)] == ["charge-1", "charge-2"]
    assert len(done) == 2


def test_the_same_call_again_gets_the_first_result_however_it_is_written(send):
    charge, done = recorder()
    app = dispatcher(lambda values: {"outcome": f"{charge(10)} {charge(note='x', amount=10.0)} {charge(20)}"})
    assert send(app, turn()).message == "charge-1 charge-1 charge-2"
    send(app, turn())
    assert done == [10, 20, 10, 20]


def test_legacy_claims_what_the_failed_graph_did_and_asked(send):
    charge, done = recorder()
    amounts = itertools.count(100)
    quote = query(lambda: {"amount": next(amounts)})

    def graph():
        price = quote()
        charge(price["amount"])
        price["amount"] = 0

    def legacy(turn):
        return f"{charge(quote()['amount'])} {quote()['amount']}"

    outcome = send(dispatcher(does(graph), crash, legacy=legacy), turn())
    assert (outcome.message, done) == ("charge-1 101", [100])
    assert [(call.name, call.status) for call in outcome.effects] == [("charge", "performed")]


def test_other_arguments_are_refused_even_if_legacy_swallows_it(send):
    charge, done = recorder()

    def legacy(turn):
        with suppress(Exception):
            charge(20)
        return charge(10)

    with pytest.raises(TurnFailed, match="other arguments") as failure:
        send(dispatcher(does(lambda: charge(10)), crash, legacy=legacy), turn())
    assert (done, statuses(failure)) == ([10], [(10, "performed"), (20, "refused")])


@pytest.mark.parametrize("fails", [[], [TimeoutError()]])
def test_a_reply_may_not_hide_what_was_or_may_have_been_done(send, fails):
    charge, _ = recorder(fails)
    sent = []
    notify = effect(name="notify")(lambda: sent.append(1))
    app = dispatcher(
        does(lambda: charge(10)), crash, legacy=lambda t: {"message": "", "effects": [notify.defer()]}
    )
    with pytest.raises(TurnFailed, match="would hide") as failure:
        send(app, turn())
    assert (sent, failure.value.outcome) == ([], None)


@pytest.mark.parametrize(
    ("options", "runs"),
    [
        ({}, 1),
        ({"idempotent": True}, 2),
        ({"not_performed": lambda error: isinstance(error, OSError)}, 2),
        ({"not_performed": OSError}, 2),
        ({"not_performed": (KeyError, ValueError)}, 1),
        ({"not_performed": lambda result: result["failed"]}, 1),
    ],
)
def test_a_call_that_raised_runs_again_only_when_that_is_safe(send, options, runs):
    charge, done = recorder([OSError("lost reply")], **options)

    def legacy(turn):
        try:
            return charge(10)
        except OSError as error:
            return str(error)

    outcome = send(dispatcher(does(lambda: charge(10)), legacy=legacy), turn())
    assert (len(done), outcome.message) == (runs, "charge-2" if runs == 2 else "lost reply")


def test_a_result_that_says_nothing_was_done_need_not_be_claimed():
    charge, _ = recorder(not_performed=lambda result: result == "charge-1")
    assert dispatcher(does(lambda: charge(10)), crash).dispatch(turn()).message == "legacy"


def test_legacy_waits_for_a_call_still_running_and_the_abandoned_graph_is_refused(send):
    started, release, refused, done = threading.Event(), threading.Event(), threading.Event(), []

    @effect
    def charge(amount):
        started.set()
        release.wait(20)
        done.append(amount)
        return "paid"

    def graph():
        charge(10)
        try:
            charge(20)
        except TurnFailed:
            refused.set()

    def legacy(turn):
        assert started.is_set()
        threading.Timer(0.05, release.set).start()
        return charge(10)

    assert send(dispatcher(does(graph), legacy=legacy, route={"timeout": 1}), turn()).message == "paid"
    assert refused.wait(20)
    assert done == [10]


def test_one_key_with_other_arguments_is_refused():
    charge, done = recorder(key=lambda note, **_: note)
    with pytest.raises(TurnFailed, match="key"):
        dispatcher(does(lambda: [charge(10, "deal-1"), charge(20, "deal-1")]), says()).dispatch(turn())
    assert done == [10]


class TestDeferred:
    def test_runs_only_after_the_graph_has_ended_well(self, send):
        charge, done = recorder()
        decide = says(effects=[charge.defer(10)])
        assert send(dispatcher(decide, crash), turn()).effects == ()
        assert done == []
        outcome = send(dispatcher(decide), turn())
        direct = send(dispatcher(crash, legacy=lambda turn: charge(amount=10)), turn())
        assert outcome.effects == direct.effects
        assert done == [10, 10]

    def test_that_raises_keeps_the_decision(self, send):
        charge, done = recorder([OSError()])
        app = dispatcher(says(next_state="DONE", effects=[charge.defer(1), charge.defer(2)]))
        with pytest.raises(TurnFailed) as failure:
            send(app, turn())
        assert (failure.value.outcome.next_state, done) == ("DONE", [1])
        assert statuses(failure) == [(1, "in_doubt"), (2, "not_performed")]

    def test_that_reports_doing_nothing_stops_the_reply(self):
        charge, _ = recorder(not_performed=lambda result: True)
        with pytest.raises(TurnFailed) as failure:
            dispatcher(says(effects=[charge.defer(1)])).dispatch(turn())
        assert (failure.value.outcome.message, statuses(failure)) == ("graph", [(1, "not_performed")])

    def test_keeps_its_arguments_as_they_were_and_may_be_a_key_of_its_own(self):
        charge, done = recorder()
        amounts = [1]
        call = charge.defer(amounts)
        amounts.append(2)
        dispatcher(lambda values: {"outcome": "ok", "effects": [call]}).dispatch(turn())
        assert done == [[1]]

    def test_works_on_async_methods(self, send):
        class Gateway:
            sent = ()

            @effect(ignore=["self"])
            async def text(self, code):
                self.sent += (code,)

        gateway = Gateway()
        outcome = send(dispatcher(says(effects=[gateway.text.defer("1")])), turn())
        assert (gateway.sent, outcome.effects[0].args) == (("1",), {"code": "1"})


def test_an_argument_that_is_not_json_is_named_before_anything_runs():
    charge, done = recorder()
    with pytest.raises(ConfigError, match='"note" of charge'):
        dispatcher(legacy=lambda turn: charge(1, note=object())).dispatch(turn(state="DONE"))
    assert done == []


@pytest.mark.parametrize(
    ("options", "cause"),
    [({}, 'ignore=["self"]'), ({"ignore": ["self"], "key": lambda **_: None}, "is empty")],
)
def test_a_call_that_cannot_be_compared_is_logged_even_if_the_engine_swallows_the_error(options, cause):
    class Calendar:
        @effect(name="book", **options)
        def book(self, slot): ...

    def legacy(turn):
        with suppress(ConfigError):
            Calendar().book("10:30")
        return "Sorry."

    with capture_logs() as logs:
        dispatcher(legacy=legacy).dispatch(turn(state="DONE"))
    [logged] = [log for log in logs if log["event"] == "mark.unusable"]
    assert (logged["log_level"], logged["function"]) == ("error", "book")
    assert cause in logged["error"]


def test_equal_amounts_and_ignored_text_make_the_same_call():
    charge, done = recorder(ignore=["note"])
    dispatcher(does(lambda: [charge(Decimal("10.0"), "a"), charge(Decimal("10.00"), "b")]), says()).dispatch(
        turn()
    )
    assert len(done) == 1


def test_effects_inside_a_marked_call_are_claimed_with_it():
    charge, done = recorder()
    ask_crew = query(name="ask")(lambda: charge(1))
    checkout = effect(name="checkout")(lambda: charge(2))
    both = lambda *_: f"{ask_crew()} {checkout()}"  # noqa: E731
    assert dispatcher(does(both), crash, legacy=both).dispatch(turn()).message == "charge-1 charge-2"
    assert done == [1, 2]


def test_an_idempotent_rerun_sees_the_world_as_it_is_now():
    made = []
    find = query(name="find")(lambda: list(made))

    @effect(idempotent=True)
    def create():
        if idempotency_key() not in find():
            made.append(idempotency_key())
            raise TimeoutError
        return "found"

    assert dispatcher(does(create), legacy=lambda turn: create()).dispatch(turn()).message == "found"
    assert len(made) == 1


def test_idempotency_keys_follow_the_business_key_or_else_the_message():
    keyed = effect(name="a", key=lambda deal: deal)(lambda deal: idempotency_key())
    plain = effect(name="b")(lambda deal: idempotency_key())
    app = dispatcher(lambda values: {"outcome": f"{keyed(1)} {plain(1)}"})
    keys = [app.dispatch(turn(message_id=message)).message.split() for message in ("m", "m", "n", None, None)]
    assert len({by_key for by_key, _ in keys}) == 1
    assert keys[0] == keys[1]
    assert len({by_message for _, by_message in keys}) == 4
    with pytest.raises(TurnoutError, match="inside"):
        idempotency_key()


def test_parallel_calls_on_carried_threads_perform_once():
    charge, done = recorder()

    def graph():
        with ThreadPoolExecutor(8) as pool:
            assert set(pool.map(carry(charge), [10] * 32)) == {"charge-1"}

    assert dispatcher(does(graph), says()).dispatch(turn()).engine == "graph"
    assert done == [10]


def test_a_thread_that_dropped_the_journal_is_logged_once():
    stray = effect(name="stray")(lambda _: None)
    with capture_logs() as logs, ThreadPoolExecutor(1) as pool:
        dispatcher(does(lambda: list(pool.map(stray, [1, 2]))), says()).dispatch(turn())
    assert [log["effect"] for log in logs if log["event"] == "effect.outside_turn"] == ["stray"]


@pytest.mark.extras
def test_it_works_under_the_tool_decorators_of_both_engines(send):
    from crewai.tools import tool as crew_tool

    done = []

    @effect(name="refund")
    def refund(order: str) -> str:
        """Refund an order."""
        done.append(order)
        return "refunded"

    @effect(name="refund")
    async def refund_async(order: str) -> str:
        """Refund an order."""
        await asyncio.sleep(0)
        done.append(order)
        return "refunded"

    async def node(values):
        await tool(refund_async).ainvoke({"order": "1"})

    app = dispatcher(node, crash, legacy=lambda turn: crew_tool("refund")(refund).run(order="1"))
    assert (send(app, turn()).message, done) == ("refunded", ["1"])


def test_a_retry_that_did_nothing_does_not_clear_the_doubt():
    charge, _ = recorder(
        [TimeoutError(), ConnectionRefusedError()], idempotent=True, not_performed=ConnectionError
    )
    with pytest.raises(TurnFailed) as failure:
        dispatcher(does(lambda: charge(1)), legacy=lambda turn: charge(1)).dispatch(turn())
    assert statuses(failure) == [(1, "in_doubt")]


@pytest.mark.parametrize("options", [{"idempotent": True}, {"not_performed": OSError}])
def test_running_an_effect_again_does_not_repeat_what_it_called(options):
    charge, done = recorder()
    amounts = itertools.count()

    @effect(**options)
    def checkout():
        charge(next(amounts))
        raise OSError

    with pytest.raises(TurnFailed):
        dispatcher(does(checkout), legacy=lambda turn: checkout()).dispatch(turn())
    assert done == [0]


def test_a_graph_that_another_dispatcher_acted_for_does_not_fall_back(send):
    charge, done = recorder()
    inner = dispatcher(lambda values: {"outcome": charge(1)})
    with pytest.raises(TurnFailed) as failure:
        send(dispatcher(does(lambda: inner.dispatch(turn())), crash, legacy=inner.dispatch), turn())
    assert (done, statuses(failure)) == ([1], [(1, "performed")])


@pytest.mark.parametrize(
    ("a", "b", "runs"), [(SecretStr("a"), SecretStr("b"), 2), (Decimal("100.00"), 100, 1)]
)
def test_arguments_are_compared_by_value(a, b, runs):
    charge, done = recorder()
    dispatcher(does(lambda: [charge(a), charge(b)]), says()).dispatch(turn())
    assert len(done) == runs


def test_a_coroutine_is_not_taken_for_a_result():
    hidden = effect(name="hidden")(lambda: asyncio.sleep(0))
    with pytest.raises(ConfigError, match="coroutine"):
        dispatcher(legacy=lambda turn: hidden()).dispatch(turn(state="DONE"))


calls = st.lists(st.integers(0, 3), max_size=5)


@given(calls, calls)
def test_whatever_the_engines_call_nothing_runs_twice_and_no_reply_hides_it(by_graph, by_legacy):
    charge, done = recorder()
    app = dispatcher(
        does(lambda: list(map(charge, by_graph))),
        crash,
        legacy=lambda turn: str(list(map(charge, by_legacy))),
    )
    try:
        told = [call.args["amount"] for call in Chat(app, "AUTH").send("oi").effects]
        assert set(by_graph) <= set(by_legacy)
    except TurnFailed as failure:
        told = [call.args["amount"] for call in failure.effects if call.status == "performed"]
        assert by_graph != by_legacy
    assert Counter(done) == Counter(set(told))


@pytest.mark.parametrize("key", ["order_id", lambda order_id: order_id, lambda order, **_: order])
def test_a_key_that_could_not_be_called_is_refused_when_marking(key):
    with pytest.raises(ConfigError, match="all of its arguments by keyword"):
        effect(key=key)(lambda order_id, cents: None)


def test_a_mark_above_a_tool_is_told_where_it_belongs():
    with pytest.raises(ConfigError, match="under any @tool"):
        effect(tool("book", description="Book.")(lambda day: day))
