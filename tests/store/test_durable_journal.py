import asyncio
import itertools
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from functools import partial

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from tenacity import retry, stop_after_attempt

from tests.library.support import FLAG, crash, does, says, turn
from tests.library.test_journal import recorder
from tests.store.support import dump
from turnout import ConfigError, ConversationKey, EffectInDoubt, KeyTooLong, TurnFailed, effect, query
from turnout._store.schema import metadata
from turnout.database import open_database


@dataclass
class Charge:
    id: str
    amount: Decimal
    due: date


def test_the_revisions_build_the_declared_schema(worker, store_url):
    worker()
    with open_database(store_url).connect() as db:
        context = MigrationContext.configure(db, opts={"version_table": "turnout_version"})
        assert compare_metadata(context, metadata) == []


def test_a_store_from_a_newer_release_stops_the_start(worker, store_url):
    worker()
    with open_database(store_url).begin() as db:
        db.exec_driver_sql("UPDATE turnout_version SET version_num = '9999'")
    with pytest.raises(ConfigError, match="newer release"):
        worker()


def test_a_redelivery_gets_the_recorded_queries_and_rebuilt_results(worker, send, monkeypatch):
    made, seen, amounts = [], [], itertools.count(10)

    @query
    def quote() -> Decimal:
        return Decimal(next(amounts))

    @effect
    def charge(amount: Decimal) -> Charge:
        made.append(amount)
        return Charge("pay\0\ud800", amount, date(2026, 3, 10))

    def pay(*_):
        seen.append(charge(quote()))
        return "ok"

    send(worker(legacy=pay), turn(message_id="m-1"))
    monkeypatch.setenv("MIGRATE_AUTH_TO_LANGGRAPH", "true")
    assert send(worker(does(pay), says()), turn(message_id="m-1")).engine == "graph"
    assert seen == [Charge("pay\0\ud800", Decimal(10), date(2026, 3, 10))] * 2
    send(worker(does(pay), says()), turn(message_id="m-2"))
    assert made == [10, 11]


@pytest.mark.parametrize(("second", "cause"), [(20, "other arguments"), (None, "would hide")])
def test_a_redelivery_that_goes_another_way_fails(worker, second, cause):
    charge, done = recorder()
    clock = query(name="clock")(lambda: "now")
    worker(legacy=lambda turn: charge(10)).dispatch(turn(message_id="m"))
    with pytest.raises(TurnFailed, match=cause):
        worker(legacy=lambda turn: charge(second) if second else clock()).dispatch(turn(message_id="m"))
    assert done == [10]


@pytest.mark.parametrize("message_id", [None, "m-2"])
def test_a_keyed_effect_happens_once_per_conversation(worker, message_id):
    charge, done = recorder(key=lambda note, **_: note)
    app = worker(legacy=lambda turn: charge(int(turn.user_input)))
    assert app.dispatch(turn("10", message_id="m-1")).message == "charge-1"
    assert app.dispatch(turn("10", message_id=message_id)).message == "charge-1"
    with pytest.raises(TurnFailed, match="other arguments"):
        app.dispatch(turn("20", message_id=message_id))
    app.dispatch(turn("10", key=ConversationKey("acme", "debt", "other")))
    assert done == [10, 10]


@pytest.mark.usefixtures("flag_on")
def test_what_an_earlier_turn_did_need_not_be_claimed_by_a_fallback(worker):
    charge, _ = recorder(key=lambda note, **_: note)
    worker(does(lambda: charge(1)), says()).dispatch(turn())
    assert worker(does(lambda: charge(1)), crash).dispatch(turn()).message == "legacy"


@pytest.mark.parametrize(
    ("options", "runs"), [({}, 1), ({"idempotent": True}, 2), ({"not_performed": OSError}, 2)]
)
def test_a_call_that_raised_stays_in_doubt_for_later_turns(worker, options, runs):
    charge, done = recorder([OSError()], key=lambda note, **_: note, **options)

    def legacy(turn):
        try:
            return charge(10)
        except (OSError, EffectInDoubt) as error:
            return type(error).__name__

    replies = [worker(legacy=legacy).dispatch(turn(message_id=message)).message for message in "ab"]
    assert (replies, len(done)) == (["OSError", "charge-2" if runs == 2 else "EffectInDoubt"], runs)


