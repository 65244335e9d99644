import itertools
import logging
from typing import TypedDict

import pytest
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import interrupt

from tests.library.support import KEY, Values, chain, crash, dispatcher, does, says, turn
from turnout import ConfigError, Decline, Dispatcher, Route, ShadowEvent, TurnFailed, effect, query
from turnout.testing import Chat, ScriptedModel, ToolCall

ON = {"AUTH": "true"}


@pytest.fixture
def done():
    return []


@pytest.fixture
def refund(done):
    return effect(lambda amount: done.append(amount), name="refund")


@pytest.fixture
def approve(refund):
    def approve(values):
        if interrupt("Refund 10?") != "yes":
            return {"outcome": "Nothing was refunded."}
        refund(10)
        return {"outcome": "Refunded."}

    return approve


def resumable(*nodes, route=None, **options):
    return dispatcher(
        *nodes, route={"resumable": True, **(route or {})}, checkpointer=InMemorySaver(), **options
    )


def chat_with(*nodes, context=None, deps=None, **options):
    return Chat(resumable(*nodes, **options), "AUTH", flags=ON, context=context, deps=deps)


def test_the_question_is_the_reply_and_the_next_message_resumes(send, flag_on, approve, done):
    events = []
    app = resumable(approve, observers=[events.append])
    asked = send(app, turn("refund", context={"order": 1}))
    assert (asked.message, asked.paused, asked.next_state, done) == ("Refund 10?", True, "AUTH", [])
    answered = send(app, turn("yes", context=asked.context))
    assert (answered.message, answered.paused, answered.context) == ("Refunded.", False, {"order": 1})
    assert [(event.paused, event.resumed) for event in events] == [(True, False), (False, True)]
    assert done == [10]


def test_an_async_graph_pauses_too(send, flag_on):
    async def ask(values):
        return {"outcome": f"You said {interrupt({'message': 'Sure?', 'amount': 10})}."}

    app = resumable(ask)
    asked = send(app, turn())
    assert (asked.message, send(app, turn("no", context=asked.context)).message) == ("Sure?", "You said no.")


def test_nothing_of_a_finished_run_reaches_the_next(approve):
    count = lambda values: {"attempts": values.get("attempts", 0) + 1}  # noqa: E731
    chat = chat_with(count, approve, lambda values: {"outcome": str(values["attempts"])})
    assert [chat.send(text).message for text in ("go", "no", "go", "no")] == ["Refund 10?", "1"] * 2


@pytest.mark.parametrize("wrap", [lambda node: node, chain], ids=["node", "subgraph"])
def test_a_node_that_runs_again_gets_what_it_got_before_the_pause(wrap, refund, done):
    prices = itertools.count(10)
    price = query(lambda: next(prices), name="price")
    hold = effect(lambda amount: done.append("hold") or f"H{amount}", name="hold")

    def node(values):
        amount = price()
        ticket = hold(amount)
        first = interrupt(f"Refund {amount}?")
        interrupt("Really?")
        refund(amount)
        return {"outcome": f"{first}: {ticket}, and now {price()}"}

    chat = chat_with(wrap(node))
    outcomes = [chat.send(text) for text in ("refund", "yes", "sure")]
    assert [each.message for each in outcomes] == ["Refund 10?", "Really?", "yes: H10, and now 11"]
    assert [[call.name for call in each.effects] for each in outcomes] == [["hold"], [], ["refund"]]
    assert done == ["hold", 10]


@pytest.mark.parametrize("checkpointer", [None, False])
def test_a_subgraph_that_ran_before_the_question_acts_once(refund, done, checkpointer):
    inner = chain(does(lambda: refund(1)), checkpointer=checkpointer)
    chat = chat_with(lambda _: {"outcome": inner.invoke({}) or interrupt("More?")})
    assert ([chat.send(text).message for text in ("refund", "no")], done) == (["More?", "no"], [1])


