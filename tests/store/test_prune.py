import itertools
from contextlib import closing, suppress

import pytest

from tests.library.support import FLAG, KEY, turn
from tests.library.test_journal import recorder
from tests.store.support import dump
from tests.store.test_effects import age, report, run, settle
from turnout import ConversationKey, Conversations, query
from turnout._app.dispatcher import store_link_of
from turnout._store import retention, schema
from turnout._store.store import Store
from turnout.database import HostTable, register_tables

DAY = 86_400
OTHER = ConversationKey("acme", "debt", "s-2")


def wait_days(url, days):
    dated = (schema.turns, schema.comparisons, schema.calls, schema.conversations, schema.messages)
    age(url, days * DAY, schema.workers.c.seen_at, *(table.c.at for table in dated))


def pruned(url, *options):
    return {what: count for what, count in report(url, "prune", *options)["deleted"].items() if count}


def test_old_rows_go_in_batches_and_totals_and_the_newest_worker_stay(worker, store_url, monkeypatch):
    monkeypatch.setattr(retention, "BATCH", 2)
    monkeypatch.setenv(FLAG, "shadow")
    charge, _ = recorder()
    for number in range(5):
        app = worker(legacy=lambda turn: charge(1))
        app.dispatch(turn(message_id=f"m-{number}"))
        app.flush()
        app.close()
    wait_days(store_url, 29)
    assert pruned(store_url) == {}
    wait_days(store_url, 2)
    before, hours = dump(store_url), dump(store_url, "turnout_hours")
    expected = {"turns": 5, "comparisons": 5, "calls": 5, "workers": 4}
    assert pruned(store_url, "--dry-run") == expected
    assert pruned(store_url, "--days", 40) == pruned(store_url, "--dispatcher", "other") == {}
    assert dump(store_url) == before
    assert (pruned(store_url), pruned(store_url)) == (expected, {})
    assert dump(store_url, "turnout_hours") == hours != "[]"
    assert store_link_of(app).worker.id in dump(store_url, "turnout_workers")
    assert run(store_url, "prune", "--days", 0).exit_code == 2


def test_a_journal_with_a_doubt_stays_whole_so_a_redelivery_repeats_nothing(worker, store_url):
    notify, notified = recorder()
    charge, charged = recorder([TimeoutError()])
    amounts = itertools.count(10)
    amount = query(name="amount")(lambda: next(amounts))
    app = worker(legacy=lambda turn: notify(0) + charge(amount()))
    with pytest.raises(TimeoutError):
        app.dispatch(turn(message_id="m"))
    wait_days(store_url, 31)
    assert "calls" not in pruned(store_url, "--conversations")
    settle(store_url, report(store_url, "effects")["effects"][0], "--not-performed")
    app.dispatch(turn(message_id="m"))
    assert (notified, charged) == ([0], [10, 10])


@pytest.fixture
def paying(worker):
    """KEY has a charge in doubt, and OTHER one that was performed."""
    charge, done = recorder([OSError()], key=lambda note, **_: note)

    def legacy(turn):
        with suppress(OSError):
            return charge(1)
        return "sorry"

    chats = Conversations(worker(legacy=legacy), "AUTH")
    for key in (KEY, OTHER):
        chats.send(key, "sim")
    chats.dispatcher.flush()
    return chats, done


def test_a_keyed_effect_outlives_pruning_and_an_active_conversation_stays(paying, store_url):
    chats, done = paying
    wait_days(store_url, 31)
    assert pruned(store_url) == {"turns": 2}
    assert (chats.send(OTHER, "sim").message, len(done)) == ("charge-2", 2)
    assert pruned(store_url, "--conversations") == {}


def test_idle_conversations_are_erased_on_request_but_never_with_a_doubt(paying, store_url):
    chats, _ = paying
    wait_days(store_url, 31)
    expected = {"turns": 2, "conversations": 1, "keyed_effects": 1}
    assert (
        pruned(store_url, "--conversations", "--dry-run") == pruned(store_url, "--conversations") == expected
    )
    assert str(OTHER) not in dump(store_url)
    assert len(chats.get(KEY).history) == 2


def test_forget_erases_one_conversation_and_says_what_was_in_doubt(paying, store_url):
    assert "in doubt or owed: charge" in run(store_url, "forget", KEY).stdout
    assert str(KEY) not in dump(store_url)
    assert report(store_url, "forget", OTHER) == {
        "rows": {"conversations": 1, "messages": 1, "calls": 1, "turns": 1}
        | dict.fromkeys(["comparisons", "samples", "unmarked", "visits"], 0),
        "in_doubt": [],
    }
    assert [run(store_url, "forget", key).exit_code for key in (KEY, "s-1")] == [1, 2]


def test_a_hosts_table_is_counted_apart_from_turnouts_of_the_same_name(worker, store_url):
    Conversations(worker(), "AUTH").send(KEY, "oi")
    with closing(Store(store_url)) as store, store.transaction() as db:
        db.exec_driver_sql("CREATE TABLE messages (conversation TEXT)")
    register_tables(store_url, HostTable("messages"))
    rows = report(store_url, "forget", KEY)["rows"]
    assert (rows["messages"], rows["messages (yours)"]) == (1, 0)
