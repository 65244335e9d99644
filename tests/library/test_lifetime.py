"""A finished turn is freed at once, and does not wait for the garbage collector."""

import gc
import weakref

import pytest

from tests.library.support import FLAG, chain, dispatcher, says, turn
from turnout import query


class Manager:
    pass


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("flag", ["false", "true"])
def test_nothing_holds_a_turn_that_was_answered(monkeypatch, flag, intercept):
    monkeypatch.setenv(FLAG, flag)
    app, manager = dispatcher(says(), intercept=intercept), Manager()
    alive = weakref.ref(manager)
    gc.disable()
    try:
        app.dispatch(turn(deps=manager))
        del manager
        assert alive() is None
    finally:
        gc.enable()


@pytest.mark.parametrize("keys", [["callbacks"], ["callbacks", "configurable"]])
def test_a_graph_that_keeps_a_nodes_config_still_runs_after_the_turn(monkeypatch, keys):
    monkeypatch.setenv(FLAG, "true")
    kept = {}

    @query
    def balance():
        return 10

    def answer(values, config):
        kept.update({key: config[key] for key in keys})
        return {"outcome": str(balance())}

    assert dispatcher(answer).dispatch(turn()).message == "10"
    assert chain(says("summary")).invoke({}, kept)["outcome"] == {"message": "summary"}
