"""The journal among cancellations, retries, background tasks, threads and ORM rows."""

import asyncio
import contextvars
import itertools
import operator
import sys
import threading
from collections import UserDict, UserString
from collections.abc import Sequence
from contextlib import suppress
from types import SimpleNamespace
from typing import Annotated, Any, TypedDict
from unittest.mock import MagicMock

import pytest
import sqlalchemy as sa
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import tool
from langgraph.func import task
from langgraph.graph import START, StateGraph
from langgraph.types import RetryPolicy, Send
from pydantic import BaseModel
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column

from tests.library.support import FLAG, Values, crash, dispatcher, does, says, turn
from turnout import (
    ConfigError,
    Dispatcher,
    EffectInDoubt,
    Route,
    ShadowEvent,
    TurnFailed,
    carry,
    effect,
    idempotency_key,
    query,
)
from turnout.testing import Chat

AT_ONCE = RetryPolicy(initial_interval=0, jitter=False, retry_on=RuntimeError)


class Branches(TypedDict, total=False):
    done: Annotated[list, operator.add]
    outcome: Any


def fan_out(one, items, **options):
    builder = StateGraph(Branches).add_node("one", one, **options).add_node("reply", says())
    builder.add_conditional_edges(START, lambda _: [Send("one", item) for item in items])
    return builder.add_edge("one", "reply").compile()


def retried(node):
    return StateGraph(Values).add_node("n", node, retry_policy=AT_ONCE).set_entry_point("n").compile()


def shadowed(app, asked):
    events = []
    app.observe(events.append)
    app.dispatch(asked)
    app.flush()
    (event,) = (event for event in events if isinstance(event, ShadowEvent))
    return event


@pytest.mark.parametrize("idempotent", [True, False])
def test_a_failing_sibling_does_not_cut_an_effect_short(flag_on, send, idempotent):
    steps, started, legacy_began = [], threading.Event(), threading.Event()

    @effect(idempotent=idempotent)
    async def charge() -> str:
        steps.append("start")
        started.set()
        await asyncio.to_thread(legacy_began.wait, 20)
        steps.append("end")
        return "paid"

    async def branch(pays):
        if pays:
            return {"done": [await charge()]}
        await asyncio.to_thread(started.wait, 20)
        raise RuntimeError("another branch")

    async def legacy(_):
        legacy_began.set()
        return await charge()

    outcome = send(Dispatcher(legacy, [Route("AUTH", fan_out(branch, [True, False]))]), turn())
    assert (outcome.message, outcome.reason, steps) == ("paid", "fallback", ["start", "end"])


def test_legacys_own_timeout_returns_at_once_and_its_retry_gets_the_first_result():
    made, release = [], asyncio.Event()

    @effect(idempotent=True)
    async def charge() -> int:
        made.append(1)
        await release.wait()
        return len(made)

    async def legacy(_):
        with suppress(TimeoutError):
            await asyncio.wait_for(charge(), 0.01)
        release.set()
        return f"charge {await charge()}"

    assert (asyncio.run(Dispatcher(legacy).adispatch(turn())).message, made) == ("charge 1", [1])


def test_the_end_of_the_hosts_loop_does_not_cut_an_effect_short():
    steps = []

    @effect(name="charge")
    async def charge():
        steps.append("started")
        await asyncio.sleep(0.05)
        steps.append("ended")

    async def legacy(_):
        await charge()
        return "paid"

    async def gives_up():
        answering = asyncio.create_task(Dispatcher(legacy).adispatch(turn()))
        for _ in range(10):
            await asyncio.sleep(0)
        answering.cancel()

    asyncio.run(gives_up())
    assert steps == ["started", "ended"]


def test_a_timeout_inside_an_effect_still_works():
    @effect(not_performed=TimeoutError)
    async def charge() -> None:
        async with asyncio.timeout(0.01):
            await asyncio.Event().wait()

    async def legacy(_):
        await charge()

    with pytest.raises(TimeoutError):
        asyncio.run(Dispatcher(legacy).adispatch(turn()))


