import asyncio
import logging
import threading
from contextlib import contextmanager

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessageChunk
from langchain_core.output_parsers import StrOutputParser
from langchain_core.outputs import ChatGenerationChunk

from tests.library.support import FLAG, KEY, chain, crash, dispatcher, does, says, turn
from turnout import ConfigError, Continue, Conversations, Dispatcher, Outcome, Route, TurnFailed, effect
from turnout.streaming import Reset, Token, emit
from turnout.testing import Chat, ScriptedModel, ToolCall


def read_sync(app, asked):
    yield from app.stream(asked)


def read_async(app, asked):
    events = []

    async def read():
        async for event in app.astream(asked):
            events.append(event)

    try:
        asyncio.run(read())
    finally:
        yield from events


@pytest.fixture(params=[read_sync, read_async], ids=["sync", "async"])
def read(request):
    return request.param


def shown(events):
    text = ""
    for event in events:
        text = "" if isinstance(event, Reset) else text + getattr(event, "text", "")
    return text


def heard(events):
    return "".join(event.text for event in events if isinstance(event, Token))


def words_of(message):
    return StrOutputParser().invoke(message)  # `text` is a method before langchain-core 1


def emitting(*pieces):
    return does(lambda: [emit(piece) for piece in pieces])


class Chunks(BaseChatModel):
    """A scripted model that streams these contents."""

    contents: list

    @property
    def _llm_type(self):
        return "scripted"

    def _stream(self, messages, stop=None, run_manager=None, **_):
        for content in self.contents:
            if isinstance(content, Exception):
                raise content
            yield ChatGenerationChunk(message=AIMessageChunk(content=content))

    def _generate(self, messages, stop=None, run_manager=None, **_):
        raise AssertionError("It was not asked to stream.")


def speaking(*contents, **config):
    return lambda _: {"outcome": words_of(Chunks(contents=list(contents)).invoke("hi", config or None))}


def test_legacy_streams_with_emit(read):
    def legacy(turn):
        emit("Hel")
        emit("lo")
        return "Hello!"

    *tokens, outcome = read(dispatcher(legacy=legacy), turn())
    assert tokens == [Token("Hel"), Token("lo"), Token("!")]
    assert outcome.message == "Hello!"


def test_emit_does_nothing_where_nobody_streams(send, flag_on):
    emit("outside any turn")
    assert send(dispatcher(emitting("a"), says("b")), turn()).message == "b"


def test_a_fallback_erases_the_graphs_words(read, flag_on):
    events = list(read(dispatcher(emitting("From the graph"), crash), turn()))
    assert events[:-1] == [Token("From the graph"), Reset(), Token("legacy")]
    assert events[-1].reason == "fallback"


def test_a_graph_that_timed_out_is_not_heard_later(read, flag_on):
    took_over, spoke = threading.Event(), threading.Event()

    def slow(_):
        took_over.wait(5)
        emit("late")
        spoke.set()

    def legacy(turn):
        took_over.set()
        spoke.wait(5)
        return "legacy"

    assert heard(read(dispatcher(slow, legacy=legacy, route={"timeout": 0.2}), turn())) == "legacy"
    assert spoke.is_set()


@given(st.lists(st.text("ab", max_size=3), max_size=4), st.text("ab", min_size=1, max_size=6))
def test_the_tokens_since_the_last_reset_are_the_reply(pieces, reply):
    app = Dispatcher(lambda turn: ([emit(piece) for piece in pieces], reply)[1])
    events = list(app.stream(turn()))
    assert shown(events) == events[-1].message == reply
    assert (Reset() in events) == (not reply.startswith("".join(pieces)))


def test_a_failed_turn_raises_after_a_reset(read, flag_on):
    @effect
    def charge():
        raise ConnectionError

    app = dispatcher(
        emitting("Charged."), lambda _: {"outcome": Outcome("Charged.", effects=[charge.defer()])}
    )
    events = []
    with pytest.raises(TurnFailed):
        events.extend(read(app, turn()))
    assert events == [Token("Charged."), Reset()]


def test_a_shadow_run_is_never_heard(read, monkeypatch):
    monkeypatch.setenv(FLAG, "shadow")
    app, results = dispatcher(emitting("shadow"), says("legacy")), []
    app.observe(results.append)
    events = list(read(app, turn()))
    app.flush()
    assert (heard(events), results[-1].result) == ("legacy", "match")


def test_only_the_models_of_the_named_nodes_are_heard(read, flag_on):
    app = dispatcher(speaking("secret ", "notes"), speaking("Hel", "lo"), route={"stream": ["n1"]})
    assert list(read(app, turn()))[:-1] == [Token("Hel"), Token("lo")]


def test_a_node_in_a_subgraph_is_named_by_its_path(read, flag_on):
    app = dispatcher(chain(speaking("notes"), speaking("Hel", "lo")), route={"stream": ["n0/n1"]})
    assert list(read(app, turn()))[:-1] == [Token("Hel"), Token("lo")]


@pytest.mark.parametrize(
    "contents",
    [
        [
            [{"type": "reasoning", "reasoning": "hmm", "index": 0}],
            [{"type": "text", "text": "Hi", "index": 1}],
        ],
        [[{"type": "thinking", "thinking": "hmm", "index": 0}], [{"type": "text", "text": "Hi", "index": 1}]],
        [
            [{"type": "text", "text": "", "phase": "commentary", "index": 0}],
            [{"type": "text", "text": "hmm", "index": 0}],
            [{"type": "text", "text": "Hi", "index": 1}],
        ],
        ["<th", "ink>hmm</th", "ink>\n", "Hi"],
    ],
)
def test_reasoning_is_not_heard(flag_on, contents):
    app = dispatcher(speaking(*contents), says("Hi there"), route={"stream": ["n0"]})
    assert list(app.stream(turn()))[:-1] == [Token("Hi"), Token(" there")]


