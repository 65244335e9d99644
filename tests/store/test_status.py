import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from tests.library.support import dispatcher
from tests.release.project import project
from tests.store.fleet import fleet
from tests.store.fleet_worker import build
from turnout import ConversationKey, Turn, TurnFailed, effect
from turnout._store import schema

__all__ = ["fleet", "project"]
AUTH = "MIGRATE_AUTH_TO_LANGGRAPH"


def play(dispatcher, *texts):
    for text in texts:
        key = ConversationKey("acme", "debt", "1")
        dispatcher.dispatch(Turn(key=key, state="AUTH", user_input=text, message_id=text))
    dispatcher.flush()


def test_live_workers_outrank_the_commands_environment_and_may_disagree(fleet, monkeypatch):
    fleet.start(forks=1, **{AUTH: "true"})
    monkeypatch.setenv(AUTH, "false")
    auth = fleet.json("status")["states"][0]
    assert (auth["summary"], auth["workers"], auth["disagreeing"]) == ("graph", 2, [])
    assert fleet.json("explain", "AUTH", "a:b:c")["mode"] == "graph"
    with build(store=fleet.url):
        assert "Workers disagree on the flags of AUTH" in fleet.run("status").stdout
        [other] = fleet.json("explain", "AUTH", "a:b:c")["disagreeing"]
        assert (other["mode"], other["workers"]) == ("legacy", 1)


def test_traffic_is_counted_from_the_hourly_roll_up_alone(fleet):
    with build(store=fleet.url) as worker:
        fleet.run("set", "AUTH", "shadow")
        play(worker, "a", "b", "c", "differ")
        fleet.run("set", "AUTH", "true")
        play(worker, "d", "human", "crash")
        with fleet.store.transaction() as db:
            db.execute(schema.turns.delete())
            db.execute(schema.comparisons.delete())
        traffic = fleet.json("status")["states"][0]["traffic"]
        said = fleet.run("status").stdout
    assert (traffic["legacy"]["turns"], traffic["graph"]["turns"], traffic["fallbacks"]) == (5, 2, 1)
    assert traffic["graph"]["handoffs"] == 1
    counts = {"match": 3, "differ": 1, "skipped": 0, "dropped": 0, "declined": 0}
    assert traffic["shadow"] == {**counts, "match_rate": 0.75}
    assert "75%" in said
    assert max(map(len, said.splitlines())) <= 100


def test_a_turn_that_nobody_answered_is_a_failure_and_no_fallback(fleet):
    with build(lambda turn: 1 / 0, store=fleet.url) as worker:
        fleet.run("set", "AUTH", "true")
        with suppress(TurnFailed):
            play(worker, "crash")
    traffic = fleet.json("status")["states"][0]["traffic"]
    assert (traffic["legacy"]["failed"], traffic["fallbacks"]) == (1, 0)


def test_hours_and_dispatcher_narrow_the_count(fleet):
    def slow(turn):
        time.sleep(0.05)
        return "hello"

    with build(
        slow, store=fleet.url, name="old", clock=lambda: datetime.now(UTC) - timedelta(hours=30)
    ) as old:
        play(old, "a")
    with build(store=fleet.url) as new:
        play(new, "a", "b")

    def legacy(*options):
        return fleet.json("status", "--dispatcher", *options)["states"][0]["traffic"]["legacy"]

    assert (legacy("old")["turns"], legacy("default")["turns"]) == (0, 2)
    earlier = legacy("old", "--hours", "48")
    assert earlier["turns"] == 1
    assert earlier["p95"] == earlier["p50"] >= 0.05
    assert "--dispatcher" in fleet.run("explain", "AUTH", "a:b:c").stderr


def test_effects_in_doubt_are_counted(fleet):
    @effect
    def charge() -> str:
        raise TimeoutError

    with build(lambda turn: charge(), store=fleet.url) as worker, suppress(TimeoutError):
        play(worker, "pay")
    assert "Effects in doubt: 1." in fleet.run("status").stdout


def test_with_no_live_worker_and_a_broken_app_the_stores_flags_still_show(fleet, project):
    project.append("raise RuntimeError('broken')")
    assert "No worker has ever reported here" in fleet.run("status").stdout
    build(store=fleet.url).close()
    fleet.run("set", "AUTH", "25%")
    status = fleet.json("status")
    assert (status["dispatchers"][0]["flags_from"], status["states"][0]["summary"]) == ("last_report", "25%")
    assert "failed to import" in status["problems"][0]


def test_commands_count_as_neither_workers_nor_traffic(fleet, project, monkeypatch):
    monkeypatch.setenv("TURNOUT_STORE_URL", fleet.url)
    fleet.run("set", "AUTH", "true")
    assert project.json("explain", "AUTH", "a:b:c")["source"] == "store"
    assert project.json("status")["dispatchers"][0]["flags_from"] == "app"
    assert fleet.run("rollback", "AUTH").exit_code == 1
    assert fleet.rows(schema.workers) == fleet.rows(schema.hours) == []


def test_settings_that_no_worker_reads_are_listed(fleet, tmp_path):
    (tmp_path / "flags").write_text("false\n")
    shared = {"MIGRATE_AUHT_TO_LANGGRAPH": "false", "MIGRATE_BILLING_TO_LANGGRAPH": "true"}
    fleet.start(TURNOUT_FLAGS_FILE=str(tmp_path / "flags"), **shared)
    assert len(fleet.json("status")["problems"]) == 3
    with dispatcher(route={"group": "BILLING"}, store=fleet.url, name="billing"):
        misspelt, bare = fleet.json("status", "--dispatcher", "default")["problems"]
    assert misspelt.endswith(f"(env) has no effect. No route reads it. Did you mean {AUTH}?")
    assert bare.startswith("Line 1 of the flags file")


def test_the_report_of_a_worker_that_looks_for_no_strays_is_read(fleet):
    build(store=fleet.url).close()
    [worker] = fleet.rows(schema.workers)
    report = {key: value for key, value in worker.report.items() if key != "strays"}
    with fleet.store.transaction() as db:
        db.execute(schema.workers.update().values(report=report))
    assert fleet.json("status")["states"][0]["state"] == "AUTH"


def test_with_no_store_the_commands_own_settings_are_checked(project, monkeypatch):
    monkeypatch.setenv("MIGRATE_TO_LANGRAPH", "false")
    [problem] = project.json("status")["problems"]
    assert problem.endswith("Did you mean MIGRATE_TO_LANGGRAPH?")
