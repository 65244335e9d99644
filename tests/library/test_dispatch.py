import asyncio
import subprocess
import sys
import threading
from enum import Enum
from typing import TypedDict

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.runtime import get_runtime
from langgraph.types import interrupt
from structlog.testing import capture_logs

from tests.library.support import FLAG, Values, chain, crash, dispatcher, does, says, turn
from tests.waiting import eventually
from turnout import ConfigError, Dispatcher, Outcome, Route, TurnFailed
from turnout.testing import Chat


class TestLegacy:
    def test_gets_the_callers_own_turn(self, send, mocker):
        legacy, given = mocker.Mock(return_value="olá"), turn(context={"a": 1})
        outcome = send(dispatcher(legacy=legacy), given)
        assert legacy.call_args.args[0] is given
        assert outcome == Outcome("olá", "AUTH", {"a": 1}, engine="legacy", reason="flag_off")

    def test_keeps_the_context_as_it_left_it(self, send):
        def legacy(turn):
            turn.context["seen"] = True
            return Outcome("ok")

        assert send(dispatcher(legacy=legacy), turn()).context == {"seen": True}

    def test_may_empty_the_context(self):
        app = dispatcher(legacy=lambda turn: Outcome("ok", context={}))
        assert app.dispatch(turn(context={"a": 1})).context == {}

    def test_gets_its_mapping_back(self, send):
        answer = {"message": "ok", "next_state": "DONE", "buttons": ["sim"]}
        outcome = send(dispatcher(legacy=lambda turn: answer), turn())
        assert (outcome.data, outcome.to_dict()) == ({"buttons": ["sim"]}, answer)

    def test_exceptions_pass_through_unchanged(self, send, mocker):
        error = TimeoutError("its own")
        with pytest.raises(TimeoutError) as raised:
            send(dispatcher(legacy=mocker.Mock(side_effect=error)), turn())
        assert raised.value is error

    def test_even_stop_iteration_passes_through(self):
        with pytest.raises(StopIteration):
            dispatcher(legacy=lambda turn: next(iter([]))).dispatch(turn())

    def test_with_no_valid_answer_fails_the_turn(self):
        with pytest.raises(TurnFailed, match="NoneType"):
            dispatcher(legacy=lambda turn: None).dispatch(turn())

    def test_may_be_async(self, send):
        async def legacy(turn):
            await asyncio.sleep(0)
            return "async"

        assert send(dispatcher(legacy=legacy), turn()).message == "async"
        assert send(dispatcher(legacy=lambda turn: legacy(turn)), turn()).message == "async"

    def test_that_blocks_leaves_the_event_loop_free(self):
        together = threading.Barrier(40)
        app = dispatcher(legacy=lambda turn: str(together.wait(20)))

        async def many():
            return await asyncio.gather(*(app.adispatch(turn()) for _ in range(40)))

        assert len({outcome.message for outcome in asyncio.run(many())}) == 40


