import json
import os
import signal
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from tests.databases import free_port
from tests.store.fleet import TURNOUT, engine_of, fleet
from tests.store.fleet_worker import build
from tests.waiting import eventually
from turnout._cli.app import app
from turnout._store import schema

__all__ = ["fleet"]
AUTH = "MIGRATE_AUTH_TO_LANGGRAPH"


def test_a_change_reaches_pre_forked_workers_and_is_on_record(fleet):
    worker = fleet.start(forks=3)
    ran = fleet.run("set", "auth", "TRUE", "--by", "ana", "--reason", "[red]ramp")
    assert (ran.exit_code, engine_of(worker)) == (0, "graph")
    assert "4 of 4 live workers confirmed in" in ran.stdout
    assert fleet.json("rollback", AUTH.lower())["confirmed"] == 4
    assert engine_of(worker) == "legacy"
    changes = fleet.json("history", "AUTH")["changes"]
    assert [(c["action"], c["before"], c["after"]) for c in changes] == [
        ("rollback", "TRUE", "false"),
        ("set", "", "TRUE"),
    ]
    assert changes[1]["author"] == "ana"
    assert "[red]ramp" in fleet.run("history").stdout


def test_the_history_has_the_value_that_was_in_force(fleet):
    def replaced_by_a_rollback():
        fleet.run("set", "AUTH", "true")
        fleet.run("set", "AUTH", "25%", "--dispatcher", "default")
        fleet.run("rollback", "--all")
        return fleet.json("history", "AUTH")["changes"][0]["before"]

    with build(store=fleet.url):
        assert replaced_by_a_rollback() == "25%"
        with build(store=fleet.url, name="other"):
            assert replaced_by_a_rollback() == "25% for default; true for other"


@pytest.mark.parametrize("store_url", ["sqlite"], indirect=True)
def test_a_script_that_sets_1_is_told_that_it_means_everyone(fleet):
    command = [TURNOUT, "set", "AUTH", "acme=1,0", "--store", fleet.url]
    keyboard, terminal = os.openpty()  # a script that is started by hand keeps the terminal as its input
    with os.fdopen(keyboard), os.fdopen(terminal) as stdin:
        ran = subprocess.run(command, stdin=stdin, capture_output=True, text=True, check=False, timeout=60)
    assert "acme=1,0 means acme=true,0. For a share, write acme=1%,0." in ran.stderr
    assert f"Stored {AUTH}=acme=1,0" in ran.stdout


def test_a_paused_worker_is_named_and_a_killed_one_is_not_waited_for(fleet):
    worker = fleet.start()
    with build(store=fleet.url):
        fleet.pause(worker)
        ran = fleet.run("rollback", "AUTH", "--timeout", "60")
        assert ran.exit_code == 1
        assert "1 of 2 live workers confirmed" in ran.stdout
        assert f"pid {worker.pid}, last heard" in ran.stdout
        again = fleet.run("rollback", "AUTH")
        assert again.exit_code == 0
        assert f"pid {worker.pid}, silent for" in again.stdout

        worker.send_signal(signal.SIGCONT)
        eventually(lambda: fleet.json("set", "AUTH", "true")["confirmed"] == 2)
        worker.kill()
        worker.wait()
        after = fleet.json("rollback", "AUTH")
        assert (after["succeeded"], after["workers"], after["silent"]) == (True, 1, [])


def test_with_no_live_worker_the_change_is_stored_but_is_not_success(fleet):
    ran = fleet.run("set", "AUTH", "25%")
    assert ran.exit_code == 1
    assert "No live worker" in ran.stdout
    with build(store=fleet.url) as later:
        assert later.standing("AUTH").summary == "25%"
    assert fleet.run("unset", "AUTH").exit_code == 1


def test_a_mistake_writes_nothing(fleet):
    build(store=fleet.url).close()
    for arguments, said in [
        (["set", "AUTH", "flase"], "Accepted values"),
        (["set", "AUTH", "25"], "Accepted values"),
        (["set", "AUTH", " "], "Accepted values"),
        (["set", "AUTH", "a\udc80=true"], "Accepted values"),
        (["set", "AUHT", "true"], 'Did you mean "AUTH"?'),
        (["rollback", "contracter"], 'Did you mean "CONTRACTOR"?'),
        (["rollback", "AUTH", "--dispatcher", "defualt"], 'Did you mean "default"?'),
        (["rollback"], "--all"),
        (["rollback", "AUTH", "--all"], "--all"),
        (["drill", "CONTRACTOR"], "one state"),
    ]:
        ran = fleet.run(*arguments, "--json")
        assert ran.exit_code == 2
        assert said in json.loads(ran.stdout)["error"]
    assert fleet.rows(schema.flag_changes) == []


