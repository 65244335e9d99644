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


def test_work_that_keeps_a_nodes_callbacks_still_runs_after_the_turn(monkeypatch):
    monkeypatch.setenv(FLAG, "true")
    kept = {}

    @query
    def balance():
        return 10

    def answer(values, config):
        kept["callbacks"] = config["callbacks"]
        return {"outcome": str(balance())}

    assert dispatcher(answer).dispatch(turn()).message == "10"
    assert chain(says("summary")).invoke({}, kept)["outcome"] == {"message": "summary"}