@pytest.mark.parametrize("nested", [False, True], ids=["the node", "its subgraph"])
def test_a_retried_node_that_had_acted_sees_what_its_first_try_saw(flag_on, send, nested, caplog):
    sent, codes, tries = [], itertools.count(100), itertools.count()
    new_code, send_code = (
        query(name="new_code")(lambda: next(codes)),
        effect(name="send")(lambda code: sent.append(code)),
    )

    def act(_):
        send_code(new_code())
        return {}

    inner = StateGraph(Values).add_node(act).set_entry_point("act").compile()

    def node(values):
        inner.invoke(values) if nested else act(values)
        return says()(values) if next(tries) == 2 else crash(values)

    outcome = send(Dispatcher(lambda _: "legacy", [Route("AUTH", retried(node))]), turn())
    assert (outcome.engine, sent, caplog.text) == ("graph", [100], "")


def with_retry(step):
    return RunnableLambda(step).with_retry(wait_exponential_jitter=False).invoke


def as_a_task(step):
    return lambda values: task(retry_policy=AT_ONCE)(step)(values).result()


def in_a_graph_built_meanwhile(step):
    return lambda values: retried(step).invoke(values)


def with_callbacks_of_its_own(step):
    return in_a_graph_built_meanwhile(lambda values: RunnableLambda(step).invoke(values, {"callbacks": []}))


def as_a_tool(step):
    """Calls it again as `ToolRetryMiddleware` does."""
    verify = tool("verify", description="Sends a code.")(lambda: step({}))

    def call(_):
        asked = {"type": "tool_call", "id": "1", "name": "verify", "args": {}}
        with suppress(RuntimeError):
            verify.invoke(dict(asked))
        verify.invoke(dict(asked))

    return call


@pytest.mark.parametrize(
    "retrying", [with_retry, as_a_task, in_a_graph_built_meanwhile, with_callbacks_of_its_own, as_a_tool]
)
def test_a_retry_inside_a_node_sees_what_its_first_try_saw_and_nothing_around_it(flag_on, send, retrying):
    sent, codes, tries = [], itertools.count(100), itertools.count()
    new_code = query(name="new_code")(lambda: next(codes))
    send_code = effect(name="send", repeat=True)(lambda code: sent.append(code))

    def fails_once(values):
        send_code(new_code())
        return {} if next(tries) else crash(values)

    def node(values):
        send_code(new_code())
        retrying(fails_once)(values)
        send_code(new_code())
        return says()(values)

    outcome = send(dispatcher(node), turn())
    assert (outcome.engine, sent, next(tries)) == ("graph", [100, 101, 102], 2)


def test_parallel_branches_that_are_retried_each_keep_their_own_code(flag_on):
    sent, codes, failed, together = [], itertools.count(), set(), threading.Barrier(3)
    new_code = query(name="new_code")(lambda: next(codes))
    send_code = effect(name="send")(lambda phone, code: sent.append(phone))

    def branch(phone):
        send_code(phone, new_code())
        if phone not in failed:
            failed.add(phone)
            together.wait(20)
            crash(phone)
        return {}

    app = Dispatcher(lambda _: "legacy", [Route("AUTH", fan_out(branch, "abc", retry_policy=AT_ONCE))])
    assert (app.dispatch(turn()).engine, sorted(sent)) == ("graph", ["a", "b", "c"])


def test_a_retried_node_that_had_not_acted_asks_afresh_and_a_fallback_gets_the_answer_that_was_used(flag_on):
    sent, answers = [], iter(["garbled", "42"])
    ask, send_code = (
        query(name="ask")(lambda: next(answers)),
        effect(name="send")(lambda code: sent.append(code)),
    )

    def node(values):
        if (answer := ask()) == "garbled":
            crash(values)
        send_code(answer)
        raise ValueError("a bug that is not retried")

    outcome = Dispatcher(lambda _: send_code(ask()) or "sent", [Route("AUTH", retried(node))]).dispatch(
        turn()
    )
    assert (outcome.reason, sent) == ("fallback", ["42"])


