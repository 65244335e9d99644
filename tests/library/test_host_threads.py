"""Where the host's code runs: `thread_context` on our threads, and async observers on the host's loop."""

import asyncio
import threading
from contextlib import contextmanager, suppress

import pytest

from tests.library.support import FLAG, crash, dispatcher, does, says, send_async, turn
from turnout import ConfigError, ShadowEvent, TurnFailed, effect


class Host:
    """Notes, for each piece of its code, whether that thread was inside the context."""

    def __init__(self):
        self.inside, self.seen = set(), []

    @contextmanager
    def context(self):
        self.inside.add(threading.get_ident())
        try:
            yield
        finally:
            self.inside.remove(threading.get_ident())

    def look(self, *_):
        self.seen.append(threading.get_ident() in self.inside)
        return "legacy"


async def async_node(values):
    return {}


@pytest.mark.usefixtures("flag_on")
@pytest.mark.parametrize(
    ("first", "route", "seen"),
    [
        (does(int), {}, [False, False]),
        (does(int), {"timeout": 60}, [True, False]),
        (async_node, {}, [True, False]),
    ],
)
def test_a_sync_caller_enters_it_only_for_code_that_leaves_its_thread(first, route, seen):
    host = Host()
    app = dispatcher(
        first, does(host.look), crash, legacy=host.look, route=route, thread_context=host.context
    )
    assert (app.dispatch(turn()).reason, host.seen, host.inside) == ("fallback", seen, set())


@pytest.mark.usefixtures("flag_on")
def test_an_async_caller_enters_it_for_the_graph_legacy_and_deferred_effects():
    host = Host()
    notify = effect(name="notify")(lambda: host.look())
    legacy = lambda turn: {"message": host.look(), "effects": [notify.defer()]}  # noqa: E731
    send_async(dispatcher(does(host.look), crash, legacy=legacy, thread_context=host.context), turn())
    assert (host.seen, host.inside) == ([True] * 3, set())
    send_async(dispatcher(does(host.look), says()), turn())
    assert host.seen[3:] == [False]


def test_a_shadow_run_and_its_adapters_are_inside_it(monkeypatch):
    monkeypatch.setenv(FLAG, "shadow")
    host = Host()
    with dispatcher(
        does(host.look), says(), route={"to_outcome": host.look}, thread_context=host.context
    ) as app:
        app.dispatch(turn())
        app.flush()
    assert host.seen == [True, True]


def test_it_cannot_hide_a_failed_effect_and_must_be_a_factory():
    charge = effect(name="charge")(lambda: 1 / 0)
    legacy = lambda turn: {"message": "paid", "effects": [charge.defer()]}  # noqa: E731
    with pytest.raises(TurnFailed, match="ZeroDivisionError"):
        send_async(dispatcher(legacy=legacy, thread_context=lambda: suppress(Exception)), turn())
    with pytest.raises(ConfigError, match="thread_context"):
        dispatcher(thread_context=suppress(Exception))


def test_async_observers_of_async_turns_and_their_shadow_runs_are_on_the_hosts_loop(monkeypatch):
    monkeypatch.setenv(FLAG, "shadow")

    async def host():
        heard = asyncio.Queue()

        async def observer(event):
            await heard.put((type(event), asyncio.get_running_loop()))

        await dispatcher(observers=[observer]).adispatch(turn())
        events = dict([await asyncio.wait_for(heard.get(), 30) for _ in range(2)])
        assert (ShadowEvent in events, set(events.values())) == (True, {asyncio.get_running_loop()})

    asyncio.run(host())


@pytest.mark.parametrize("flushes", [False, True])
def test_an_async_observer_finishes_though_the_hosts_loop_ends_or_is_held_up(flushes):
    events = []

    async def observer(event):
        await asyncio.sleep(0.05)
        events.append(event)

    async def host():
        await (app := dispatcher(observers=[observer])).adispatch(turn())
        if flushes:
            app.flush()
            assert events

    asyncio.run(host())
    assert len(events) == 1
