import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from decimal import Decimal
from unittest import mock

import psycopg
import pytest
import sqlalchemy as sa

from tests.library.support import KEY, dispatcher, does, says, turn
from tests.library.test_journal import recorder
from tests.store.support import dump
from tests.store.test_effects import run
from tests.waiting import eventually
from turnout import ConfigError, ConversationKey, Conversations, Guard, ShadowEvent, TurnFailed
from turnout.database import HostTable, register_tables


def count(turn):
    number = turn.context.get("count", 0) + 1
    return {
        "message": f"{number}:{turn.user_input}",
        "next_state": "NEXT",
        "context": {"count": number},
        "x": [1],
    }


def test_it_needs_a_store():
    with pytest.raises(ConfigError, match="TURNOUT_STORE_URL"):
        Conversations(dispatcher(), "AUTH")


def test_a_conversation_carries_on_through_another_worker_whatever_was_typed(worker):
    turns, odd = [], "a\0b\ud800"
    Conversations(worker(legacy=count), "AUTH").send(KEY, odd, odd, context={"count": 10})
    later = Conversations(worker(legacy=lambda turn: turns.append(turn) or count(turn)), "AUTH")
    assert (
        asyncio.run(later.asend(KEY, "b", context={"count": 0}, metadata={"m": 1}, deps=7)).message == "12:b"
    )
    history = [{"role": "user", "content": odd}, {"role": "assistant", "content": f"11:{odd}"}]
    assert (turns[0].state, turns[0].history, turns[0].metadata, turns[0].deps) == (
        "NEXT",
        history,
        {"m": 1},
        7,
    )
    assert (later.get(KEY).context, len(later.get(KEY).history)) == ({"count": 12}, 4)
    assert later.get(ConversationKey("other", "debt", "s-1")) is None


def test_engines_get_a_bounded_history(worker):
    chats = Conversations(worker(legacy=lambda turn: str(len(turn.history))), "AUTH", history_turns=2)
    assert [chats.send(KEY, "x").message for _ in range(5)] == ["0", "2", "4", "4", "4"]


def test_a_repeated_message_gets_its_first_reply(worker):
    chats = Conversations(worker(legacy=count), "AUTH")
    first = chats.send(KEY, "a", "m-1")
    chats.send(KEY, "b", "m-2")
    again = chats.send(KEY, "a", "m-1")
    assert (again, again.to_dict(), again.repeated) == (first, first.to_dict(), True)
    assert chats.get(KEY).context == {"count": 2}


def test_it_tells_where_it_starts_and_which_messages_it_answered(worker):
    chats = Conversations(worker(legacy=count), "AUTH")
    chats.send(KEY, "a", "m-1")
    chats.send(KEY, "b")
    assert [chats.answered(KEY, message_id) for message_id in ("m-1", "m-2", None)] == [True, False, False]
    assert not chats.answered(ConversationKey("other", "debt", "s-1"), "m-1")
    assert chats.initial_state == "AUTH"


def test_messages_sent_at_once_take_turns(worker):
    hosts = [Conversations(worker(legacy=count), "AUTH") for _ in range(2)]
    with ThreadPoolExecutor(8) as pool:
        replies = pool.map(lambda number: hosts[number % 2].send(KEY, "x").message, range(16))
        assert set(replies) == {f"{number}:x" for number in range(1, 17)}


def test_no_transaction_is_held_while_an_engine_runs(worker):
    together = threading.Barrier(20)
    chats = Conversations(worker(legacy=lambda turn: str(together.wait(20))), "AUTH")
    with ThreadPoolExecutor(20) as pool:
        keys = [ConversationKey("acme", "debt", str(number)) for number in range(20)]
        assert len(set(pool.map(lambda key: chats.send(key, "x").message, keys))) == 20


