"""A finished turn is freed at once, and does not wait for the garbage collector."""

import gc
import weakref

import pytest

from tests.library.support import FLAG, dispatcher, says, turn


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
