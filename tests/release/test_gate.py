"""`turnout gate` and `promote`, on days of traffic that a clock simulates."""

import json
import os
import re
import sys
import time
from datetime import UTC, datetime, timedelta
from itertools import count
from unittest.mock import Mock

import pytest
from typer.testing import CliRunner

from tests.library.support import FLAG, chain
from tests.waiting import eventually
from turnout import ConversationKey, Decline, Dispatcher, Route, Turn
from turnout._app.dispatcher import store_link_of
from turnout._cli.app import app as cli
from turnout._store.evidence import EDGE_TURNS
from turnout._store.runtime_flags import Change, change_flags

APP = "from tests.release.test_gate import build\ndispatcher = build()\n"
CASES = """
- {name: auth, state: AUTH, turns: [{user: oi, expect: {message: ok}}]}
- {name: plans, state: PLANS, turns: [{user: oi, expect: {message: ok}}]}
"""
CONFIG = 'app = "gated:dispatcher"\ngolden = "golden"\n[gate]\nstable_days = 2\nmin_turns_per_day = 5\n'


def node(values):
    said = values["user_input"]
    assert said != "crash"
    if said == "decline":
        raise Decline("<b>not ported</b>")
    return {"outcome": {"message": "other" if said == "differ" else "ok", "handoff": said == "human"}}


def build(**options):
    routes = [Route("AUTH", chain(node), phase=1), Route("PLANS", chain(node), phase=2)]
    return Dispatcher(lambda turn: "ok", routes, **options)


class World:
    """A project folder, and one live worker whose clock can be set back."""

    def __init__(self, folder):
        self.folder, self.ago, self.sessions = folder, timedelta(), count()
        self.worker = build(clock=lambda: datetime.now(UTC) - self.ago)

    def run(self, *words):
        result = CliRunner().invoke(cli, [*words, "--json"], catch_exceptions=False)
        return result.exit_code, json.loads(result.stdout)

    def talk(self, turns, text="oi", state="AUTH", **ago):
        self.ago = timedelta(**ago)
        for _ in range(turns):
            self.worker.dispatch(Turn(ConversationKey("t", "a", str(next(self.sessions))), state, text))
        self.worker.flush()

    def gate(self, phase="2"):
        """The exit status, and the checks that did not pass."""
        status, report = self.run("gate", phase)
        return status, {
            check["name"]: check["result"] for check in report["checks"] if check["result"] != "pass"
        }

    def steady(self, *states):
        for state in states or ["AUTH"]:
            self.run("set", state, "true")
            self.talk(5, state=state, hours=47, minutes=59)
            self.talk(5, state=state, hours=23, minutes=59)
        self.run("drill", "AUTH")

    def configure(self, text):
        (self.folder / "turnout.toml").write_text(CONFIG + text)


@pytest.fixture
def world(tmp_path, monkeypatch, request):
    url = request.getfixturevalue("postgres").new_database() if hasattr(request, "param") else None
    monkeypatch.setenv("TURNOUT_STORE_URL", url or f"sqlite:///{tmp_path}/store.db")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    (tmp_path / "gated.py").write_text(APP)
    (tmp_path / "golden").mkdir()
    (tmp_path / "golden/cases.yaml").write_text(CASES)
    world = World(tmp_path)
    world.configure("")
    yield world
    world.worker.close()
    if module := sys.modules.pop("gated", None):
        module.dispatcher.close()


on_postgres = pytest.mark.parametrize("world", ["postgresql"], indirect=True)


@on_postgres
def test_a_gate_fails_then_holds_then_passes(world):
    assert world.gate() == (1, {"fully on": "fail", "stable": "hold", "drill": "hold"})
    world.run("set", "AUTH", "true")
    assert world.gate() == (3, {"stable": "hold", "drill": "hold"})
    world.steady()
    assert world.gate() == (0, {})
    assert "no legacy baseline" in str(world.run("gate", "2")[1])