def test_a_failed_turn_changes_nothing_and_frees_the_conversation(worker):
    chats = Conversations(
        worker(legacy=lambda turn: count(turn) if int(turn.user_input) else None), "AUTH", wait=0
    )
    for text, error in (("0", TurnFailed), ("x", ValueError)):
        with pytest.raises(error):
            chats.send(KEY, text, "m")
    assert chats.get(KEY) is None
    assert chats.send(KEY, "1", "m").message == "1:1"


@pytest.mark.usefixtures("flag_on")
def test_a_decision_is_saved_before_its_failure_is_raised_and_counts_once(worker, store_url):
    ticket, done = recorder([OSError()])
    chats = Conversations(worker(says(next_state="DONE", effects=[ticket.defer(1), ticket.defer(2)])), "AUTH")
    for _ in range(2):
        with pytest.raises(TurnFailed) as failure:
            chats.send(KEY, "x", "m")
        assert [call.status for call in failure.value.effects] == ["in_doubt", "not_performed"]
    assert (chats.get(KEY).state, chats.get(KEY).history, done) == (
        "DONE",
        [{"role": "user", "content": "x"}],
        [1],
    )
    assert "'owed'" in dump(store_url, "turnout_calls")


@pytest.mark.parametrize("due", [date.min, [{1: "vista"}]])
def test_a_context_that_is_not_json_fails_the_turn_by_name(worker, due):
    chats = Conversations(worker(legacy=lambda turn: {"message": "", "context": {"due": due}}), "AUTH")
    with pytest.raises(TurnFailed, match='"due"'):
        chats.send(KEY, "x")


@pytest.mark.parametrize("acts", [True, False])
def test_a_turn_that_lost_its_conversation_commits_neither_intent_nor_save(worker, acts):
    charge, done = recorder()

    def legacy(turn):
        chats.forget(KEY)
        return charge(1) if acts else "ok"

    chats = Conversations(worker(legacy=legacy), "AUTH")
    with pytest.raises(TurnFailed, match="lost its turn"):
        chats.send(KEY, "x")
    assert (done, chats.get(KEY)) == ([], None)


def test_a_cancelled_turn_frees_the_conversation(worker):
    async def scenario():
        started = asyncio.Event()

        async def legacy(turn):
            started.set()
            await asyncio.sleep(int(turn.user_input))
            return "ok"

        chats = Conversations(worker(legacy=legacy), "AUTH", wait=0)
        task = asyncio.create_task(chats.asend(KEY, "60"))
        await started.wait()
        task.cancel()
        await asyncio.wait([task])
        return await chats.asend(KEY, "0")

    assert asyncio.run(scenario()).message == "ok"


def test_forgetting_leaves_no_trace_of_that_conversation_alone(worker, store_url):
    charge, _ = recorder()
    chats = Conversations(worker(legacy=lambda turn: charge(turn.user_input)), "AUTH")
    chats.send(KEY, "erased")
    chats.send(ConversationKey("acme", "debt", "other"), "kept")
    chats.forget(KEY)
    assert [text in dump(store_url) for text in ("erased", str(KEY), "kept")] == [False, False, True]
    assert dump(store_url, "turnout_turns").count("'AUTH'") == 1


def test_a_conversation_can_be_amended_between_turns(worker):
    chats = Conversations(worker(legacy=count), "AUTH")
    chats.send(KEY, "a")
    chats.amend(KEY, state="DONE", said="Pago.")
    saved = chats.get(KEY)
    assert (saved.state, saved.context) == ("DONE", {"count": 1})
    assert saved.history[-1] == {"role": "assistant", "content": "Pago."}
    chats.amend(KEY, context={"count": 5})
    assert chats.send(KEY, "b").message == "6:b"


def test_an_amendment_can_depend_on_what_is_saved(worker, store_url):
    chats = Conversations(worker(legacy=count), "AUTH")
    assert not chats.amend(KEY, state="DONE", only_if=lambda state, context: True)
    assert dump(store_url, "turnout_conversations") == "[]"
    chats.send(KEY, "a")
    assert not chats.amend(KEY, state="DONE", only_if=lambda state, context: state == "AUTH")
    assert chats.amend(KEY, context=lambda saved: {**saved, "paid": True})
    assert (chats.get(KEY).state, chats.get(KEY).context) == ("NEXT", {"count": 1, "paid": True})