@pytest.mark.parametrize("inside_an_effect", [False, True])
def test_a_worker_that_a_turn_started_is_outside_any_turn_afterwards(inside_an_effect):
    sent, queue, workers = [], asyncio.Queue(), []
    remind = effect(name="remind")(lambda who: sent.append(who))

    async def work():
        while True:
            remind(await queue.get())
            queue.task_done()

    def start():
        workers.append(asyncio.create_task(work()))

    async def legacy(_):
        (effect(start) if inside_an_effect else start)()
        return "ok"

    async def host():
        await Dispatcher(legacy).adispatch(turn())
        for _ in range(3):
            queue.put_nowait("ana")
        await queue.join()

    asyncio.run(host())
    assert sent == ["ana"] * 3


@pytest.mark.parametrize(("flag", "last"), [("shadow", says()), ("true", crash)], ids=["shadow", "failed"])
def test_a_task_that_a_dry_or_failed_graph_left_behind_is_refused_and_logged(monkeypatch, caplog, flag, last):
    monkeypatch.setenv(FLAG, flag)
    sent, left = [], []
    remind = effect(name="remind")(lambda: sent.append(1))
    app = dispatcher(does(lambda: left.append(contextvars.copy_context())), last)
    app.dispatch(turn())
    app.flush()
    with pytest.raises(TurnFailed, match="gone on without"):
        left[0].run(remind)
    assert not sent
    assert "effect.too_late" in caplog.text


def test_a_dropped_repeat_and_a_dropped_retry_each_name_their_cure_once(caplog):
    beep, pay = effect(name="beep")(lambda: None), effect(name="pay")(lambda: crash(None))

    def legacy(_):
        for _ in range(3):
            beep()
            with suppress(RuntimeError):
                pay()
        return "ok"

    Dispatcher(legacy).dispatch(turn())
    assert [caplog.text.count(cure) for cure in ("repeat=True", "not_performed=")] == [1, 1]


@pytest.mark.parametrize("flag", ["true", "false"])
@pytest.mark.parametrize(
    ("key", "charged", "warnings"), [("effects", [1], 0), ("efects", [], 1), (None, [], 1)]
)
def test_a_deferred_call_that_the_outcome_leaves_out_is_logged(
    monkeypatch, caplog, flag, key, charged, warnings
):
    monkeypatch.setenv(FLAG, flag)
    made = []
    charge = effect(name="charge")(lambda cents: made.append(cents))

    def answer(_):
        calls = [charge.defer(1)]
        return {"message": "Charged.", **({key: calls} if key else {})}

    dispatcher(lambda values: {"outcome": answer(values)}, legacy=answer).dispatch(turn())
    assert (made, caplog.text.count("effect.discarded")) == (charged, warnings)


def test_a_claim_in_a_fallback_is_no_dropped_repeat(flag_on, caplog):
    beep = effect(name="beep")(lambda: None)
    dispatcher(does(beep), crash, legacy=lambda _: beep() or "ok").dispatch(turn())
    assert "repeat" not in caplog.text


def test_equal_calls_that_are_each_meant_all_run_and_are_claimed_in_order(flag_on):
    keys = []

    @effect(repeat=True)
    def add_item(sku: str) -> int:
        keys.append(idempotency_key())
        return len(keys)

    def add(times):
        return str([add_item("a") for _ in range(times)])

    outcome = dispatcher(does(lambda: add(2)), crash, legacy=lambda _: add(3)).dispatch(turn())
    assert (outcome.message, len(set(keys)), len(outcome.effects)) == ("[1, 2, 3]", 3, 3)
    with pytest.raises(TurnFailed, match="would hide"):
        dispatcher(does(lambda: add(2)), crash, legacy=lambda _: add(1)).dispatch(turn())


@pytest.mark.parametrize(("deferred", "match"), [(0, False), (1, True), (2, False)])
def test_a_shadow_run_counts_repeated_calls_whether_direct_or_deferred(monkeypatch, deferred, match):
    monkeypatch.setenv(FLAG, "shadow")
    beep = effect(name="beep", repeat=True)(lambda: None)
    graph = does(beep), says("ok", effects=[beep.defer()] * deferred)
    assert shadowed(dispatcher(*graph, legacy=lambda _: beep() or beep() or "ok"), turn()).match is match