def test_every_command_finds_the_store_that_only_the_app_names(world, monkeypatch):
    url = os.environ["TURNOUT_STORE_URL"]
    monkeypatch.delenv("TURNOUT_STORE_URL")
    (world.folder / "gated.py").write_text("1 / 0")
    status, report = world.run("rollback", "AUTH")
    assert (status, bool(re.search("pass --store.*ZeroDivisionError", report["error"], re.S))) == (2, True)
    assert world.run("rollback", "AUTH", "--store", url)[0] == 0

    (world.folder / "gated.py").write_text(APP.replace("build()", f"build(store={url!r})"))
    for command in ("set AUTH 5%", "drill AUTH", "rollback AUTH", "unset AUTH", "diffs", "effects", "prune"):
        assert world.run(*command.split())[0] == 0
    assert world.run("history")[1]["changes"][0]["action"] == "unset"
    world.talk(1)
    for command in ("forget t:a:0", "prune", "set AUTH true"):
        assert world.run(*command.split(), "--store", "")[0] == 2
    ran = CliRunner().invoke(cli, ["forget", "t:a:0"])
    assert (ran.exit_code, url in ran.stderr) == (0, True)


def test_a_state_that_still_declines_is_not_fully_on(world):
    world.steady()
    world.talk(1, "decline", hours=48, minutes=1)
    assert world.gate() == (0, {})
    world.talk(1, "decline", hours=47, minutes=59)
    assert world.gate() == (1, {"fully on": "fail"})
    said = str(world.run("gate", "2")[1])
    assert "its graph declined 1 turn(s) in the last 2 day(s)" in said
    assert "no legacy baseline" in said
    assert "1 turn(s) of AUTH in the last 2 day(s), of which its graph declined 1" in str(world.run("audit"))


def test_declined_shadow_runs_are_no_comparisons_and_promotion_says_so(world):
    world.configure("min_shadow_runs = 3\n")
    world.run("set", "AUTH", "shadow")
    world.talk(4, "decline")
    for matches, expected in ((2, 3), (1, 0)):
        world.talk(matches)
        status, report = world.run("promote", "AUTH", "--dry-run")
        assert status == expected
        assert "the graph declined 4 more, which were not compared" in str(report)


def test_days_are_counted_back_from_now_to_the_minute(world):
    world.run("drill", "AUTH")
    world.talk(1, hours=48, minutes=1)  # on legacy, just before the period
    world.run("set", "AUTH", "true")
    world.talk(100, hours=48, minutes=1)
    world.talk(4, hours=24, minutes=1)
    world.talk(100, hours=23, minutes=59)
    assert world.gate() == (3, {"stable": "hold"})
    world.talk(1, hours=47, minutes=59)
    assert world.gate() == (0, {})


class Edge:
    """A gate that is asked at half past, about turns that are dated from the start of its two days."""

    def __init__(self, world, monkeypatch):
        self.world, now = world, time.time() // 3600 * 3600 + 1800
        self.start = now - 48 * 3600
        monkeypatch.setattr("turnout._release.gate.time", Mock(time=lambda: now))
        world.configure("require_drill = false")
        world.run("set", "AUTH", "true")
        self.talk(5, minute=25 * 60)

    def talk(self, turns, text="oi", state="AUTH", *, minute):
        self.world.talk(turns, text, state, seconds=time.time() - self.start - minute * 60)


@pytest.mark.parametrize(
    ("text", "found"),
    [("decline", {"fully on": "fail"}), ("crash", {"fallbacks": "fail"})],
)
def test_a_bad_turn_counts_in_an_hour_too_busy_to_read_turn_by_turn(world, monkeypatch, text, found):
    edge = Edge(world, monkeypatch)
    edge.talk(5, minute=120)
    edge.talk(1, text, minute=-20)
    edge.talk(EDGE_TURNS, state="PLANS", minute=1)
    assert world.gate() == (0, {})
    edge.talk(1, text, minute=20)
    assert world.gate() == (1, found)