def test_a_second_delivery_waits_for_the_call_that_is_still_running(worker):
    started, done = threading.Event(), []

    @effect(idempotent=True)
    def charge() -> str:
        started.set()
        done.append(threading.Event().wait(0.3))
        return "paid"

    first, second = (worker(legacy=lambda turn: charge()) for _ in range(2))
    with ThreadPoolExecutor() as pool:
        running = pool.submit(first.dispatch, turn(message_id="m"))
        assert started.wait(20)
        assert second.dispatch(turn(message_id="m")).message == running.result().message == "paid"
    assert len(done) == 1


def test_two_deliveries_at_once_send_one_of_their_random_codes(worker):
    send_code, sent = recorder()
    together, codes = threading.Barrier(2), itertools.count()
    new_code = query(name="new_code")(lambda: together.wait(20) * 0 + next(codes))
    apps = [worker(legacy=lambda turn: send_code(new_code())) for _ in range(2)]
    with ThreadPoolExecutor() as pool:
        errors = [run.exception() for run in [pool.submit(a.dispatch, turn(message_id="m")) for a in apps]]
    assert sorted(type(error).__name__ for error in errors) == ["NoneType", "TurnFailed"]
    assert len(sent) == 1


def test_a_result_that_cannot_be_stored_is_never_made_up_or_performed_again(worker):
    done = []
    connect = effect(name="connect")(lambda: done.append(1) or object())
    app = worker(legacy=lambda turn: str(connect()))
    app.dispatch(turn(message_id="m"))
    with pytest.raises(EffectInDoubt, match="return annotation"):
        app.dispatch(turn(message_id="m"))
    assert done == [1]


def test_arguments_are_stored_masked(worker, store_url):
    send_otp = effect(name="send_otp")(lambda phone, code, amount: "sent")
    app = worker(legacy=lambda turn: send_otp("+5581987650001", "482913", 1250))
    app.dispatch(turn(message_id="m"))
    stored = dump(store_url, "turnout_calls")
    assert [text in stored for text in ("987650001", '"482913"', "1250")] == [False, False, True]


def test_dispatchers_with_other_names_share_nothing(worker):
    charge, done = recorder(key=lambda note, **_: note)
    for name in ("one", "two"):
        worker(legacy=lambda turn: charge(1), name=name).dispatch(turn(message_id="m"))
    assert done == [1, 1]


def test_the_longest_key_is_taken_and_one_more_character_is_refused(worker):
    charge, _ = recorder()
    app = worker(legacy=lambda turn: charge(1))
    wide = "".join(chr(0x1F300 + number * 7 % 700) for number in range(508))
    assert (
        app.dispatch(turn(key=ConversationKey("t", "a", wide), message_id="m" * 9000)).message == "charge-1"
    )
    with pytest.raises(KeyTooLong, match="513 characters"):
        app.dispatch(turn(key=ConversationKey("t", "a", wide + "x")))


def test_a_key_names_one_operation_as_a_number_or_as_text(worker):
    charge, done = recorder(key=lambda amount, **_: amount)
    worker(legacy=lambda turn: charge(123)).dispatch(turn())
    with pytest.raises(TurnFailed, match="other arguments"):
        worker(legacy=lambda turn: charge("123")).dispatch(turn())
    assert done == [123]


def test_what_a_keyed_effect_calls_is_not_repeated_by_a_retyped_message(worker):
    charge, done = recorder()

    @effect(key=lambda: "deal", idempotent=True)
    def close_deal():
        charge(1)
        raise TimeoutError

    for message in "ab":
        with pytest.raises(TimeoutError):
            worker(legacy=lambda turn: close_deal()).dispatch(turn(message_id=message))
    assert done == [1]


def test_a_difference_that_is_not_json_still_reaches_the_ledger(worker, store_url, monkeypatch):
    monkeypatch.setenv("MIGRATE_AUTH_TO_LANGGRAPH", "shadow")
    app = worker(
        says(context={"due": date.min}), legacy=lambda turn: {"message": "", "context": {"name": "Ana Lima"}}
    )
    app.dispatch(turn("sou Ana Lima", context={"amount": Decimal("10.5")}))
    app.flush()
    assert [text in dump(store_url, "turnout_comparisons") for text in ("10.5", "Lima")] == [True, False]


