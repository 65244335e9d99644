"""What the page shows, and what its forms do, over HTTP."""

import html
import os
import re
import time
from contextlib import closing

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import interrupt

from tests.console.conftest import SCRIPT
from tests.library.support import chain
from tests.release.test_gate import CASES, build, on_postgres
from tests.waiting import eventually
from turnout import Continue, ConversationKey, Dispatcher, Route, Turn, TurnFailed, effect
from turnout._guard.monitor import ACTION as AUTOMATIC
from turnout._release import rollout
from turnout._store.runtime_flags import Change, change_flags
from turnout._store.store import Store

SIGNED = {"name": "Ana", "reason": "ramp"}


def golden_results(operator):
    return set(re.findall(r'>(\w+)</span>\s*<th scope="row"> golden suite<', operator.section("gates")))


def roll_back_as_the_guard():
    with closing(Store(os.environ["TURNOUT_STORE_URL"])) as store:
        change_flags(store, {"MIGRATE_AUTH_TO_LANGGRAPH": "false"}, Change(AUTOMATIC, "guard", "It crashed."))


@on_postgres
def test_set_and_roll_back_reach_the_worker_and_the_history(world, console):
    operator = console()
    assert "Roll back AUTH" not in operator.page()
    result = operator.press("/set", state="AUTH", step="25%", **SIGNED)
    assert re.search(r"1 of 1 live workers confirmed in \d", result)
    assert world.worker.standing("AUTH").summary == "25%"
    assert re.search(r"AUTH=25%.*store, by Ana.*Roll back AUTH", operator.section("states"), re.S)
    operator.press("/set", state="PLANS", value="pilot=true,5%", **SIGNED)
    assert "AUTH is back on legacy" in operator.press("/rollback", state="AUTH")
    assert [world.worker.standing(state).summary for state in ("AUTH", "PLANS")] == ["legacy", "by tenant"]
    operator.press("/rollback-all")
    assert world.worker.standing("PLANS").summary == "legacy"
    assert "unset → 25%" in operator.section("history")


def test_an_automatic_rollback_is_on_top_and_an_older_page_cannot_lift_it(world, console):
    operator = console()
    world.run("set", "AUTH", "true")

    def seen():
        return re.search(r'name="seen" value="(\d+)"', operator.page())[1]

    before = seen()
    assert "Nothing needs attention" in operator.section("attention")
    world.talk(10, "crash")
    eventually(lambda: world.worker.standing("AUTH").summary == "legacy")
    reason = world.run("history")[1]["changes"][0]["reason"]
    attention = html.unescape(operator.section("attention"))
    assert "AUTH was rolled back automatically" in attention
    assert reason in attention
    assert "changed by guard" in operator.press("/set", state="AUTH", step="true", seen=before, **SIGNED)
    assert world.worker.standing("AUTH").summary == "legacy"
    operator.press("/set", state="AUTH", step="5%", seen=seen(), **SIGNED)
    assert "automatically" not in operator.section("attention")


def test_a_rollback_that_lands_while_a_set_is_checked_stands(world, console, mocker):
    operator = console()
    world.run("set", "AUTH", "5%")
    seen = re.search(r'name="seen" value="(\d+)"', operator.page())[1]
    check = rollout.change_flags

    def overtaken(*arguments):
        roll_back_as_the_guard()
        return check(*arguments)

    mocker.patch.object(rollout, "change_flags", overtaken)
    assert "Nothing was changed" in operator.press("/set", state="AUTH", step="true", seen=seen, **SIGNED)
    assert world.run("history")[1]["changes"][0]["author"] == "guard"


def test_an_automatic_rollback_shows_before_any_worker_reports_it(world, console, mocker):
    operator = console()
    world.run("set", "AUTH", "true")
    mocker.patch("turnout._store.fleet.SILENT_SECONDS", 600)
    mocker.patch("turnout._store.worker.Worker._tell")
    roll_back_as_the_guard()
    page = operator.page()
    assert re.search("AUTH was rolled back automatically.*Some workers still run its graph", page, re.S)
    assert "This lifts an automatic rollback" in page


def test_an_invalid_flag_and_workers_that_disagree_need_attention(world, console):
    class Mistyped:
        name = "mistyped"

        def read(self, *_):
            return {"MIGRATE_AUTH_TO_LANGGRAPH": "ture"}

    other = build(flag_sources=[Mistyped()])
    try:
        operator = console()
        eventually(lambda: "Workers disagree on the flags of AUTH" in operator.section("attention"))
        assert "=ture (mistyped) is not valid" in operator.section("attention")
        assert "held back by" in operator.press("/set", state="AUTH", step="true", **SIGNED)
    finally:
        other.close()


def test_an_effect_in_doubt_needs_attention(world, console):
    @effect
    def charge():
        raise TimeoutError

    payments = Dispatcher(lambda turn: charge(), name="payments")
    with pytest.raises((TurnFailed, TimeoutError)):
        payments.dispatch(Turn(ConversationKey("t", "a", "1"), "PAY", "oi", message_id="1"))
    payments.close()
    assert "1 effect(s) in doubt and 0 owed in payments" in console().section("attention")
    assert "payments" not in console(dispatcher="default").page()