def test_a_busy_hours_turns_from_before_the_period_do_not_speak_for_a_state(world, monkeypatch):
    edge = Edge(world, monkeypatch)
    edge.talk(EDGE_TURNS, state="PLANS", minute=-20)
    edge.talk(100, minute=-10)
    edge.talk(3, minute=10)
    edge.talk(1, "crash", minute=120)
    assert world.gate() == (1, {"stable": "hold", "fallbacks": "fail"})


def test_a_days_count_lacks_unread_turns_but_none_of_the_current_hour(world, monkeypatch):
    edge = Edge(world, monkeypatch)
    for hours in (24, 48):
        edge.talk(EDGE_TURNS, state="PLANS", minute=hours * 60 - 20)
        edge.talk(3, minute=hours * 60 - 10)
    assert "at least 0, 8 turns" in str(world.run("gate", "2")[1])


def test_pruning_a_bad_turn_does_not_open_a_gate(world, monkeypatch):
    edge = Edge(world, monkeypatch)
    edge.talk(5, minute=120)
    edge.talk(1, "decline", minute=10)
    assert world.run("prune", "--days", "1")[1]["deleted"]["turns"] >= 6
    assert world.gate() == (1, {"fully on": "fail"})


def test_one_turn_sent_to_legacy_by_a_flag_holds_but_a_drills_does_not(world):
    from threading import Thread

    from turnout._release.drill import run_drill

    world.steady()
    store, done = store_link_of(world.worker).store, []
    options = {"hold": 30, "interrupted": lambda: bool(done)}
    drill = Thread(target=run_drill, args=(store, "AUTH", Change("drill", "test")), kwargs=options)
    drill.start()
    eventually(lambda: world.worker.standing("AUTH").summary == "legacy")
    world.talk(3)
    done.append(True)
    drill.join()
    assert world.gate() == (0, {})
    world.run("set", "AUTH", "0.001%")
    world.talk(1, hours=47, minutes=59)
    world.run("set", "AUTH", "true")
    assert world.gate() == (3, {"stable": "hold"})


def test_fallbacks_fail_and_outrank_a_hold(world):
    world.run("set", "AUTH", "true")
    world.talk(99)
    world.talk(1, "crash")
    assert world.gate() == (3, {"stable": "hold", "drill": "hold"})
    world.talk(1, "crash")
    assert world.gate() == (1, {"stable": "hold", "drill": "hold", "fallbacks": "fail"})


def test_handoffs_fail_only_beyond_chance(world):
    world.talk(50, days=9)
    world.steady()
    world.talk(1, "human")
    assert world.gate() == (0, {})
    world.talk(4, "human")
    assert world.gate() == (1, {"handoffs": "fail"})


def test_the_golden_suite_must_be_green_and_reach_the_phases_graphs(world):
    world.steady()
    cases = world.folder / "golden/cases.yaml"
    cases.write_text(CASES.replace("PLANS", "AUTH"))
    assert world.gate() == (1, {"golden coverage": "fail"})
    cases.write_text(CASES.replace("user: oi", "user: differ", 1))
    assert world.gate() == (1, {"golden suite": "fail"})
    cases.unlink()
    assert world.gate() == (1, {"golden suite": "fail"})


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("\ufeff# 7\r\n\r\n**Status:** Accepted\r\n", 0),
        ("# 7\n\n## Status\n\nAccepted\n", 0),
        ("Status: proposed\n\nOnce accepted, it holds.", 1),
        ("Status: not accepted", 1),
        ("Status: accepted, then superseded by 9", 1),
        ("# Status page design\n\nStatus codes stay.\n\n| Status | Accepted |", 0),
        ("## Status\n\n- [ ] Proposed\n- [x] Accepted\n- [ ] Rejected", 0),
        ("Status: ~~proposed~~ accepted", 0),
        ("## Status\n\n- [ ] Accepted\n- [x] Proposed", 1),
        ("## Status\n\nAccepted\n\nSuperseded by 9\n\n## Context", 1),
        ("<!-- Status: accepted -->\nStatus: proposed", 1),
        ("Status: ~~accepted~~ withdrawn", 1),
        ("Status: accepted (draft, pending review)", 1),
        ("accepted", 1),
        (None, 1),
    ],
)
def test_a_required_decision_record_must_be_accepted(world, text, status):
    world.configure('require_drill = false\n[phases.1]\nrequires = ["7.md"]')
    if text:
        (world.folder / "7.md").write_text(text)
    assert world.gate("1")[0] == status