@pytest.mark.parametrize("flag", ["false", "true"])
def test_an_answered_message_that_comes_again_in_the_next_state_performs_nothing_new(
    worker, send, monkeypatch, flag
):
    monkeypatch.setenv(FLAG, flag)
    reserve, (charge, charged) = effect(name="reserve")(lambda: "R-1"), recorder()

    def legacy(turn):
        return {"message": reserve(), "next_state": "AUTH"} if turn.state == "BOOK" else charge(10)

    app = worker(does(lambda: charge(10)), says(), legacy=legacy)
    assert send(app, turn("sim", "BOOK", message_id="m-1")).next_state == "AUTH"
    with pytest.raises(TurnFailed, match="already acted in another state") as failure:
        send(app, turn("sim", message_id="m-1"))
    assert charged == []
    assert {call.name: call.status for call in failure.value.effects} == {
        "reserve": "performed",
        "charge": "refused",
    }
    send(app, turn("sim", message_id="m-2"))
    assert charged == [10]


@pytest.mark.parametrize(
    ("step", "cause"),
    [(query(name="now")(lambda: 1), "would hide"), (effect(name="new")(lambda: 1), "acted")],
)
def test_such_a_message_is_no_reason_to_roll_a_graph_back(worker, monkeypatch, step, cause):
    monkeypatch.setenv(FLAG, "true")
    charge, _ = recorder()
    app = worker(does(step), says(), legacy=lambda turn: charge(10))
    app.dispatch(turn(state="BOOK", message_id="m-1"))
    with pytest.raises(TurnFailed, match=cause):
        app.dispatch(turn(message_id="m-1"))
    app.flush()
    assert app.standing("AUTH").summary == "graph"


def test_a_journal_from_the_first_revision_is_still_claimed(worker, store_url):
    charge, done = recorder()
    worker(legacy=lambda turn: charge(10)).dispatch(turn(message_id="m-1"))
    with open_database(store_url).begin() as db:
        db.exec_driver_sql("ALTER TABLE turnout_calls DROP COLUMN state")
        db.exec_driver_sql("ALTER TABLE turnout_calls DROP COLUMN message_id")
        db.exec_driver_sql("ALTER TABLE turnout_visits DROP COLUMN declined")
        db.exec_driver_sql("DROP TABLE turnout_samples")
        db.exec_driver_sql("DROP TABLE turnout_unmarked")
        db.exec_driver_sql("DROP TABLE turnout_host_tables")
        db.exec_driver_sql("UPDATE turnout_version SET version_num = '0001'")
    upgraded = worker(legacy=lambda turn: f"{charge(10)} {charge(20)}")
    assert (upgraded.dispatch(turn(message_id="m-1")).message, done) == ("charge-1 charge-2", [10, 20])


def issue(shop, amount) -> "Issued":
    return Issued(f"{shop}-{amount}-{next(NUMBERS)}")


class Issuer:
    def __call__(self, amount) -> "Issued":
        return issue("shop", amount)


class RetryingIssuer:
    @retry(stop=stop_after_attempt(1))
    def __call__(self, amount) -> "Issued":
        return issue("shop", amount)


class AsyncIssuer:
    async def __call__(self, amount) -> "Issued":
        return issue("shop", amount)


@dataclass
class Issued:
    id: str


NUMBERS = itertools.count()


@pytest.mark.parametrize("function", [partial(issue, "shop"), Issuer(), RetryingIssuer()])
def test_a_partial_or_a_callable_object_is_replayed_like_a_function(worker, function):
    with pytest.raises(ConfigError, match="name="):
        effect(function)
    marked = effect(name="issue")(function)
    first, again = (worker(legacy=lambda turn: marked(10).id).dispatch(turn(message_id="m-1")) for _ in "ab")
    assert first.message == again.message


def test_an_object_that_is_awaited_is_replayed_too(worker):
    marked = effect(name="issue")(AsyncIssuer())

    async def legacy(turn):
        return (await marked(10)).id

    first, again = (asyncio.run(worker(legacy=legacy).adispatch(turn(message_id="m-1"))) for _ in "ab")
    assert first.message == again.message
