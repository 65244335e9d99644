import json
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest
from typer.testing import CliRunner

from tests.library.support import KEY, says, turn
from tests.library.test_journal import recorder
from tests.store.support import dump
from turnout import Conversations, EffectInDoubt, TurnFailed, effect, idempotency_key
from turnout._cli.app import app as cli
from turnout._store.schema import calls, workers
from turnout._store.store import Store


def run(url, *arguments):
    return CliRunner().invoke(cli, [*map(str, arguments), "--store", url], catch_exceptions=False)


def report(url, *arguments):
    return json.loads(run(url, *arguments, "--json").stdout)


def age(url, seconds, *columns):
    with closing(Store(url)) as store, store.transaction() as db:
        for column in columns:
            db.execute(column.table.update().values({column: column - seconds}))


def settle(url, call, *how):
    return run(url, "effects", call["id"][:8], *how, "--reason", "asked the bank", "--by", "ana")


@pytest.fixture
def doubted(worker, store_url):
    """A charge that timed out: the dispatcher, the idempotency keys that it was run with, and its listing."""
    keys = []

    @effect(name="charge", key=lambda **_: "a-1")
    def charge(cpf: str, amount: int) -> int:
        keys.append(idempotency_key())
        if len(keys) == 1:
            raise TimeoutError("[bold]no answer")
        return 2

    app = worker(legacy=lambda turn: f"charge {charge('529.982.247-25', 1250)}")
    with pytest.raises(TimeoutError):
        app.dispatch(turn(message_id="m-1"))
    (call,) = report(store_url, "effects")["effects"]
    return app, keys, call


def test_a_call_that_raised_is_listed_masked(doubted, store_url):
    _, keys, call = doubted
    assert (call["conversation"], call["cause"], call["idempotency_key"]) == (str(KEY), "raised", keys[0])
    assert call["arguments"] == {"cpf": "[cpf]", "amount": 1250}
    said = run(store_url, "effects").stdout
    assert "TimeoutError: [bold]no answer" in said
    assert (call["message_id"], "message id       m-1" in said) == ("m-1", True)
    assert f"--reason TEXT --store {store_url}" in said
    assert report(store_url, "effects", "--dispatcher", "other") == {"effects": []}


@pytest.mark.parametrize("message_id", ["m-1", "m-2"])
@pytest.mark.parametrize(
    ("how", "reply", "runs"),
    [(["--performed", "--result", "7"], "charge 7", 1), (["--not-performed"], "charge 2", 2)],
)
def test_the_next_turn_follows_the_settlement(doubted, store_url, how, reply, runs, message_id):
    app, keys, call = doubted
    assert settle(store_url, call, *how).exit_code == 0
    assert '"author":"ana","reason":"asked the bank"' in dump(store_url, "turnout_calls")
    again = settle(store_url, call, "--performed", "--result", "8")
    assert (again.exit_code, "ana recorded it" in again.stdout) == (1, True)
    assert (app.dispatch(turn(message_id=message_id)).message, len(keys)) == (reply, runs)
    assert "No effect is in doubt" in run(store_url, "effects").stdout
    assert message_id not in dump(store_url, "turnout_calls")


def test_an_answer_about_one_try_does_not_settle_a_later_one(worker, store_url):
    @effect(name="charge", key=lambda: "a-1")
    def charge():
        raise TimeoutError

    def doubt_after_a_try():
        with pytest.raises(TimeoutError):
            app.dispatch(turn(message_id="m-1"))
        return report(store_url, "effects")["effects"][0]

    app = worker(legacy=lambda turn: charge())
    first = doubt_after_a_try()
    assert first["version"] in run(store_url, "effects").stdout
    answer = ("--not-performed", "--if-version", first["version"])
    assert settle(store_url, first, *answer).exit_code == 0
    second = doubt_after_a_try()
    assert settle(store_url, first, *answer).exit_code == 1
    assert [each["version"] for each in report(store_url, "effects")["effects"]] == [second["version"]]


def test_a_result_that_was_left_out_can_be_added(doubted, store_url):
    app, keys, call = doubted
    settle(store_url, call, "--performed")
    with pytest.raises(EffectInDoubt, match="already run"):
        app.dispatch(turn())
    settle(store_url, call, "--performed", "--result", "7")
    assert (app.dispatch(turn()).message, len(keys)) == ("charge 7", 1)


def test_a_result_that_does_not_fit_can_be_replaced(doubted, store_url):
    app, keys, call = doubted
    assert call["id"][:12] in settle(store_url, call, "--performed", "--result", '{"id": 7}').stdout
    with pytest.raises(EffectInDoubt, match="--replace"):
        app.dispatch(turn())
    assert "add --replace" in settle(store_url, call, "--performed", "--result", "7").stdout
    undone = settle(store_url, call, "--not-performed", "--replace")
    assert (undone.exit_code, "--replace" in undone.stdout) == (1, False)
    assert settle(store_url, call, "--performed", "--result", "7", "--replace").exit_code == 0
    assert (app.dispatch(turn()).message, len(keys)) == ("charge 7", 1)


