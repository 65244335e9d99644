"""Where the host's code runs: `thread_context` on our threads, and async observers on the host's loop."""

import asyncio
import threading
from contextlib import contextmanager, nullcontext, suppress

import pytest

from tests.library.support import FLAG, crash, dispatcher, does, says, send_async, turn
from tests.waiting import eventually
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


@pytest.mark.usefixtures("flag_on")
@pytest.mark.parametrize("send", [lambda app, asked: app.dispatch(asked), send_async])
def test_a_graph_with_a_timeout_meets_a_used_thread_only_if_the_host_tidies_them(send):
    local, met = threading.local(), []

    def leave_a_session():
        met.append(hasattr(local, "session"))
        local.session = object()

    def meets_a_session(**options):
        send(dispatcher(does(leave_a_session), says(), route={"timeout": 60}, **options), turn())
        return met[-1]

    eventually(lambda: meets_a_session(thread_context=nullcontext))
    assert not any(meets_a_session() for _ in range(5))


@pytest.mark.usefixtures("flag_on")
def test_a_graph_that_hangs_on_a_used_thread_holds_up_no_other_and_the_thread_ends_when_idle(monkeypatch):
    monkeypatch.setattr("turnout._runtime.spare_threads._IDLE_SECONDS", 0.001)
    release, threads = threading.Event(), []

    def answer(work, timeout):
        note = does(lambda: threads.append(threading.current_thread()))
        app = dispatcher(note, does(work), says(), route={"timeout": timeout}, thread_context=nullcontext)
        return app.dispatch(turn()).engine

    assert answer(lambda: release.wait(60), timeout=0.05) == "legacy"
    assert {answer(int, timeout=60) for _ in range(20)} == {"graph"}
    release.set()
    eventually(lambda: not any(thread.is_alive() for thread in threads))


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