def test_another_source_holding_a_state_back_is_not_success(fleet, monkeypatch):
    monkeypatch.setenv(AUTH, "10%")
    with build(store=fleet.url):
        ran = fleet.run("set", "AUTH", "50%")
        assert ran.exit_code == 1
        assert f"held back by {AUTH}=10% (env)" in ran.stdout
        assert fleet.run("set", "AUTH", "shadow:5%").exit_code == 0
        ran = fleet.run("unset", "AUTH")
        assert ran.exit_code == 0
        assert "AUTH is now 10%" in ran.stdout


def test_a_worker_with_no_legacy_cannot_roll_back_and_others_can_be_changed_alone(fleet):
    with build(None, store=fleet.url, name="done"), build(store=fleet.url) as other:
        assert fleet.run("set", "AUTH", "true").exit_code == 0
        assert fleet.run("rollback", "AUTH", "--dispatcher", "default").exit_code == 0
        assert other.standing("AUTH").summary == "legacy"
        for command in ("rollback", "drill"):
            ran = fleet.run(command, "AUTH")
            assert ran.exit_code == 1
            assert "no legacy to go back to" in ran.stdout
        alone = fleet.run("drill", "AUTH", "--dispatcher", "done")
        assert (alone.exit_code, "Held on legacy" in alone.stdout) == (1, False)


def test_states_rolled_back_together_are_lifted_one_by_one(fleet):
    assert fleet.json("rollback", "--all")["flags"] == {"MIGRATE_TO_LANGGRAPH": "false"}
    with build(store=fleet.url) as worker:
        assert fleet.run("unset", "migrate_to_langgraph").exit_code == 0
        assert fleet.run("set", "contractor", "true").exit_code == 0
        assert fleet.run("rollback", "--all").exit_code == 0
        assert fleet.run("set", "AUTH", "true").exit_code == 0
        assert [worker.standing(state).summary for state in ("AUTH", "PLANS")] == ["graph", "legacy"]


def test_a_drill_is_recorded_and_leaves_the_flag_as_it_was(fleet):
    assert fleet.run("drill", "AUTH").exit_code == 1
    with build(store=fleet.url) as worker:
        fleet.run("set", "AUTH", "25%")
        ran = fleet.run("drill", "auth")
        assert (ran.exit_code, worker.standing("AUTH").summary) == (0, "25%")
        assert "meanwhile" not in ran.stdout
        assert "held on legacy for a drill" in fleet.run("history").stdout
    recorded = [(row.dispatcher, row.confirmed, row.passed) for row in fleet.rows(schema.drills)]
    assert recorded == [("*", 0, False), ("default", 1, True)]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda n: n.name)
def test_an_interrupted_drill_lets_go_and_does_not_pass(fleet, number):
    with build(store=fleet.url) as worker:
        fleet.run("set", "AUTH", "true")
        hold = "1" if number == signal.SIGKILL else "600"
        drill = fleet.spawn(TURNOUT, "drill", "AUTH", "--hold", hold, "--timeout", "1")
        eventually(lambda: worker.standing("AUTH").summary == "legacy")
        drill.send_signal(number)
        assert drill.wait() != 0
        eventually(lambda: worker.standing("AUTH").summary == "graph")
    assert [row.passed for row in fleet.rows(schema.drills)] == ([] if number == signal.SIGKILL else [False])


def test_a_change_made_during_a_drill_stands(fleet):
    with build(store=fleet.url) as worker:
        fleet.run("set", "AUTH", "true")
        drill = fleet.spawn(TURNOUT, "drill", "AUTH", "--hold", "600")
        eventually(lambda: worker.standing("AUTH").summary == "legacy")
        fleet.run("rollback", "AUTH", "--by", "ana")
        drill.terminate()
        assert "Changed meanwhile by ana" in drill.communicate()[0]
        assert str(worker.standing("AUTH").decided_by) == f"{AUTH}=false (store)"


def test_a_rollback_imports_neither_the_app_nor_langgraph(tmp_path):
    (tmp_path / "turnout.toml").write_text("not toml")
    command = [sys.executable, "-X", "importtime", TURNOUT, "rollback", "AUTH"]
    ran = subprocess.run(
        [*command, "--store", "sqlite:///s.db"], cwd=tmp_path, capture_output=True, text=True
    )
    assert f"Stored {AUTH}=false" in ran.stdout
    assert "sqlalchemy" in ran.stderr
    assert "langgraph" not in ran.stderr


def test_a_missing_or_unreachable_store_is_a_plain_message(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ran = CliRunner().invoke(app, ["rollback", "AUTH"])
    assert ran.exit_code == 2
    assert "TURNOUT_STORE_URL" in ran.stderr
    url = f"postgresql://ana:s3cret@127.0.0.1:{free_port()}/db"
    ran = CliRunner().invoke(app, ["rollback", "AUTH"], env={"TURNOUT_STORE_URL": url})
    assert ran.exit_code == 1
    assert "The store cannot be used" in ran.stderr
    assert "s3cret" not in ran.output