def test_the_final_gate_needs_every_phase_and_every_state_that_was_seen(world):
    world.steady()
    assert world.gate("final") == (1, {"fully on": "fail", "stable": "hold"})
    world.steady("PLANS")
    world.talk(1, state="GONE", hours=48, minutes=1)
    assert world.gate("final") == (0, {})
    world.talk(1, state="DONE", hours=3)
    assert world.gate("final") == (1, {"every state routed": "fail"})


def test_the_commands_own_flags_cannot_fool_it(world, monkeypatch):
    world.steady()
    world.run("rollback", "AUTH")
    world.worker.close()
    monkeypatch.setenv("MIGRATE_AUTH_TO_LANGGRAPH", "true")
    assert world.gate() == (1, {"fully on": "fail"})


def test_an_unknown_phase_or_state_is_wrong_usage(world):
    assert [world.run(*words)[0] for words in (["gate", "9"], ["gate", "x"], ["promote", "AUHT"])] == [2] * 3
    world.configure("[gate.states.AUHT]\nstable_days = 1")
    assert world.run("gate", "1")[0] == 2
    world.configure('[promote]\nladder = ["50%", "5%"]')
    assert "must climb" in world.run("promote", "AUTH")[1]["error"]


def promote(world, *options):
    status, report = world.run("promote", "auth", *options)
    return status, report["to"], report["promoted"]


@on_postgres
def test_promote_walks_the_ladder_one_step_for_each_lot_of_evidence(world):
    world.configure('min_shadow_runs = 20\n[promote]\nladder = ["shadow", "80%", "90%", "true"]')
    assert promote(world, "--dry-run") == (0, "shadow", False)
    assert [promote(world), promote(world)] == [(0, "shadow", True), (3, "80%", False)]
    world.talk(20)
    assert [promote(world), promote(world)] == [(0, "80%", True), (3, "90%", False)]
    world.talk(100, hours=1)
    assert promote(world) == (3, "90%", False)
    world.talk(600, hours=1)
    assert [promote(world), promote(world)] == [(0, "90%", True), (3, "true", False)]
    world.talk(20, hours=1)
    assert [promote(world), promote(world)] == [(0, "true", True), (0, None, False)]
    assert world.worker.standing("AUTH").summary == "graph"


def test_promote_says_what_a_canary_waits_for(world):
    def told():
        return str(world.run("promote", "AUTH")[1]["checks"])

    world.configure('[promote]\nladder = ["99.9%", "true"]')
    world.run("set", "AUTH", "99.9%")
    world.talk(100, hours=1)
    world.talk(7)
    assert "7 more will be, 900 s after each began" in told()
    needed = max(map(int, re.findall(r"about (\d+) conversations", told())))
    world.talk(needed - 200, hours=1)
    assert promote(world) == (3, "true", False)
    world.talk(105, hours=1)
    assert promote(world) == (0, "true", True)


def test_promote_stops_at_shadow_differences_and_at_a_red_suite(world):
    world.configure("min_shadow_runs = 20")
    (world.folder / "golden/cases.yaml").write_text(CASES.replace("user: oi", "user: differ"))
    assert promote(world) == (1, "shadow", False)
    world.run("set", "AUTH", "shadow")
    world.talk(19)
    world.talk(1, "differ")
    status, report = world.run("promote", "AUTH")
    assert (status, "19 of 20" in report["checks"][0]["evidence"]) == (1, True)