def test_a_redelivery_with_no_marked_call_does_not_hide_a_charge(worker):
    charge, _ = recorder()
    with pytest.raises(ValueError, match="charge-1"):
        Conversations(worker(legacy=lambda turn: int(charge(1))), "AUTH").send(KEY, "sim", "m")
    with pytest.raises(TurnFailed, match="would hide"):
        Conversations(worker(), "AUTH").send(KEY, "sim", "m")


def test_another_dispatchers_decision_is_not_saved_here(worker):
    ticket, _ = recorder([OSError()])
    inner = dispatcher(says(next_state="INNER", effects=[ticket.defer(1)]), legacy=None)
    chats = Conversations(worker(legacy=lambda _: inner.dispatch(turn())), "OUTER")
    with pytest.raises(TurnFailed):
        chats.send(KEY, "x")
    assert chats.get(KEY) is None


def test_a_shadow_run_saves_no_turn_and_is_not_traffic(worker, store_url, monkeypatch):
    monkeypatch.setenv("MIGRATE_AUTH_TO_LANGGRAPH", "shadow")
    inner = Conversations(worker(legacy=count), "NEXT")
    with dispatcher(
        does(lambda: inner.dispatcher.dispatch(turn())), does(lambda: inner.send(KEY, "x"))
    ) as app:
        app.dispatch(turn())
    inner.dispatcher.flush()
    assert (inner.get(KEY), dump(store_url, "turnout_turns")) == (None, "[]")


@pytest.mark.usefixtures("flag_on")
def test_a_graph_whose_context_cannot_be_saved_falls_back_before_its_deferred_effects(worker):
    (charge, done), events = recorder(), []
    odd = {"message": "paid", "context": {"total": Decimal(1)}, "effects": [charge.defer(1)]}
    app = worker(says(**odd), observers=[events.append], guard=Guard(consecutive_failures=1))
    assert Conversations(app, "AUTH").send(KEY, "oi").reason == "fallback"
    app.flush()
    assert ('"total" cannot be saved' in events[0].error, app.standing("AUTH").summary) == (True, "legacy")
    with pytest.raises(TurnFailed, match='"total" cannot be saved'):
        Conversations(worker(legacy=lambda turn: odd), "OTHER").send(ConversationKey("a", "b", "c"), "oi")
    assert done == []


@pytest.mark.usefixtures("flag_on")
def test_an_initial_context_that_cannot_be_kept_fails_the_turn_and_not_the_graph(worker):
    deep, events = {}, []
    for _ in range(5000):
        deep = {"in": deep}
    chats = Conversations(worker(observers=[events.append]), "AUTH")
    for context in (deep, {"lock": threading.Lock()}, {"total": Decimal(1)}):
        with pytest.raises(TurnFailed, match=r"context.* cannot be"):
            chats.send(KEY, "oi", context=context)
    assert not any(event.failed or event.fell_back for event in events)
    chats.send(KEY, "oi")
    assert chats.send(KEY, "oi", context=deep).engine == "graph"


def test_data_that_holds_itself_does_not_fail_the_save(worker):
    loop = []
    loop.append(loop)
    chats = Conversations(worker(legacy=lambda turn: {"message": "ok", "loop": loop, "n": 1}), "AUTH")
    assert [chats.send(KEY, "oi", "m").data["n"] for _ in range(2)] == [1, 1]