def test_a_broken_app_costs_only_the_gates_and_no_worker_is_not_a_success(world, console):
    (world.folder / "gated.py").write_text("1 / 0")
    world.run("set", "AUTH", "true")
    world.worker.close()
    operator = console()
    assert "ZeroDivisionError" in operator.section("gates")
    assert "no live worker" in operator.section("attention")
    result = operator.press("/rollback", state="AUTH")
    assert "not in effect everywhere" in result
    assert "No live worker" in result
    assert "AUTH=false" in operator.section("states")


def test_a_store_that_is_down_says_how_else_to_roll_back(world, console):
    (world.folder / "broken.db").write_text("not a database" * 100)
    answer = console(f"sqlite:///{world.folder}/broken.db").get("/")
    assert answer.status_code == 503
    assert re.search("The store is down.*flags file", answer.text, re.S)


@on_postgres
def test_charts_put_each_turn_in_its_period_and_engine(world, console):
    world.talk(7, hours=72)
    world.run("set", "AUTH", "true")
    world.talk(3, hours=3)
    world.talk(1, "human", hours=3)
    world.talk(2, "crash", hours=5)
    operator = console()

    def points(**query):
        found = re.findall(
            r"<title>([\w ]+), .+?: ([\d.]+)</title>", operator.section("charts", **query).split("Latency")[0]
        )
        return [(name, float(value)) for name, value in found if float(value)]

    day = [("Legacy", 2), ("Graph", 4), ("Graph fell back", 2), ("Graph", 25)]
    assert points() == day
    assert points(hours=168) == [("Legacy", 7), *day]
    assert points(state="PLANS", dispatcher="default") == []


def test_the_golden_suite_is_green_only_after_a_recent_green_run(world, console, monkeypatch, request):
    monkeypatch.setenv("PYTHONPATH", str(request.config.rootpath), prepend=os.pathsep)
    world.run("drill", "AUTH")
    operator = console()
    assert golden_results(operator) == {"HOLD"}
    assert not operator.project.playing
    assert not re.search(r'<summary><span class="pill pass', operator.page())

    def play():
        operator.press("/golden")
        eventually(lambda: not operator.project.playing)

    play()
    assert golden_results(operator) == {"PASS"}
    assert re.search(r'<summary><span class="pill pass.*?May phase 1', operator.page(), re.S)
    assert re.search(r"last ran \d+ s ago", operator.page())
    with monkeypatch.context() as later:
        later.setattr("turnout._console.project.GREEN_SECONDS", time.time() - operator.project.golden.at)
        assert golden_results(operator) == {"HOLD"}
    (world.folder / "golden/cases.yaml").write_text(CASES.replace("ok", "wrong"))
    play()
    assert golden_results(operator) == {"FAIL"}
    status = world.run("status")[1]
    assert len(status["dispatchers"][0]["workers"]) == 1
    assert {state["traffic"][on]["turns"] for state in status["states"] for on in ("legacy", "graph")} == {0}


@on_postgres
def test_bad_input_is_a_message_and_changes_nothing(world, console):
    operator = console()
    good = {"state": "AUTH", "value": "true", **SIGNED}
    mistakes = [{"value": ""}, {"step": "5%"}, {"name": " "}, {"reason": ""}, {"state": ""}]
    mistakes += [
        {field: text} for field in ("state", "value", "dispatcher") for text in (SCRIPT, "a\0", "9" * 5000)
    ]
    for mistake in mistakes:
        operator.cookies.clear()  # or the last name given stands in for a missing one
        result = operator.press("/set", **{**good, **mistake})
        assert "Nothing was changed" in result
        assert "<script" not in result
    assert operator.post("/set", data={"value": "x" * 20_000}).status_code == 413
    assert operator.post("/set", files={"value": b"true"}).status_code == 415
    assert operator.get("/?hours=x&state=%00&dispatcher=%ff&result=none").status_code == 200
    assert world.run("history")[1]["changes"] == []


def test_declines_are_shown_with_their_reason_as_text(world, console):
    for flag, turns in (("shadow", 1), ("true", 2)):
        world.run("set", "AUTH", flag)
        world.talk(turns, "decline")
    operator = console()
    states, declines = operator.section("states"), operator.section("declines")
    assert "2 declined</a>, so not fully on" in states
    assert "1 declined</a> in shadow" in states
    assert "fell back" not in states + operator.section("attention")
    assert html.escape("<b>not ported</b>") in declines
    assert "in 3 sampled turn(s)" in declines


def test_hops_and_pauses_are_shown(world, console):
    world.run("set", "AUTH", "true")
    routes = [Route("AUTH", chain(lambda _: {"outcome": interrupt("Sure?")}), resumable=True)]
    with Dispatcher(lambda turn: Continue("AUTH"), routes, checkpointer=InMemorySaver()) as worker:
        worker.dispatch(Turn(ConversationKey("t", "a", "s"), "ROUTE", "oi"))
    states = console().section("states")
    assert "1 went on to another state" in states
    assert "1 paused, 0 resumed" in states
