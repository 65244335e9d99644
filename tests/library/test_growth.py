"""Masking and comparing do work in proportion to what they are given. Calls are counted, not timed."""

import json
import sys
import threading
from contextlib import contextmanager
from copy import deepcopy
from itertools import count

import pytest
from langgraph.checkpoint.memory import InMemorySaver

from tests.library.support import FLAG, crash, dispatcher, turn
from tests.library.test_parity import calling, outcome, paths
from turnout.masking import StandIns, mask
from turnout.parity import compare

LIMIT = 3_000_000


class TooMuchWork(BaseException):
    pass


@contextmanager
def counting():
    """Counts Python calls on this thread and on those that start meanwhile."""
    calls = count()

    def profile(frame, event, arg):
        if event == "call" and next(calls) > LIMIT:
            raise TooMuchWork

    threading.setprofile(profile)
    sys.setprofile(profile)
    try:
        yield calls
    finally:
        sys.setprofile(None)
        threading.setprofile(None)


def work(action, *arguments):
    with counting() as calls:
        action(*arguments)
    return next(calls)


def assert_linear(action, size):
    action(2)  # imports and compiles patterns
    assert work(action, 4 * size) < 5 * work(action, size) < LIMIT


def cross_linked(size):
    debts = [{"n": n, "name": "Ana"} for n in range(size)]
    for debt in debts:
        debt["others"] = [other for other in debts if other is not debt]
    return {"debts": debts}


def doubling(depth):
    value = {"n": 0, "name": "Ana"}
    for _ in range(depth):
        value = {"left": value, "right": value}
    return value


TANGLES = pytest.mark.parametrize("tangle", [cross_linked, doubling])


@TANGLES
@pytest.mark.parametrize("rewrite", [mask, StandIns(b"secret").value], ids=["mask", "stand-ins"])
def test_a_tangled_value_is_masked_into_json_of_bounded_size(tangle, rewrite):
    with counting():
        text = json.dumps(rewrite([tangle(25), "Oi, Ana"]))
    assert "Ana" not in text
    assert len(text) < 500_000


def test_a_shared_value_is_masked_in_each_place_by_the_keys_there():
    shared = ["abc"]
    assert mask({"a": shared, "senha": shared, "b": shared}) == {
        "a": ["abc"],
        "senha": ["[secret]"],
        "b": ["abc"],
    }


@TANGLES
def test_equal_tangled_contexts_match(tangle):
    with counting():
        assert compare(outcome(context=tangle(25)), outcome(context=tangle(25))) == ()


def test_a_difference_on_a_cycle_is_reported_once():
    graph = cross_linked(25)
    graph["debts"][0]["n"] = -1
    assert paths(outcome(context=cross_linked(25)), outcome(context=graph)) == ["context.debts.0.n"]


def test_ignoring_one_path_to_a_shared_value_excuses_no_other():
    def context(n):
        shared = {"n": n}
        shared["self"] = shared
        return outcome(context={"a": shared, "b": shared})

    assert paths(context(1), context(2), ignore=["context.a"]) == ["context.b.n"]


def test_a_shared_value_differs_at_each_of_its_paths():
    legacy, graph = (outcome(context=dict.fromkeys("ab", shared)) for shared in ([1], [2]))
    assert paths(legacy, graph) == ["context.a.0", "context.b.0"]


@TANGLES
def test_a_fallback_with_a_tangled_turn_is_answered(tangle):
    with dispatcher(crash) as app, pytest.MonkeyPatch.context() as patch:
        patch.setenv(FLAG, "true")
        with counting():
            assert app.dispatch(turn(context=tangle(25), metadata=tangle(25))).reason == "fallback"


@TANGLES
def test_a_tangled_context_is_checkpointed(flag_on, tangle):
    with dispatcher(checkpointer=(saver := InMemorySaver())) as app, counting():
        app.dispatch(turn(context=tangle(25)))
    (saved,) = saver.list(None)
    assert saved.checkpoint["channel_values"]["outcome"] == {"message": "graph"}


def test_a_shadow_run_with_many_differences_is_linear(monkeypatch):
    monkeypatch.setenv(FLAG, "shadow")

    def reverse(values):
        return {"outcome": {"message": "legacy", "context": {"debts": values["context"]["debts"][::-1]}}}

    def shadow(size):
        events = []
        with dispatcher(reverse, observers=[events.append]) as app:
            app.dispatch(turn(context={"debts": [{"ref": f"PED-{n}"} for n in range(size)]}))
            app.flush()
        assert [len(event.differences) for event in events if hasattr(event, "differences")] == [size]

    assert_linear(shadow, 50)


@pytest.mark.parametrize(
    ("change", "options", "differing"),
    [
        ({}, {}, 0),
        ({"at": 1}, {"ignore": ["effects.*.at"]}, 0),
        ({"at": 1}, {"rules": {"effects.sms.at": lambda old, new: True}}, 0),
        ({"text": "10 reais"}, {"rules": {"effects": "facts"}}, 0),
        ({"at": 1}, {}, 1),
    ],
)
def test_many_calls_in_another_order_are_paired_in_linear_work(change, options, differing):
    def pair(size):
        calls = [("sms", {"to": [n], "at": 0, "text": "R$ 10"}) for n in range(size)]
        changed = [(name, {**deepcopy(args), **change}) for name, args in reversed(calls)]
        found = paths(calling(*calls), calling(*changed), **options)
        assert found.count("effects.sms.at") == size * differing
        assert differing or not found

    assert_linear(pair, 48)


def test_the_one_wrong_call_among_many_is_found():
    calls = [("sms", {"to": n, "cents": 100}) for n in range(100)]
    changed = [("sms", {"to": n, "cents": 100 + (n == 7)}) for n in reversed(range(100))]
    assert paths(calling(*calls), calling(*changed)) == ["effects.sms.cents"]