def test_repeat_and_a_key_contradict_each_other():
    with pytest.raises(ConfigError, match="Keep one"):
        effect(repeat=True, key=lambda: 1)(lambda: None)


def test_a_fallback_finishes_a_partial_fan_out_of_keyed_effects(flag_on):
    made = []
    issue = effect(name="issue", key=lambda n: n)(lambda n: made.append(n))
    app = dispatcher(
        does(lambda: (issue(2), issue(3))), crash, legacy=lambda _: str([issue(n) for n in (1, 2, 3)])
    )
    assert (app.dispatch(turn()).reason, made) == ("fallback", [2, 3, 1])


def test_an_effect_may_be_a_method_of_a_pydantic_class(flag_on):
    class Client(BaseModel):
        calls: int = 0

        @effect(ignore=["self"])
        def _run(self, order: str) -> str:
            self.calls += 1
            return order

        @effect(ignore=["self"])
        def pay(self, order: str) -> None:
            self.calls += 10

    client = Client()
    app = dispatcher(
        does(lambda: client._run("o-1")),
        crash,
        legacy=lambda _: {"message": client._run("o-1"), "effects": [client.pay.defer("o-1")]},
    )
    assert (app.dispatch(turn()).message, client.calls) == ("o-1", 11)


def test_chat_shows_that_an_executor_drops_the_turn_as_an_async_host_would():
    made = []
    charge = effect(name="charge")(lambda: made.append(1))

    async def legacy(_):
        await asyncio.get_running_loop().run_in_executor(None, charge)
        return "ok"

    app = dispatcher(does(charge), crash, legacy=legacy)
    chat = Chat(app, "AUTH", flags={"AUTH": "true"})
    for say in (chat.send, lambda text: asyncio.run(chat.asend(text))):
        with pytest.raises(TurnFailed, match="would hide"):
            say("oi")
    assert len(made) == 4


@pytest.mark.parametrize(
    ("version", "warnings"), [("0.203.1", 1), ("1.10.1", 1), ("1.11.0", 0), ("2.0.0a1", 0)]
)
def test_a_crewai_that_drops_the_turn_is_named_once(flag_on, monkeypatch, caplog, version, warnings):
    monkeypatch.setitem(sys.modules, "crewai", SimpleNamespace(__version__=version))
    dispatcher().dispatch(turn())
    assert caplog.text.count("crewai.drops_turn") == warnings


class Pages(Sequence):
    def __len__(self):
        return 10**9

    def __getitem__(self, at):
        raise ConnectionError("It fetches a page.")


@pytest.mark.parametrize("mark", [effect, query])
@pytest.mark.parametrize("make", [Pages, MagicMock, lambda: UserString("id"), lambda: UserDict(page=Pages())])
def test_a_result_that_cannot_be_looked_into_is_given_back_as_it_is(flag_on, mark, make):
    got = []
    call = mark(name="call")(lambda: make())
    app = dispatcher(does(lambda: got.append(call())), crash, legacy=lambda _: got.append(call()) or "legacy")
    assert app.dispatch(turn()).reason == "fallback"
    assert got[0] is got[1]


def test_an_iterator_is_never_replayed_empty(flag_on, caplog):
    lines = query(name="lines")(lambda: {"all": (line for line in "ab")})
    read = lambda *_: "".join(lines()["all"])  # noqa: E731
    assert dispatcher(does(read), crash, legacy=read).dispatch(turn()).message == "ab"
    assert "query.not_recorded" in caplog.text
    export = effect(name="export")(lambda: iter("ab"))
    with pytest.raises(TurnFailed, match="iterator") as failure:
        dispatcher(does(lambda: list(export())), crash, legacy=lambda _: "".join(export())).dispatch(turn())
    assert isinstance(failure.value.__cause__, EffectInDoubt)


class Base(DeclarativeBase):
    pass


class Order(Base):
    __tablename__ = "orders"
    id: Mapped[int] = mapped_column(primary_key=True)
    status: Mapped[str]


@pytest.fixture
def session(tmp_path):
    engine = sa.create_engine(f"sqlite:///{tmp_path}/shop.db")
    Base.metadata.create_all(engine)
    with Session(engine) as session:
        session.add(Order(id=1, status="open"))
        session.commit()
        yield session
    engine.dispose()