@pytest.mark.parametrize("checkpointer", [None, True])
def test_a_subgraph_goes_on_from_the_node_that_asked(approve, refund, done, checkpointer):
    chat = chat_with(chain(does(lambda: refund(1)), approve, checkpointer=checkpointer))
    assert [chat.send(text).message for text in ("refund", "yes")] == ["Refund 10?", "Refunded."]
    assert done == [1, 10]


def test_a_graph_that_a_node_calls_on_a_thread_id_of_its_own_acts_once(refund, done):
    inner, config = chain(chain(does(lambda: refund(1)))), {"configurable": {"thread_id": "theirs"}}
    chat = chat_with(lambda _: {"outcome": inner.invoke({}, config) or interrupt("More?")})
    assert ([chat.send(text).message for text in ("refund", "no")], done) == (["More?", "no"], [1])


def test_an_effect_with_other_arguments_the_second_time_is_refused(refund, done):
    amounts = itertools.count(10)
    chat = chat_with(lambda _: {"outcome": refund(next(amounts)) or interrupt("More?")})
    chat.send("refund")
    with pytest.raises(TurnFailed, match="other arguments before the pause"):
        chat.send("yes")
    assert done == [10]


def test_the_same_effect_may_follow_the_answer_with_new_arguments(refund, done):
    chat = chat_with(lambda _: {"outcome": refund(1) or refund(int(interrupt("How much more?"))) or "ok"})
    assert [chat.send(text).message for text in ("refund", "5")] == ["How much more?", "ok"]
    assert done == [1, 5]


def test_parallel_questions_are_asked_one_at_a_time(refund, done):
    def asks(amount):
        return does(lambda: interrupt(f"Refund {amount}?") == "yes" and refund(amount))

    builder = StateGraph(Values).add_node("a", asks(1)).add_node("b", asks(2)).add_node("end", says("Done."))
    graph = builder.add_edge(START, "a").add_edge(START, "b").add_edge(["a", "b"], "end").compile()
    app = Dispatcher(None, [Route("AUTH", graph, resumable=True)], checkpointer=InMemorySaver())
    chat = Chat(app, "AUTH")
    assert [chat.send(text).message for text in ("go", "no", "yes")] == ["Refund 1?", "Refund 2?", "Done."]
    assert done == [2]


@pytest.mark.parametrize("replaces", [False, True], ids=["in place", "returned"])
def test_context_changes_count_once_and_the_hosts_are_kept(replaces):
    def before(values):
        context = dict(values["context"]) if replaces else values["context"]
        context["before"] += 1
        return {"context": context} if replaces else {}

    def ask(values):
        values["context"]["asking"] += 1
        interrupt("Sure?")
        return {"outcome": f"{values['context']['plan']} for {values['state_manager_ref'].__name__}"}

    chat = chat_with(before, ask, context={"before": 0, "asking": 0, "plan": "basic"}, deps=itertools)
    asked = chat.send("go")
    assert (asked.context["before"], asked.context["asking"]) == (1, 0)
    chat.context["plan"], chat.deps = "gold", logging
    assert chat.send("yes").message == "gold for logging"
    assert chat.context == {"before": 1, "asking": 1, "plan": "gold"}


@pytest.mark.parametrize("wrap", [lambda node: node, chain], ids=["node", "subgraph"])
def test_a_question_that_the_hosts_change_has_outdated_is_asked_again(wrap, refund, done):
    hold = effect(lambda: done.append("hold"), name="hold", repeat=True)

    def node(values):
        hold()
        amount = values["context"]["amount"]
        if interrupt("A refund?") == interrupt(f"Of {amount}?") == "yes":
            refund(amount)
        return {"outcome": "Settled."}

    chat = chat_with(wrap(node), context={"amount": 10})
    assert [chat.send(text).message for text in ("refund", "yes")] == ["A refund?", "Of 10?"]
    chat.context["amount"] = 500
    assert (chat.send("yes").message, done) == ("Of 500?", ["hold"])
    chat.context["last_seen"] = "today"
    assert (chat.send("yes").message, done) == ("Settled.", ["hold", 500])