def test_a_result_that_a_worker_recorded_cannot_be_replaced(doubted, store_url):
    app, _, call = doubted
    settle(store_url, call, "--not-performed")
    app.dispatch(turn())
    assert settle(store_url, call, "--performed", "--result", "7", "--replace").exit_code == 1
    assert app.dispatch(turn()).message == "charge 2"


def test_a_command_says_when_it_has_made_a_new_store(tmp_path):
    url = f"sqlite:///{tmp_path}/elsewhere.db"
    first, second = (run(url, "effects").stderr for _ in range(2))
    assert (f"there was no store at {tmp_path}/elsewhere.db" in first, second) == (True, "")


def test_mistakes_change_nothing(doubted, store_url):
    *_, call = doubted
    mistakes = [
        (call, []),
        (call, ["--performed", "--not-performed"]),
        (call, ["--performed", "--result", "pay-1"]),
        (call, ["--not-performed", "--result", "1"]),
        *(({"id": wrong}, ["--performed"]) for wrong in ("%%%%", "", "zzzzzz")),
    ]
    assert {settle(store_url, target, *how).exit_code for target, how in mistakes} == {2}
    assert run(store_url, "effects", call["id"], "--performed").exit_code == 2
    assert len(report(store_url, "effects")["effects"]) == 1


@contextmanager
def paused(worker, url):
    """A worker that is inside a charge and silent until the block ends. Gives its listing and its legacy."""
    started, wake = threading.Event(), threading.Event()

    @effect(name="charge", key=lambda: "a-1")
    def charge() -> str:
        if started.is_set():
            return "retried"
        started.set()
        wake.wait(30)
        return "true result"

    app = worker(legacy=lambda turn: charge())
    with ThreadPoolExecutor() as pool, closing(Store(url)) as store:
        running = pool.submit(app.dispatch, turn())
        try:
            assert started.wait(20)
            assert report(url, "effects") == {"effects": []}
            with store.connection() as db:
                refused = settle(url, db.execute(calls.select()).one()._asdict(), "--not-performed")
            assert (refused.exit_code, "worker is alive" in refused.stdout) == (1, True)
            app.close()
            age(url, 60, calls.c.at, workers.c.seen_at)
            (call,) = report(url, "effects")["effects"]
            yield call, worker(legacy=lambda turn: charge())
        finally:
            wake.set()
        running.result()


@pytest.mark.parametrize("how", ["--performed", "--not-performed"])
def test_a_worker_that_wakes_records_the_true_result(worker, store_url, how):
    with paused(worker, store_url) as (call, other):
        assert call["cause"] == "worker_silent"
        assert "may only be paused" in settle(store_url, call, how).stdout
    assert other.dispatch(turn()).message == "true result"


def test_a_worker_that_wakes_after_a_retry_changes_nothing(worker, store_url):
    with paused(worker, store_url) as (call, other):
        age(store_url, 600, calls.c.at, workers.c.seen_at)
        assert report(store_url, "effects")["effects"][0]["cause"] == "worker_gone"
        settle(store_url, call, "--not-performed")
        assert other.dispatch(turn()).message == "retried"
    assert other.dispatch(turn()).message == "retried"


@pytest.mark.usefixtures("flag_on")
def test_what_a_failed_turn_owes_is_listed_until_it_is_settled(worker, store_url):
    charge, _ = recorder([OSError()])
    app = worker(says(effects=[charge.defer(1), charge.defer(2)]))
    with pytest.raises(TurnFailed):
        Conversations(app, "AUTH").send(KEY, "oi", message_id="m-1")
    raised, owed = report(store_url, "effects")["effects"]
    assert (raised["cause"], owed["cause"], owed["arguments"]["amount"]) == ("raised", "owed", 2)
    assert owed["message_id"] == "m-1"
    settle(store_url, owed, "--performed")
    assert [call["id"] for call in report(store_url, "effects")["effects"]] == [raised["id"]]


def test_a_user_with_no_name_can_settle_and_roll_back(doubted, store_url, mocker):
    mocker.patch("getpass.getuser", side_effect=KeyError)
    _, _, call = doubted
    arguments = ("effects", call["id"], "--performed", "--reason", "asked the bank")
    assert run(store_url, *arguments).exit_code == 0
    assert f"uid {os.getuid()} recorded it" in run(store_url, *arguments).stdout
    run(store_url, "rollback", "--all")
    assert {change["author"] for change in report(store_url, "history")["changes"]} == {f"uid {os.getuid()}"}