@pytest.mark.usefixtures("flag_on")
class TestGraph:
    def test_gets_what_it_declares_and_the_turn_as_its_run_context(self, send):
        deps, seen = object(), {}

        def node(values):
            seen.update(values, turn=get_runtime().context)
            values["context"]["nested"].append(1)
            return {"outcome": "ok"}

        history = [{"role": "user", "content": "antes"}]
        given = turn("oi", context={"nested": []}, history=history, deps=deps)
        outcome = send(dispatcher(node), given)
        assert (seen["user_input"], seen["history"], seen["state_manager_ref"]) == ("oi", history, deps)
        assert seen["turn"].context is seen["context"]
        assert (outcome.engine, outcome.context, given.context) == ("graph", {"nested": [1]}, {"nested": []})

    def test_outcome_outranks_keys_of_their_own(self):
        own = lambda values: {"next_state": "OWN", "context": {"from": "own"}}  # noqa: E731
        plain = dispatcher(own, says()).dispatch(turn())
        stated = dispatcher(own, says(next_state="DONE", context={"from": "outcome"})).dispatch(turn())
        assert (plain.next_state, plain.context) == ("OWN", {"from": "own"})
        assert (stated.next_state, stated.context) == ("DONE", {"from": "outcome"})

    @pytest.mark.parametrize(
        ("stated", "expected"),
        [
            (None, {"attempts": 2, "a": 1}),
            ({"attempts": 1, "b": 1}, {"attempts": 2, "b": 1}),
            ({"attempts": 0}, {"attempts": 0}),
            ({}, {}),
        ],
    )
    def test_context_keys_are_copied_in_and_back(self, stated, expected):
        count = lambda values: {"attempts": values["attempts"] + 1}  # noqa: E731
        app = dispatcher(count, says(context=stated), route={"context_keys": ["attempts"]})
        assert app.dispatch(turn(context={"attempts": 1, "a": 1})).context == expected

    def test_with_messages_needs_no_adapter(self, send):
        def node(values):
            return {"messages": [("assistant", "|".join(message.content for message in values["messages"]))]}

        app = Dispatcher(None, [Route("AUTH", chain(node, schema=MessagesState))])
        history = [{"role": "user", "content": "a"}, {"role": "assistant", "content": "b"}]
        assert send(app, turn("c", history=history)).message == "a|b|c"

    def test_with_messages_that_adds_none_does_not_echo_the_customer(self):
        app = Dispatcher(lambda turn: "legacy", [Route("AUTH", chain(lambda v: {}, schema=MessagesState))])
        assert app.dispatch(turn(history=[{"role": "assistant", "content": "old"}])).reason == "fallback"

    def test_of_another_shape_takes_adapters(self, send):
        class Other(TypedDict, total=False):
            question: str
            answer: str

        def node(values, config):
            thread = config["configurable"]["thread_id"]
            return {"answer": f"{values['question']} {get_runtime().context} {thread}"}

        route = Route(
            "AUTH",
            chain(node, schema=Other),
            to_input=lambda turn: {"question": turn.user_input},
            to_outcome=lambda final, turn: final["answer"],
            invoke_options=lambda turn: {"context": "mine", "config": {"tags": ["x"]}},
        )
        assert send(Dispatcher(None, [route]), turn()).message == "oi mine acme:debt:s-1"

    @pytest.mark.parametrize("timeout", [None, 30])
    def test_may_mix_sync_and_async_nodes(self, send, timeout):
        async def node(values):
            await asyncio.sleep(0)
            return {"next_state": "DONE"}

        outcome = send(dispatcher(node, says(), route={"timeout": timeout}), turn())
        assert (outcome.engine, outcome.next_state) == ("graph", "DONE")

    def test_that_interrupts_fails_the_turn_without_legacy(self, send, mocker):
        legacy = mocker.Mock()
        with pytest.raises(TurnFailed, match="interrupt"):
            send(dispatcher(lambda values: interrupt("approve?"), legacy=legacy), turn())
        legacy.assert_not_called()

    def test_that_interrupts_inside_a_subgraph_fails_the_turn(self, send):
        with pytest.raises(TurnFailed, match="interrupt"):
            send(dispatcher(says(), chain(lambda values: interrupt("approve?"))), turn())

    def test_that_pauses_in_a_subgraph_found_at_run_time_fails_the_turn(self, send):
        found = {"pay": chain(does(lambda: None), does(lambda: None), interrupt_before=["n1"])}
        app = dispatcher(says("paid"), lambda values: found["pay"].invoke({"user_input": "x"}))
        with pytest.raises(TurnFailed, match="interrupt"):
            send(app, turn())

    def test_that_its_options_pause_fails_the_turn(self, send):
        pause = {"invoke_options": lambda turn: {"interrupt_before": ["n1"]}}
        with pytest.raises(TurnFailed, match="interrupt"):
            send(dispatcher(says("paid"), says(), route=pause), turn())

    def test_keeps_its_own_metadata_beside_the_thread(self, send):
        def node(values, config):
            return {"outcome": "{thread_id} {team}".format_map(config["metadata"])}

        own = {"invoke_options": lambda turn: {"config": {"metadata": {"team": "cards"}}}}
        assert send(dispatcher(node, route=own), turn()).message == "acme:debt:s-1 cards"

    def test_that_interrupts_beside_a_branch_that_hangs_does_not_fall_back(self, send):
        release = threading.Event()
        builder = StateGraph(Values).add_node("ask", lambda values: interrupt("approve?"))
        builder.add_node("hang", does(lambda: release.wait(20))).add_edge(START, "ask").add_edge(
            START, "hang"
        )
        with pytest.raises(TurnFailed, match="interrupt"):
            send(Dispatcher(lambda turn: "legacy", [Route("AUTH", builder.compile(), timeout=1)]), turn())
        release.set()