def test_a_redelivered_message_answers_no_later_question(refund, done):
    def asks(amount):
        return does(lambda: interrupt(f"Refund {amount}?") == "yes" and refund(amount))

    chat = chat_with(asks(1), asks(2), asks(3), says("Done."))
    for message_id in ("m1", "m2", "m3"):
        chat.send("yes", message_id=message_id)
    for message_id in ("m1", "m2", "m3"):
        with pytest.raises(TurnFailed, match="already been answered"):
            chat.send("yes", message_id=message_id)
    assert (chat.send("no", message_id="m4").message, done) == ("Done.", [1, 2])


@pytest.mark.parametrize("at_once", [1, 2])
def test_tools_that_ask_side_by_side_in_one_node_cannot_share_an_answer(at_once):
    @tool
    def cancel(order: str) -> str:
        """Cancel an order."""
        return interrupt(f"Cancel {order}?")

    def cancelling(*orders):
        calls = [{"name": "cancel", "args": {"order": order}, "id": order} for order in orders]
        asked = lambda _: {"messages": [AIMessage("", tool_calls=calls)]}  # noqa: E731
        options = lambda _: {"config": {"max_concurrency": at_once}}  # noqa: E731
        graph = chain(asked, ToolNode([cancel]), schema=MessagesState)
        route = Route("AUTH", graph, resumable=True, invoke_options=options)
        return Chat(Dispatcher(None, [route], checkpointer=InMemorySaver()), "AUTH").send("go")

    assert cancelling("A").message == "Cancel A?"
    with pytest.raises(TurnFailed) as failure:
        cancelling("A", "B")
    assert "side by side" in str(failure.value.__cause__)


@pytest.mark.parametrize("flag", ["false", "shadow"])
def test_a_pause_is_void_once_legacy_has_answered(approve, done, flag):
    chat = chat_with(approve, legacy=lambda turn: f"legacy saw {sorted(turn.context)}")
    stale = chat.send("refund").context
    chat.flags = {"AUTH": flag}
    outcome = chat.send("hello")
    assert (outcome.message, outcome.paused) == ("legacy saw []", False)
    chat.flags, chat.context = ON, stale  # even for a host that did not store legacy's context
    assert (chat.send("yes").message, done) == ("Refund 10?", [])


def test_a_pause_is_void_once_the_state_has_changed(approve, done):
    chat = chat_with(approve)
    stale = chat.send("refund").context
    chat.state = "HUMAN"
    chat.send("hello")
    chat.state, chat.context = "AUTH", stale
    assert (chat.send("yes").message, done) == ("Refund 10?", [])


def test_a_redelivered_question_is_not_its_own_answer(approve, done):
    chat = chat_with(approve)
    assert [chat.send("yes", message_id="m1").message for _ in range(2)] == ["Refund 10?"] * 2
    assert (chat.send("yes", message_id="m2").message, done) == ("Refunded.", [10])


def test_a_second_answer_to_one_pause_does_nothing(flag_on, approve, done):
    app = resumable(approve)
    context = app.dispatch(turn("refund")).context
    app.dispatch(turn("yes", context=context, message_id="m2"))
    for message_id in ("m3", "m2"):  # with no store, nothing remembers what m2 did
        with pytest.raises(TurnFailed, match="Another message is answering"):
            app.dispatch(turn("yes", context=context, message_id=message_id))
    assert done == [10]


def test_a_pause_in_a_node_that_a_deploy_removed_is_void(flag_on, approve, done):
    old = resumable(approve)
    graph = StateGraph(Values).add_node("renamed", approve).add_edge(START, "renamed").compile()
    new = Dispatcher(None, [Route("AUTH", graph, resumable=True)], checkpointer=old.checkpointer)
    answered = new.dispatch(turn("yes", context=old.dispatch(turn()).context))
    assert (answered.message, done) == ("Refund 10?", [])


