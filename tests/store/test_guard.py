import random
import time
from datetime import UTC, datetime, timedelta

import pytest

from debt_assistant.sandbox.server import Fault, Response, Sandbox, SandboxServer
from scripts import simulate_guard
from tests.library.support import FLAG, KEY, crash, does, says, turn
from tests.library.test_journal import recorder
from tests.waiting import eventually
from turnout import ConversationKey, Guard, RollbackEvent, TurnFailed
from turnout._guard import canary
from turnout._guard.visits import read_tallies, score
from turnout._store.runtime_flags import Change, change_flags, history
from turnout._store.store import Store


class Clock:
    now = datetime(2026, 3, 1, tzinfo=UTC)

    def __call__(self):
        return self.now


@pytest.fixture
def store(store_url):
    return Store(store_url)


def set_flag(store, value):
    return change_flags(store, {FLAG: value}, Change("set", "test"))


def talk(app, sessions, text="oi", tenant="acme"):
    return [app.dispatch(turn(text, key=ConversationKey(tenant, "debt", str(each)))) for each in sessions]


def close_the_window(app, clock):
    clock.now += timedelta(minutes=15)
    app.flush()


def as_told(values):
    return {"outcome": {"message": "ok", "handoff": values["user_input"] == "human"}}


@pytest.mark.parametrize(
    ("rows", "expected"),
    [([(0.1, 3, 0)], 111.8441), ([(0.1, 5, 45)], 0.1603), ([(0.05, 2, 9), (0.25, 12, 10)], 86.0772), ([], 1)],
)
def test_the_evidence_has_its_known_values(rows, expected):
    assert canary.two_arm(rows) == pytest.approx(expected, abs=5e-5)


@pytest.mark.parametrize("share", [0.1, 0.5])
def test_an_equal_canary_read_after_every_bad_conversation_rarely_alarms(share):
    dice, alarms = random.Random(share), 0
    for _ in range(1000):
        on_graph = 0
        for seen in range(1, 101):
            if dice.random() < share:
                on_graph += 1
                if canary.two_arm([(share, on_graph, seen - on_graph)]) >= canary.ROLL_BACK_AT:
                    alarms += 1
                    break
    assert 0 < alarms <= 10


def test_simulated_canaries_through_the_real_guard(tmp_path):
    store = Store(f"sqlite:///{tmp_path}/store.db")
    assert simulate_guard.canary(store, "equal", "50%", {}, 1000) is None
    for metric in canary.METRICS:
        assert simulate_guard.canary(store, metric, "50%", {metric: 5}, 2000)[0] == metric


@pytest.mark.parametrize(
    ("end", "alarms", "misses"), [(("slow", 40), 1, 0), (("handoff", 40), 1, 3), (None, 0, 3)]
)
def test_the_simulation_fails_a_guard_that_is_jumpy_mistaken_or_asleep(monkeypatch, end, alarms, misses):
    monkeypatch.setattr(simulate_guard, "canary", lambda *_: end)
    assert len(simulate_guard.false_alarms(None, "50%", 5, 100)) == alarms
    assert len(simulate_guard.catches(None, "50%", "slow", 5)) == misses


def test_a_worse_canary_is_rolled_back_everywhere_once_its_window_has_closed(worker, store):
    set_flag(store, "25%")
    clock, events = Clock(), []
    app, other = (worker(as_told, clock=clock, observers=[events.append]) for _ in range(2))
    talk(app, range(60), "human")
    app.flush()
    assert app.standing("AUTH").summary == "25%"
    close_the_window(app, clock)
    eventually(lambda: app.standing("AUTH").summary == other.standing("AUTH").summary == "legacy")
    other.flush()
    (event,) = eventually(lambda: [event for event in events if isinstance(event, RollbackEvent)])
    change = history(store)[0]
    assert (change.action, change.after, change.evidence) == ("auto-rollback", "false", event.evidence)
    assert (event.evidence["metric"], event.evidence["legacy_bad"]) == ("handoff", 0)


def test_conversations_count_once_within_their_window_and_forced_tenants_not_at_all(worker, store):
    set_flag(store, "vip=true,held=false,50%")
    app = worker(as_told, clock=(clock := Clock()))
    on_graph = sum(outcome.engine == "graph" for outcome in talk(app, range(10)))
    for tenant in ("vip", "held"):
        talk(app, range(10), "human", tenant)
    first = next(n for n in range(10) if talk(app, [n])[0].engine == "graph")
    talk(app, [first] * 5, "human")
    clock.now += timedelta(minutes=16)
    talk(app, range(10), "human")
    app.flush()
    expected = {(0.5, True, on_graph, 0, 1, 0), (0.5, False, 10 - on_graph, 0, 0, 0)}
    assert set(read_tallies(store, "default", "AUTH", 0)) == expected