def saved_status(session):
    session.commit()
    return session.scalar(sa.select(Order.status))


def test_a_row_that_a_query_gave_stays_in_its_session(flag_on, session):
    orders = query(name="orders")(lambda: session.execute(sa.select(Order)).all())

    def legacy(_):
        orders()[0].Order.status = "cancelled"
        return "ok"

    dispatcher(does(orders), crash, legacy=legacy).dispatch(turn())
    assert saved_status(session) == "cancelled"


@pytest.mark.parametrize("shape", ["all", "mappings"])
def test_a_row_is_found_inside_a_querys_result_rows(monkeypatch, session, shape):
    monkeypatch.setenv(FLAG, "shadow")
    find = query(name="find")(lambda: list(getattr(session.execute(sa.select(Order)), shape)()))
    assert "live" in shadowed(dispatcher(does(find), says(), legacy=lambda _: find() and "l"), turn()).skipped


def test_a_row_in_the_context_stays_in_its_session(flag_on, session):
    def cancel(values):
        values["context"]["cart"].orders.pop().status = "cancelled"
        return {"outcome": "ok"}

    context = {"cart": SimpleNamespace(orders=[session.get(Order, 1)])}
    dispatcher(cancel).dispatch(turn(context=context))
    assert (saved_status(session), len(context["cart"].orders)) == ("cancelled", 1)


def test_a_chat_shares_a_row_too_and_refuses_a_context_that_it_cannot_copy(session):
    row = session.scalars(sa.select(Order)).first()
    assert Chat(dispatcher(), "AUTH", context={"row": row}).send("oi").context["row"] is row
    with pytest.raises(ConfigError, match="cannot be copied"):
        Chat(dispatcher(), "AUTH", context={"lock": threading.Lock()})


def test_a_shadow_run_is_never_given_a_live_row_and_says_which(monkeypatch, session):
    monkeypatch.setenv(FLAG, "shadow")
    orders = query(name="orders")(lambda: [session.get(Order, 1)])
    graph = does(lambda: setattr(orders()[0], "status", "cancelled")), says("ok")
    app = dispatcher(*graph, legacy=lambda _: orders() and "ok")
    assert "orders returned a live Order" in shadowed(app, turn()).skipped
    assert '"mine" holds a live Order' in shadowed(app, turn(context={"mine": orders()})).skipped
    assert saved_status(session) == "open"


def test_a_retry_that_changes_an_effects_arguments_is_refused(flag_on):
    charges = []
    charge = effect(lambda amount: charges.append(amount), name="charge")

    def node(values):
        values["context"]["total"] += 50
        charge(values["context"]["total"])
        raise ConnectionError

    builder = StateGraph(Values).add_node(node, retry_policy=RetryPolicy(initial_interval=0, jitter=False))
    app = Dispatcher(None, [Route("AUTH", builder.add_edge(START, "node").compile())])
    with pytest.raises(TurnFailed, match="the try that failed called it with other arguments"):
        app.dispatch(turn(context={"total": 100}))
    assert charges == [150]


def test_deferred_effects_that_a_cancellation_cuts_off_are_logged(caplog):
    async def cancel_while_charging():
        charging = asyncio.Event()

        @effect(name="charge")
        async def charge():
            charging.set()
            await asyncio.sleep(0.05)

        book = effect(lambda: None, name="book")
        app = Dispatcher(lambda _: {"message": "ok", "effects": [charge.defer(), book.defer()]})
        task = asyncio.create_task(app.adispatch(turn()))
        await charging.wait()
        task.cancel()
        await asyncio.wait([task])

    asyncio.run(cancel_while_charging())
    assert 'effect.cut_off {"conversation": "acme:debt:s-1", "not_performed": ["book"]}' in caplog.text


def test_a_keyed_effect_that_outlives_its_turn_is_warned_about(caplog):
    left = []
    charge = effect(lambda order: None, name="charge", key=lambda order: order)
    Dispatcher(lambda _: left.append(carry(charge)) or "ok").dispatch(turn())
    left[0]("A1")
    assert "effect.key_unchecked" in caplog.text