def test_legacy_may_finish_what_was_approved_after_the_graph_fails(approve, refund, done):
    chat = chat_with(approve, crash, legacy=lambda _: refund(10) or "legacy")
    chat.send("refund")
    outcome = chat.send("yes")
    assert (outcome.reason, outcome.paused, done) == ("fallback", False, [10])


def test_legacy_may_not_do_what_was_never_approved(approve, refund, done):
    chat = chat_with(approve, crash, legacy=lambda _: refund(10) or "legacy")
    chat.send("refund")
    with pytest.raises(TurnFailed, match="no approval"):
        chat.send("no")
    assert (chat.send("yes").message, done) == ("Refund 10?", [])


def test_an_answer_about_something_else_can_be_declined(refund, done):
    def ask(values):
        raise Decline(interrupt("Sure?"))

    chat = chat_with(ask, legacy=lambda _: refund(3) or "legacy")
    chat.send("go")
    outcome = chat.send("another matter")
    assert (outcome.reason, outcome.paused, done) == ("declined", False, [3])


def error_of(*nodes, **options):
    events = []
    outcome = chat_with(*nodes, observers=[events.append], **options).send("go")
    assert (outcome.reason, outcome.paused) == ("fallback", False)
    return events[0].error


def test_a_pause_that_could_not_be_resumed_safely_is_never_opened(approve, refund):
    assert "Route(on_interrupt=...)" in error_of(lambda _: interrupt({"amount": 10}))
    assert "deferred refund before" in error_of(lambda _: {"effects": [refund.defer(1)]}, approve)
    assert "serializable" in error_of(lambda _: {"attempts": object()}, approve)
    assert "checkpointer=False" in error_of(chain(approve, checkpointer=False))
    moves = {"on_interrupt": lambda value, turn: {"message": value, "next_state": "OTHER"}}
    assert "cannot change the state" in error_of(approve, route=moves)


def test_an_interrupt_inside_an_effect_fails_the_turn():
    with pytest.raises(TurnFailed) as failure:
        chat_with(does(effect(lambda: interrupt("Sure?"), name="pay"))).send("go")
    assert "pay called interrupt()" in str(failure.value.__cause__)


def shadow_of(app):
    events = []
    app.observe(events.append)
    outcome = Chat(app, "AUTH", flags={"AUTH": "shadow"}).send("refund")
    app.flush()
    assert not outcome.paused
    return next(event for event in events if isinstance(event, ShadowEvent))


def test_a_shadow_run_compares_the_question_and_leaves_no_pause(approve):
    app = resumable(approve, legacy=lambda _: "Refund 10?")
    assert shadow_of(app).result == "match"
    assert not list(app.checkpointer.list(None))


@pytest.mark.parametrize("awaits", [False, True])
@pytest.mark.parametrize("make", [dispatcher, resumable])
def test_a_shadow_run_leaves_no_pause_in_a_graph_hidden_in_a_node(approve, make, awaits):
    saver = InMemorySaver()
    hidden = [chain(approve, checkpointer=saver)]
    config = {"configurable": {"thread_id": "theirs"}}

    async def node(values):
        return await hidden[0].ainvoke({}, config)

    event = shadow_of(make(node if awaits else lambda _: hidden[0].invoke({}, config)))
    assert not list(saver.list(None))
    assert event.result != "match"


def test_a_route_that_is_not_resumable_says_what_to_pass(approve, caplog):
    with caplog.at_level(logging.WARNING, "turnout"):
        chat = Chat(dispatcher(approve), "AUTH", flags=ON)
    assert "route.may_interrupt" in caplog.text
    with pytest.raises(TurnFailed, match=r"Route\(resumable=True\)"):
        chat.send("refund")
    with pytest.raises(ConfigError, match=r"Dispatcher\(checkpointer="):
        dispatcher(approve, route={"resumable": True})


