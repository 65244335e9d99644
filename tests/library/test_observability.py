import os
import subprocess
import sys

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import interrupt

from debt_assistant.sandbox.server import Response, Sandbox, SandboxServer
from tests.library.support import crash, dispatcher, turn
from turnout import ConfigError, Continue, Decline
from turnout.metrics import PrometheusObserver, exposition
from turnout.tracing import start_tracing

TRACED = """
from dataclasses import make_dataclass
from tests.library.support import *
from turnout import effect
send = effect(name="send")(lambda code: None)
def leak(values):
    raise ValueError(values["user_input"])
deps = make_dataclass("Manager", ["held"])("live-object")
key = ConversationKey("acme", "debt", "5581987650001")
with dispatcher(says(effects=[send.defer("482913")]), leak, legacy=lambda turn: "código 482913") as app:
    app.dispatch(turn("cpf 123.456.789-09", key=key, context={"expected_otp": "482913"}, deps=deps))
"""


class LangSmith(Sandbox):
    def handle(self, request):
        return Response(body={})


def test_traces_are_tagged_and_masked():
    with SandboxServer({"smith": (smith := LangSmith())}):
        settings = {"LANGSMITH_TRACING": "true", "LANGSMITH_API_KEY": "k", "LANGSMITH_ENDPOINT": smith.url}
        settings |= {"MIGRATE_AUTH_TO_LANGGRAPH": "true", "LANGSMITH_DISABLE_RUN_COMPRESSION": "true"}
        subprocess.run([sys.executable, "-c", TRACED], env={**os.environ, **settings}, check=True)
    sent = b"".join(request.body for request in smith.requests).decode()
    expected = ["tenant:acme", "agent:debt", "state:AUTH", "engine:graph", "engine:legacy", '"n1"', "[cpf]"]
    assert [text for text in expected if text not in sent] == []
    assert [text for text in ('482913"', "456.789", "87650001", "live-object") if text in sent] == []


def test_tracing_with_no_key_stops_the_start(monkeypatch):
    assert start_tracing() is False
    monkeypatch.setenv("LANGCHAIN_TRACING_V2", "true")
    with pytest.raises(ConfigError, match="LANGSMITH_API_KEY"):
        start_tracing()


@pytest.mark.usefixtures("flag_on")
def test_metrics_count_by_state_and_engine():
    dispatcher(crash, observers=[PrometheusObserver("counted")]).dispatch(turn())
    line = 'turnout_turns_total{dispatcher="counted",engine="legacy",reason="fallback",state="AUTH"} 1.0'
    assert line in exposition()[0].decode()


@pytest.mark.usefixtures("flag_on")
def test_metrics_count_hops_pauses_and_declines():
    def ask(values):
        raise Decline(interrupt("Sure?"))

    app = dispatcher(
        ask,
        legacy=lambda turn: Continue("AUTH") if turn.state == "ROUTE" else "legacy",
        route={"resumable": True},
        checkpointer=InMemorySaver(),
        observers=[PrometheusObserver("shapes")],
    )
    app.dispatch(turn("no", context=app.dispatch(turn(state="ROUTE")).context))
    assert {
        'turnout_hops_total{dispatcher="shapes",engine="legacy",state="ROUTE"} 1.0',
        'turnout_pauses_total{dispatcher="shapes",engine="graph",state="AUTH"} 1.0',
        'turnout_resumes_total{dispatcher="shapes",engine="legacy",state="AUTH"} 1.0',
        'turnout_turns_total{dispatcher="shapes",engine="legacy",reason="declined",state="AUTH"} 1.0',
    } <= set(exposition()[0].decode().splitlines())