def test_only_an_operator_lifts_a_rollback(world):
    world.run("set", "AUTH", "true")
    world.talk(10, "crash")
    status, report = world.run("promote", "AUTH")
    assert (status, "auto-rollback" in report["checks"][0]["evidence"]) == (1, True)
    world.run("set", "AUTH", "shadow")
    assert promote(world) == (3, "5%", False)


def test_promote_names_the_source_that_would_hold_its_step_back(world, monkeypatch):
    monkeypatch.setenv("MIGRATE_AUTH_TO_LANGGRAPH", "false")
    eventually(lambda: "env" in str(world.run("status")[1]))
    status, report = world.run("promote", "AUTH")
    assert (status, report["checks"][0]["name"]) == (1, "free to move")


def test_shadow_runs_from_before_a_rollback_do_not_promote_again(world, monkeypatch):
    world.configure("min_shadow_runs = 20")
    world.run("set", "AUTH", "shadow")
    world.talk(20)
    assert promote(world) == (0, "5%", True)
    world.run("rollback", "AUTH")
    world.run("set", "AUTH", "shadow")
    assert promote(world) == (3, "5%", False)
    world.talk(20, hours=-1)
    monkeypatch.setattr("turnout._release.promotion.time", Mock(time=lambda: time.time() + 3600))
    assert promote(world) == (0, "5%", True)


def test_a_good_record_at_a_lower_share_does_not_carry_a_bad_step(world):
    world.configure('[promote]\nladder = ["80%", "90%", "true"]')
    world.run("set", "AUTH", "80%")
    world.talk(2500, hours=2)
    assert promote(world) == (0, "90%", True)
    world.talk(10, hours=1)
    world.talk(6, "crash", hours=1)
    assert promote(world) == (3, "true", False)


def test_a_worker_that_has_not_yet_read_a_step_down_fools_neither_command(world):
    world.steady()
    attached = store_link_of(world.worker)
    with attached.worker._ticking:  # it is live, and stuck on its last reading
        change_flags(attached.store, {FLAG: "shadow"}, Change("set", "test"))
        assert world.gate() == (1, {"fully on": "fail"})
    world.run("set", "AUTH", "80%")
    world.talk(700, hours=1)
    with attached.worker._ticking:
        change_flags(attached.store, {FLAG: "shadow"}, Change("set", "test"))
        assert promote(world, "--timeout", "0") == (3, None, False)


def test_a_failed_drill_outdates_one_that_passed(world):
    world.steady()
    with store_link_of(world.worker).worker._ticking:
        assert world.run("drill", "AUTH", "--timeout", "0")[0] == 1
    assert world.gate() == (3, {"drill": "hold"})
    world.run("drill", "AUTH")
    assert world.gate() == (0, {})


def test_require_gate_asks_the_phases_gate_only_before_the_first_step_onto_the_graph(world):
    def step():
        status, report = world.run("promote", "PLANS", "--dry-run")
        return status, {check["name"] for check in report["checks"] if check["result"] != "pass"}

    gated = "min_shadow_runs = 1\n[promote]\nrequire_gate = true"
    world.configure(gated)
    assert step() == (0, set())
    world.run("set", "PLANS", "5%")
    assert step() == (3, {"canary size"})
    world.run("set", "PLANS", "shadow")
    assert step() == (1, {"shadow", "phase gate", "fully on", "stable", "drill"})
    world.talk(1, state="PLANS")
    world.configure("min_shadow_runs = 1")
    assert step() == (0, set())
    world.configure(gated)
    assert world.run("promote", "PLANS")[1]["promoted"] is False
    world.steady()
    assert step() == (0, set())
