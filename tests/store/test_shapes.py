"""What the ledger, the guard and the commands make of declines, hops and pauses."""

from contextlib import closing, suppress
from itertools import count

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import interrupt

from tests.library.support import FLAG, KEY, chain, says, turn
from tests.store.support import dump
from tests.store.test_effects import report, run
from tests.store.test_samples import fill_at_0002
from turnout import Continue, ConversationKey, Decline, Dispatcher, Guard, Route, TurnFailed, effect
from turnout._guard import visits
from turnout._store.store import Store

CPF = "529.982.247-25"
SESSIONS = count()
on_sqlite = pytest.mark.parametrize("store_url", ["sqlite"], indirect=True)


@pytest.fixture(autouse=True)
def away_from_this_projects_app(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def partly(values):
    said = values["user_input"]
    assert said != "crash"
    if said != "hours":
        raise Decline(f"no refunds yet for {CPF}")
    return {"outcome": "legacy"}


def talk(app, *texts, key=None):
    """Each text in a conversation of its own, unless one is given."""
    for text in texts:
        with suppress(TurnFailed, LookupError):
            app.dispatch(turn(text, key=key or ConversationKey("acme", "debt", str(next(SESSIONS)))))
    app.flush()
    return app.standing("AUTH").summary


def traffic(url):
    return {each["state"]: each["traffic"] for each in report(url, "status")["states"]}


def tallies(url, state):
    with closing(Store(url)) as store:
        visits.score(store, "default", float("inf"))
        return [tally[2:] for tally in visits.read_tallies(store, "default", state, 0)]


def test_declines_are_the_graphs_sightings_and_no_failures(worker, store_url, flag_on):
    assert talk(worker(partly), *["refund"] * 12) == "graph"
    assert tallies(store_url, "AUTH") == [(12, 0, 0, 0)]


@on_sqlite
def test_legacys_own_error_on_a_declined_turn_is_not_held_against_the_graph(worker, store_url, flag_on):
    assert talk(worker(partly, legacy=lambda turn: {}["broken"]), *["refund"] * 12) == "graph"
    assert traffic(store_url)["AUTH"]["legacy"]["failed"] == 12
    assert report(store_url, "diffs")["declines"] == []


@on_sqlite
def test_a_decline_that_would_hide_an_effect_rolls_back(worker, flag_on):
    charge = effect(lambda: None, name="charge")
    assert talk(worker(lambda values: charge() or partly(values)), "refund") == "legacy"


@on_sqlite
def test_a_decline_neither_extends_nor_ends_a_run_of_failures(worker, flag_on):
    app = worker(partly, guard=Guard(consecutive_failures=3))
    assert talk(app, "hours", "crash", "refund", "crash", "refund", key=KEY) == "graph"
    assert talk(app, "crash", key=KEY) == "legacy"


def test_nor_does_it_across_workers_that_each_see_one_turn(worker, flag_on):
    def once(text, key=None):
        return talk(worker(partly, guard=Guard(consecutive_failures=2)), text, key=key)

    assert [once("crash"), once("refund", KEY), once("hours", KEY), once("refund", KEY)] == ["graph"] * 4
    assert [once("crash"), once("refund"), once("crash")] == ["graph", "graph", "legacy"]


def test_a_visit_of_the_released_format_still_counts(store_url, tmp_path, worker, flag_on):
    fill_at_0002(store_url, tmp_path / "released")
    assert talk(worker(partly, guard=Guard(consecutive_failures=2)), "refund", "crash") == "legacy"


def test_declines_are_counted_and_shown_with_their_masked_reason(worker, store_url, monkeypatch):
    for flag in ("shadow", "true"):
        monkeypatch.setenv(FLAG, flag)
        app = worker(partly)
        talk(app, "hours", "refund")
        talk(app, "refund", key=KEY)
    auth = traffic(store_url)["AUTH"]
    assert (auth["graph"]["turns"], auth["legacy"]["turns"], auth["declined"], auth["fallbacks"]) == (
        1,
        5,
        2,
        0,
    )
    assert auth["shadow"] == {
        "match": 1,
        "differ": 0,
        "skipped": 0,
        "dropped": 0,
        "declined": 2,
        "match_rate": 1,
    }
    said = run(store_url, "status").stdout
    assert "Not fully on, for declining: AUTH" in said
    assert "declined 2 more, which were not compared" in said

    found = report(store_url, "diffs", "auth")
    (reason,) = found["declines"]
    assert (reason["sampled"], found["groups"], found["samples"][0]["sampled"]) == (4, [], 1)
    assert reason["why"].startswith("no refunds yet for [cpf] (at ")
    assert "no refunds yet for [cpf]" in run(store_url, "diffs").stdout
    assert CPF not in dump(store_url)
    run(store_url, "forget", str(KEY))
    assert report(store_url, "diffs")["declines"][0]["sampled"] == 2


def test_hops_and_pauses_are_counted_under_their_own_states(store_url, flag_on, monkeypatch):
    monkeypatch.setenv("MIGRATE_REFUND_TO_LANGGRAPH", "true")
    routes = [
        Route("AUTH", chain(lambda _: {"outcome": Continue("REFUND")})),
        Route("REFUND", chain(lambda _: interrupt("Sure?") and {}, says(handoff=True)), resumable=True),
    ]
    with Dispatcher(lambda turn: "legacy", routes, store=store_url, checkpointer=InMemorySaver()) as app:
        asked = app.dispatch(turn("refund"))
        assert app.dispatch(turn("yes", asked.next_state, context=asked.context)).handoff
    counted = {
        state: (of["graph"]["turns"], of["graph"]["handoffs"], of["hops"], of["pauses"], of["resumes"])
        for state, of in traffic(store_url).items()
    }
    assert counted == {"AUTH": (1, 0, 1, 0, 0), "REFUND": (2, 1, 0, 1, 1)}
    assert "Customers took 2 turn(s)." in run(store_url, "status").stdout
    assert (tallies(store_url, "AUTH"), tallies(store_url, "REFUND")) == ([(1, 0, 0, 0)], [(1, 0, 1, 0)])