def test_a_few_fallbacks_do_not_roll_a_healthy_graph_back_but_many_do(worker, store):
    set_flag(store, "true")
    app = worker(lambda values: {"outcome": str(1 / int(values["user_input"]))}, clock=(clock := Clock()))
    for number in range(300):
        talk(app, [number], "0" if number % 100 == 0 else "1")
    close_the_window(app, clock)
    assert app.standing("AUTH").summary == "graph"
    for number in range(300, 400):
        talk(app, [number], "0" if number % 4 == 0 else "1")
    close_the_window(app, clock)
    assert history(store)[0].evidence["metric"] == "failed"


def test_a_run_of_failures_trips_at_once_and_a_lift_starts_afresh(worker, store):
    set_flag(store, "true")
    app = worker(crash, clock=(clock := Clock()), guard=Guard(consecutive_failures=4))
    talk(app, range(3))
    app.flush()
    assert app.standing("AUTH").summary == "graph"
    talk(app, [3])
    app.flush()
    assert talk(app, [4])[0].reason == "flag_off"
    set_flag(store, "true")
    eventually(lambda: app.standing("AUTH").summary == "graph")
    talk(app, [5])
    close_the_window(app, clock)
    assert app.standing("AUTH").summary == "graph"


@pytest.mark.usefixtures("flag_on")
def test_a_refused_effect_trips_and_is_posted_to_the_webhook(worker):
    class Pager(Sandbox):
        def handle(self, request):
            return Response()

    charge, _ = recorder()
    with SandboxServer({"pager": (pager := Pager())}):
        pager.inject(Fault("500"))
        app = worker(
            does(lambda: charge(1)), crash, legacy=lambda turn: charge(2), guard=Guard(webhook=pager.url)
        )
        with pytest.raises(TurnFailed):
            app.dispatch(turn())
        app.flush()
    assert app.explain(KEY, "AUTH").source == "store"
    assert [request.json()["evidence"]["tripwire"] for request in pager.requests] == ["refused_effect"] * 2


@pytest.mark.usefixtures("flag_on")
def test_it_can_be_switched_off_and_has_nothing_to_do_without_legacy(worker, store):
    off, finished = worker(crash, guard=None), worker(crash, says(), legacy=None)
    for _ in range(12):
        off.dispatch(turn())
        with pytest.raises(TurnFailed):
            finished.dispatch(turn())
    off.flush()
    finished.flush()
    assert history(store) == []


@pytest.mark.parametrize("restarts", [False, True])
def test_a_verdict_is_reached_when_another_process_did_the_scoring(worker, store, restarts):
    set_flag(store, "25%")
    app = worker(as_told, clock=(clock := Clock()))
    talk(app, range(60), "human")
    app.close() if restarts else app.flush()
    score(store, "default", clock.now.timestamp())  # as `promote` does, or a worker that then dies
    if restarts:
        app = worker(as_told, clock=clock)
    else:
        talk(app, range(60, 70))
    app.flush()
    assert history(store)[0].action == "auto-rollback"


def test_failures_within_the_window_count_though_another_worker_scored_too_soon(worker, store):
    set_flag(store, "true")
    clock = Clock()
    app = worker(lambda values: {"outcome": str(1 / int(values["user_input"]))}, clock=clock)
    ahead = worker(clock=lambda: clock.now + timedelta(minutes=20))
    talk(app, range(30), "1")
    app.flush()
    ahead.flush()
    talk(app, [0, 0], "0")
    app.flush()
    assert read_tallies(store, "default", "AUTH", 0) == [(1.0, True, 30, 1, 0, 0)]
    talk(app, range(1, 6), "0")
    app.flush()
    assert history(store)[0].evidence["graph_bad"] > 1


@pytest.mark.parametrize("minutes", [-20, 20])
def test_windows_go_by_the_databases_clock_when_a_machines_is_wrong(worker, store, mocker, minutes):
    set_flag(store, "true")
    wrong = mocker.patch("turnout._guard.visits.time", time=lambda: time.time() + 60 * minutes)
    with worker(clock=lambda: datetime.fromtimestamp(wrong.time(), UTC)) as app:
        talk(app, range(3))
    mocker.stop(wrong)
    assert score(store, "default", time.time() - 600) == set()
    assert score(store, "default", time.time() + 60) == {"AUTH"}
