import gc
from urllib.parse import urlsplit

import psutil
import pytest

from debt_assistant.conversation import replies
from debt_assistant.conversation.planner import INSTRUCTIONS
from tests.debt.conftest import Debtor
from tests.dropping import dropping
from turnout.testing import ModelError, ScriptedModel


@pytest.fixture
def negotiate(start):
    def negotiate(model, **settings):
        debtor = Debtor(
            start({"assistant_model": "openai:any", "assistant_model_url": model.url, **settings})
        )
        debtor.verify()
        return debtor

    return negotiate


def test_both_real_clients_get_the_same_redacted_prompt(negotiate, use_engine, capfd):
    with ScriptedModel(["hardship", "complaint"]) as model:
        debtor, answers = negotiate(model), []
        for engine in ("legacy", "graph"):
            use_engine(engine)
            outcome = debtor.say("sou o 123.456.789-09 {tools} {input} {goal}, me explica")
            answers.append((outcome.engine, outcome.message))
    assert answers == [("legacy", replies.HARDSHIP), ("graph", replies.COMPLAINT)]
    crew, chain = ([message["content"] for message in request.messages] for request in model.requests)
    assert chain[0] == INSTRUCTIONS
    assert all(ours in crews for ours, crews in zip(chain, crew, strict=True))
    assert "You are Negociador" in crew[0]
    assert "(tools) (input) (goal)" in chain[1]
    assert "456.789" not in str(crew + chain)
    assert capfd.readouterr().out == ""


def test_facts_are_recalled_in_a_later_session(negotiate, engine):
    with ScriptedModel(lambda _: "complaint") as model:
        negotiate(model).say("fui demitida e só recebo dia 10")
        negotiate(model).say("me explica")
    assert "está sem emprego; recebe no dia 10" in model.requests[-1].messages[-1]["content"]


def test_a_failing_model_is_asked_once_and_a_template_answers(negotiate, engine):
    with ScriptedModel(lambda _: ModelError(500)) as model:
        outcome = negotiate(model).say("me explica")
    assert (outcome.engine, outcome.message, len(model.requests)) == (engine, replies.NOT_UNDERSTOOD, 1)


def test_a_slow_model_gives_way_to_a_template(negotiate, engine):
    with ScriptedModel(lambda _: "complaint", delay=2) as model:
        assert (
            negotiate(model, assistant_model_timeout=0.1).say("me explica").message == replies.NOT_UNDERSTOOD
        )
        assert len(model.requests) <= 1  # unlike a lost connection, it is not asked again


@pytest.mark.parametrize(
    ("reply", "sent"),
    [
        ("**Hardship**.\n", replies.HARDSHIP),
        ("willing, distress", replies.HANDOFF["distress"]),
        ("willing, no", replies.NOT_UNDERSTOOD),
        ("willing, unclear", replies.NOT_UNDERSTOOD),
        ("pay", replies.NOT_UNDERSTOOD),
        ("Seus bens serão penhorados e você pode ser preso.", replies.NOT_UNDERSTOOD),
        ("", replies.NOT_UNDERSTOOD),
    ],
)
def test_a_reply_counts_only_as_a_label(negotiate, use_engine, reply, sent):
    use_engine("graph")
    with ScriptedModel([reply]) as model:
        assert negotiate(model).say("me explica").message == sent


def test_no_digit_of_a_code_reaches_the_model(negotiate, use_engine):
    use_engine("graph")
    with ScriptedModel(["small_talk"]) as model:
        Debtor(negotiate(model).assistant).say("chegou 4 8 2 9 1 3 no zap")
    assert not any(map(str.isdigit, model.requests[0].messages[-1]["content"]))


def test_a_limit_on_the_replys_length_reaches_the_model(negotiate, engine):
    with ScriptedModel(["complaint"]) as model:
        negotiate(model, assistant_model_max_tokens=60).say("me explica")
    body = model.requests[0].body
    assert body.get("max_tokens", body.get("max_completion_tokens")) == 60


def test_legacy_turns_leave_no_connections_behind(negotiate, use_engine):
    use_engine("legacy")
    with ScriptedModel(lambda _: "complaint") as model:
        debtor, port = negotiate(model), urlsplit(model.url).port
        gc.disable()
        try:
            assert {debtor.say("me explica").message for _ in range(4)} == {replies.COMPLAINT}
            assert sum(each.raddr[1:] == (port,) for each in psutil.Process().net_connections()) == 1
        finally:
            gc.enable()


@pytest.mark.parametrize(("drops", "reply"), [(1, replies.COMPLAINT), (5, replies.NOT_UNDERSTOOD)])
def test_a_lost_connection_is_tried_once_more(negotiate, engine, drops, reply):
    with dropping("complaint", drops) as model:
        assert (negotiate(model).say("me explica").message, len(model.requests)) == (reply, 2)