@pytest.mark.parametrize("start", [["<tool_call>"], ["One moment. <func", "tion=refund>"]])
def test_a_tool_call_that_is_written_as_text_is_not_heard(flag_on, start):
    app = dispatcher(speaking(*start, '{"risk": ', '"fraud"}'), route={"stream": ["n0"]})
    events = list(app.stream(turn()))
    assert ("risk" in heard(events), shown(events)) == (False, "legacy")


def test_a_call_tagged_nostream_is_not_heard(flag_on):
    quiet = Chunks(contents=["notes"]).with_config(tags=["nostream"])
    app = dispatcher(does(lambda: list(quiet.stream("hi"))), says("Hi"), route={"stream": ["n0"]})
    assert heard(app.stream(turn())) == "Hi"


def test_a_model_that_breaks_off_is_taken_back_and_emitted_text_stays(flag_on):
    def speak(values):
        emit("Well: ")
        model = Chunks(contents=["No", ConnectionError()]).with_fallbacks([Chunks(contents=["Yes"])])
        return {"outcome": f"Well: {model.invoke('hi').content}"}

    events = list(dispatcher(speak, route={"stream": ["n0"]}).stream(turn()))
    assert events[:-1] == [Token("Well: "), Token("No"), Reset(), Token("Well: "), Token("Yes")]


@pytest.mark.extras
def test_an_agent_on_a_real_client_streams_its_last_words(read, flag_on):
    from langchain.agents import create_agent
    from langchain_openai import ChatOpenAI

    def balance() -> str:
        """The balance."""
        return "10"

    with ScriptedModel([["Let me look.", ToolCall("balance")], "You owe ten reais."]) as model:
        agent = create_agent(ChatOpenAI(model="m", base_url=model.url, api_key="x"), [balance])
        events = list(read(Dispatcher(None, [Route("AUTH", agent, stream=["model"])]), turn()))
    assert shown(events) == events[-1].message == "You owe ten reais."
    assert events[-2] != Token("You owe ten reais.")


def test_a_misspelt_node_is_refused_at_the_start():
    with pytest.raises(ConfigError, match=r'no node "speak" to stream\. Its nodes are n0'):
        dispatcher(route={"stream": ["speak"]})
    with pytest.raises(ConfigError, match='in "n0", has no node "modle"'):
        dispatcher(chain(says()), route={"stream": ["n0/modle"]})


def test_the_next_state_starts_from_a_clean_screen(read):
    def legacy(turn):
        emit(f"In {turn.state}")
        return Continue("BOOK") if turn.state == "AUTH" else "In BOOK"

    assert list(read(Dispatcher(legacy), turn()))[:-1] == [Token("In AUTH"), Reset(), Token("In BOOK")]


def test_the_readers_code_is_outside_the_turn():
    calls, was_read = [], threading.Event()
    log_it = effect(lambda: calls.append(1), name="log_it")

    def legacy(turn):
        emit("a")
        was_read.wait(5)
        return "a"

    for event in Dispatcher(legacy).stream(turn()):
        log_it()
        was_read.set()
        last = event
    assert (len(calls), tuple(last.effects)) == (2, ())


def test_a_client_that_falls_behind_is_held_to_a_bounded_backlog():
    finished = threading.Event()

    def legacy(turn):
        for _ in range(50_000):
            emit("x")
        finished.set()
        return "x" * 50_000

    stream = Dispatcher(legacy).stream(turn())
    events = [next(stream)]
    finished.wait(20)
    events += stream
    assert len(events) < 11_000
    assert shown(events) == "x" * 50_000


def test_a_client_that_leaves_does_not_stop_the_turn(tmp_path):
    left = threading.Event()

    def legacy(turn):
        emit("Pay")
        left.wait(5)
        return {"message": "Paying.", "next_state": "PAID"}

    with Dispatcher(legacy, store=f"sqlite:///{tmp_path}/store.db") as app:
        conversations = Conversations(app, "AUTH")
        stream = conversations.stream(KEY, "pay", "m1")
        assert next(stream) == Token("Pay")
        stream.close()
        left.set()
        app.flush()
        assert conversations.get(KEY).state == "PAID"
        token, again = conversations.stream(KEY, "pay", "m1")
        assert (token, again.repeated) == (Token("Paying."), True)


def test_a_failure_that_nobody_reads_is_logged(caplog):
    left = threading.Event()

    def legacy(turn):
        emit("a")
        left.wait(5)
        raise ConnectionError

    async def leave():
        stream = app.astream(turn())
        await anext(stream)
        await stream.aclose()
        left.set()
        await asyncio.to_thread(app.flush)

    app = Dispatcher(legacy)
    with caplog.at_level(logging.ERROR, "turnout"):
        asyncio.run(leave())
    assert "stream.failed_unread" in caplog.text


def test_the_turns_thread_is_inside_the_hosts_thread_context():
    entered = []

    @contextmanager
    def connections():
        entered.append(threading.current_thread())
        yield

    app = Dispatcher(lambda turn: str(threading.current_thread() in entered), thread_context=connections)
    assert heard(app.stream(turn())) == "True"


def test_chat_streams_and_moves_on():
    chat = Chat(dispatcher(emitting("gra"), says(next_state="DONE")), "AUTH", flags={"AUTH": "true"})
    assert list(chat.stream("oi"))[:-1] == [Token("gra"), Token("ph")]
    assert chat.state == "DONE"