@pytest.mark.usefixtures("flag_on")
class TestFallback:
    @pytest.mark.parametrize(
        "end",
        [
            crash,
            lambda values: {},
            says(None),
            says(" "),
            says(next_state="TYPO"),
            says(context=[]),
            says(effects=["x"]),
        ],
    )
    def test_legacy_answers_from_the_untouched_context(self, send, end):
        def spoil(values):
            values["context"]["offers"].append("spoilt")
            get_runtime().context.metadata["tags"].append("spoilt")
            return {}

        given = turn(context={"offers": []}, metadata={"tags": []})
        outcome = send(dispatcher(spoil, end, states=["AUTH"]), given)
        assert given.metadata == {"tags": []}
        assert outcome == Outcome("legacy", "AUTH", {"offers": []}, engine="legacy", reason="fallback")

    @pytest.mark.parametrize(("steps", "engine"), [(25, "graph"), (26, "legacy")])
    def test_the_step_limit_is_25(self, steps, engine):
        assert dispatcher(*[says()] * steps).dispatch(turn()).engine == engine

    @pytest.mark.parametrize("style", ["sync", "async"])
    def test_a_graph_past_its_timeout_stops_at_its_next_node(self, send, mocker, style):
        release, later, ended = threading.Event(), mocker.Mock(), threading.Event()

        def hang(values):
            release.wait(20)
            ended.set()

        async def hang_async(values):
            try:
                await asyncio.sleep(0)
                while not release.is_set():  # noqa: ASYNC110
                    await asyncio.sleep(0.01)
            finally:
                ended.set()

        app = dispatcher(hang if style == "sync" else hang_async, does(later), says(), route={"timeout": 0.5})
        assert send(app, turn()).reason == "fallback"
        release.set()
        assert ended.wait(20)
        eventually(lambda: not any(thread.name == "turnout-task" for thread in threading.enumerate()))
        later.assert_not_called()

    @pytest.mark.parametrize("timeout", [None, 30])
    def test_cancellation_is_never_a_fallback(self, mocker, timeout):
        legacy = mocker.Mock()

        async def scenario():
            started = asyncio.Event()

            async def node(values):
                started.set()
                await asyncio.sleep(60)

            app = dispatcher(node, legacy=legacy, route={"timeout": timeout})
            task = asyncio.create_task(app.adispatch(turn()))
            await started.wait()
            task.cancel()
            await task

        with pytest.raises(asyncio.CancelledError):
            asyncio.run(scenario())
        legacy.assert_not_called()

    def test_when_legacy_fails_too_the_turn_fails(self, send, mocker):
        with pytest.raises(TurnFailed, match="KeyError"):
            send(dispatcher(crash, legacy=mocker.Mock(side_effect=KeyError())), turn())

    def test_is_logged_without_personal_data(self):
        def leak(values):
            raise ValueError(f"{values['user_input']!r} {values['context']} 123.456.789-09")

        events = []
        with capture_logs() as logs:
            dispatcher(leak, observers=[events.append]).dispatch(
                turn("estou doente", context={"name": "Ana Lima"})
            )
        assert [log["event"] for log in logs] == ["turn.fell_back", "turn.answered"]
        assert events[0].fell_back
        assert "ValueError" in events[0].error
        assert not [told for told in ("456.789", "doente", "Lima") if told in str(logs) + str(events)]