def test_a_pause_is_one_checkpoint_that_shows_the_graphs_values(approve):
    app = resumable(lambda _: {"attempts": 3}, approve)
    Chat(app, "AUTH", flags=ON, key=KEY).send("refund")
    (saved,) = app.checkpointer.list({"configurable": {"thread_id": str(KEY)}})
    assert saved.checkpoint["channel_values"]["attempts"] == 3


def test_a_route_with_adapters_of_its_own_pauses():
    class Own(TypedDict, total=False):
        said: str
        reply: str

    route = Route(
        "AUTH",
        chain(lambda own: {"reply": f"{own['said']}, {interrupt(7)}"}, schema=Own),
        resumable=True,
        to_input=lambda turn: {"said": turn.user_input},
        to_outcome=lambda own, turn: own["reply"],
        on_interrupt=lambda value, turn: {"message": f"{value}?", "buttons": ["yes", "no"]},
        to_resume=lambda turn: turn.user_input == "yes",
    )
    chat = Chat(Dispatcher(None, [route], checkpointer=InMemorySaver()), "AUTH")
    asked = chat.send("go")
    assert (asked.message, asked.data, chat.send("yes").message) == (
        "7?",
        {"buttons": ["yes", "no"]},
        "go, True",
    )


@pytest.mark.extras
@pytest.mark.parametrize(("answer", "refunds"), [("yes", [10]), ("no", [])])
def test_an_agent_with_human_in_the_loop_middleware(answer, refunds, done, caplog):
    from langchain.agents import create_agent
    from langchain.agents.middleware import HumanInTheLoopMiddleware
    from langchain_openai import ChatOpenAI

    @effect
    def refund(amount: int) -> str:
        """Refund an amount."""
        done.append(amount)
        return "ok"

    with ScriptedModel([ToolCall("refund", {"amount": 10}), "That is settled."]) as model:
        agent = create_agent(
            ChatOpenAI(model="m", base_url=model.url, api_key="x"),
            [refund],
            middleware=[HumanInTheLoopMiddleware({"refund": True})],
        )
        with caplog.at_level(logging.WARNING, "turnout"):
            Dispatcher(None, [Route("AUTH", agent)])
        assert "route.may_interrupt" in caplog.text
        with pytest.raises(ConfigError, match="on_interrupt and to_resume"):
            Dispatcher(None, [Route("AUTH", agent, resumable=True)], checkpointer=InMemorySaver())
        route = Route(
            "AUTH",
            agent,
            resumable=True,
            on_interrupt=lambda value, turn: f"Refund {value['action_requests'][0]['args']['amount']}?",
            to_resume=lambda turn: {
                "decisions": [{"type": "approve" if turn.user_input == "yes" else "reject"}]
            },
        )
        chat = Chat(Dispatcher(None, [route], checkpointer=InMemorySaver()), "AUTH")
        assert [chat.send(text).message for text in ("refund", answer)] == ["Refund 10?", "That is settled."]
    assert done == refunds


def asks_directly(values):
    return {"outcome": "Refunded." if interrupt("Refund?") else "Kept."}


def asks_through_a_name(values):
    approved = interrupt("Refund?")
    if not approved:
        return {"outcome": "Kept."}
    return {"outcome": "Refunded."}


@pytest.mark.parametrize("node", [asks_directly, asks_through_a_name])
def test_a_node_that_would_take_no_for_yes_is_refused_at_the_start(node):
    with pytest.raises(ConfigError, match='"no" is true'):
        resumable(node)
    chat = chat_with(node, route={"to_resume": lambda turn: turn.user_input == "yes"})
    assert [chat.send(text).message for text in ("refund", "no")] == ["Refund?", "Kept."]