def test_forget_drops_its_own_shadow_runs_and_waits_for_nobodys(worker, store_url, monkeypatch):
    monkeypatch.setenv("MIGRATE_AUTH_TO_LANGGRAPH", "shadow")
    go_on, events, other = threading.Event(), [], ConversationKey("acme", "debt", "other")
    app = worker(does(go_on.wait), says(), observers=[events.append])
    chats = Conversations(app, "AUTH")
    for key in (KEY, other):
        chats.send(key, "oi")
    chats.forget(KEY)
    go_on.set()
    app.flush()
    results = [(event.key, event.result) for event in events if isinstance(event, ShadowEvent)]
    assert results == [(KEY, "dropped"), (other, "differ")]
    assert dump(store_url, "turnout_comparisons").count("'AUTH'") == 1


def test_a_held_conversation_is_read_once_and_nobody_elses_until_it_is_changed_or_let_go(worker):
    mine, theirs = (Conversations(worker(legacy=count), "AUTH", history_turns=2) for _ in range(2))
    with mine.hold(KEY) as held:
        assert (bool(held), mine.get(KEY)) == (True, None)
    for text in "abc":
        theirs.send(KEY, text)
    with mine.hold(KEY), theirs.hold(KEY) as also_held:
        assert not also_held
        with mock.patch.object(sa.Engine, "connect", side_effect=AssertionError):
            saved = mine.get(KEY, history_turns=1)
        assert (saved, mine.get(KEY)) == (theirs.get(KEY, history_turns=1), theirs.get(KEY))
        saved.context["count"] = 100
        assert [mine.send(KEY, "d").message, theirs.send(KEY, "e").message] == ["4:d", "5:e"]
        assert mine.get(KEY).context == {"count": 5}
    with mine.hold(KEY):
        mine.amend(KEY, context={"count": 8})
        assert mine.send(KEY, "f").message == "9:f"
    with mine.hold(KEY):
        mine.forget(KEY)
        assert mine.send(KEY, "g").message == "1:g"


@pytest.mark.parametrize("elsewhere", [False, True])
def test_a_hold_brings_the_context_that_another_dispatcher_has_under_its_key(worker, tmp_path, elsewhere):
    mine = Conversations(worker(legacy=count), "AUTH")
    url = f"sqlite:///{tmp_path}/other.db"
    with dispatcher(name="notes", store=url) if elsewhere else worker(name="notes") as app:
        notes = Conversations(app, "OPEN")

        def found(**options):
            with mine.hold(KEY, **options) as held:
                return held.other_context

        mine.send(KEY, "a")
        notes.amend(ConversationKey("acme", "debt", "other"), context={"channel": "mail"})
        assert found(also_read=notes) == {}
        notes.amend(KEY, context={"channel": "web"})
        assert (found(also_read=notes), found()) == ({"channel": "web"}, {})


def test_a_hold_that_waited_for_an_erasure_brings_nothing_that_was_erased(postgres):
    url = postgres.new_database()
    with (
        dispatcher(legacy=count, store=url) as app,
        dispatcher(name="notes", store=url) as other,
        psycopg.connect(url, autocommit=True) as db,
        ThreadPoolExecutor() as pool,
    ):
        mine, notes = Conversations(app, "AUTH"), Conversations(other, "OPEN")
        mine.send(KEY, "a")
        notes.amend(KEY, context={"user": "bia"})
        db.execute("CREATE TABLE slow AS SELECT %s::text AS conversation", [str(KEY)])
        register_tables(url, HostTable("slow"))

        def found():
            with mine.hold(KEY, also_read=notes) as held:
                return mine.get(KEY), held.other_context

        def waiting():
            return db.execute("SELECT count(*) FROM pg_locks WHERE NOT granted").fetchone()[0]

        with db.transaction():
            db.execute("SELECT FROM slow FOR UPDATE")  # the erasure stops here, just short of its commit
            erasure = pool.submit(run, url, "forget", KEY)
            eventually(lambda: waiting() == 1)
            hold = pool.submit(found)
            eventually(lambda: waiting() == 2)
        assert (erasure.result().exit_code, hold.result()) == (0, (None, {}))