class TestNoLegacy:
    def test_graphs_run_whatever_the_flags_say(self, monkeypatch):
        monkeypatch.setenv(FLAG, "false")
        assert dispatcher(legacy=None).dispatch(turn()).reason == "no_legacy"

    @pytest.mark.parametrize(("state", "cause"), [("DONE", "no route"), ("AUTH", "RuntimeError")])
    def test_there_is_nothing_to_fall_back_on(self, state, cause):
        with pytest.raises(TurnFailed, match=cause):
            dispatcher(crash, legacy=None).dispatch(turn(state=state))


@pytest.mark.parametrize(
    ("routes", "cause"),
    [
        (lambda: [Route("AUTH", chain(says())), Route("AUTH", chain(says()))], "routed twice"),
        (lambda: [Route("AUTH", StateGraph(Values).add_edge(START, "x"))], "compile"),
        (lambda: [Route("AUTH", chain(says(), interrupt_before=["n0"]))], "static interrupts"),
        (lambda: [Route("AUTH", chain(chain(says(), interrupt_after=["n0"])))], "static interrupts"),
        (lambda: [Route("AUTH", chain(says(), checkpointer=InMemorySaver()))], "checkpointer"),
        (lambda: [Route("AUTH", chain(says()), context_keys=["atempts"])], "atempts"),
        (lambda: [Route("AUTH", chain(says()), compare="fact")], "fact"),
        (lambda: [Route("AUHT", chain(says()))], "states="),
    ],
)
def test_set_up_mistakes_stop_the_start(routes, cause):
    with pytest.raises(ConfigError, match=cause):
        Dispatcher(lambda turn: "", routes(), states=["AUTH"])


@pytest.mark.parametrize("legacy", ["process_turn", lambda state, text, context: "", lambda: ""])
def test_a_legacy_that_cannot_take_a_turn_stops_the_start(legacy):
    with pytest.raises(ConfigError, match="takes a Turn"):
        Dispatcher(legacy)


def test_a_turn_needs_a_real_key():
    with pytest.raises(ConfigError, match="ConversationKey"):
        turn(key="acme:debt:s-1")


def test_a_broken_observer_costs_neither_the_reply_nor_other_observers(send, mocker):
    events = []

    async def later(event):
        events.append(event)

    with dispatcher(observers=[mocker.Mock(side_effect=OSError), later]) as app:
        assert send(app, turn()).message == "legacy"
    assert [(event.engine, event.reason, event.failed) for event in events] == [("legacy", "flag_off", False)]


def test_a_flag_flip_between_turns_loses_nothing():
    def legacy(turn):
        return {"message": "legacy", "context": {"attempts": turn.context.get("attempts", 0) + 1}}

    count = lambda values: {"attempts": values["attempts"] + 1}  # noqa: E731
    chat = Chat(
        dispatcher(count, says(), legacy=legacy, route={"context_keys": ["attempts"]}), "AUTH", flags={}
    )
    for value in ("false", "true", "shadow"):
        chat.flags["AUTH"] = value
        chat.send("x")
    assert chat.context == {"attempts": 3}
    assert [message["content"] for message in chat.history[1::2]] == ["legacy", "graph", "legacy"]


def test_importing_the_library_loads_nothing_heavy():
    heavy = {"crewai", "deepeval", "sqlalchemy", "sqlite3", "psycopg", "fastapi", "uvicorn", "langgraph"}
    code = f"import sys, turnout; print(sorted({heavy} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


@pytest.mark.parametrize("state", [None, Enum("State", "AUTH").AUTH])
def test_a_state_that_is_not_a_string_is_refused(state):
    with pytest.raises(ConfigError, match="must be a string"):
        turn(state=state)
