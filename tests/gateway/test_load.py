"""One caller, or a store in trouble, must not cost the others their answers."""

import json
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psycopg
import pytest
from langchain_core.messages import AIMessage, ToolMessage

from agent_gateway.models import chat_model
from service_commons.model import chat_client, find_endpoint
from tests.gateway.folders import add_agent, shipped_copy
from tests.gateway.running import in_process
from tests.gateway.template_support import settings
from tests.waiting import eventually
from turnout import ConversationKey, Conversations, Dispatcher
from turnout.testing import ScriptedModel

JSON = {"Content-Type": "application/json"}


def small_gateway(folder, **env):
    config = add_agent(shipped_copy(folder, without=["debt", "retail_orders"]), "plain")
    return in_process(folder, {"GATEWAY_CONFIG": str(config), **env})


def ended(sent):
    return [each.result().status_code for each in sent if each.done()]


def test_a_sessions_backlog_is_limited_and_holds_no_thread(tmp_path):
    go = threading.Event()

    def script(request):
        if "devagar" in request.messages[-1]["content"]:
            go.wait(60)
        return "Certo."

    with ScriptedModel(script) as model, ThreadPoolExecutor(6) as callers:
        limits = {"GATEWAY_THREADS": "2", "GATEWAY_SESSION_BACKLOG": "3"}
        models = {"ASSISTANT_MODEL": "openai:scripted", "ASSISTANT_MODEL_URL": model.url}
        with small_gateway(tmp_path, **limits, **models) as server:
            sent = [callers.submit(server.post, f"pedido {n}, devagar", "plain") for n in range(6)]
            try:
                eventually(lambda: ended(sent) == [429, 429])
                assert server.say("meu pedido", "plain", "loja")["text"] == "Certo."
                assert ended(sent) == [429, 429]
            finally:
                go.set()
            assert sorted(each.result().status_code for each in sent) == [200] * 4 + [429] * 2
            assert len(server.conversation("plain").json()["history"]) == 8


def test_waiting_for_another_worker_holds_no_thread(tmp_path):
    with (
        small_gateway(tmp_path, GATEWAY_THREADS="1", GATEWAY_SESSION_BACKLOG="0") as server,
        Dispatcher(None, store=f"sqlite:///{tmp_path}/agent-gateway.db", name="plain") as other_worker,
        ThreadPoolExecutor(2) as callers,
    ):
        with Conversations(other_worker).hold(ConversationKey("tim", "plain", "s")):
            sent = [callers.submit(server.post, "oi", "plain") for _ in range(2)]
            eventually(lambda: ended(sent))
            server.say("oi", "plain", "loja")
            assert ended(sent) == [429]
        assert sorted(each.result().status_code for each in sent) == [200, 429]


def test_a_body_of_many_values_is_refused_unparsed_on_every_route(tmp_path):
    with in_process(tmp_path) as server:
        sizes = {"/gateway/message": 10**6, "/debug/route": 10**6, "/webhooks/whatsapp": 10**6}
        for path, count in {**sizes, "/webhooks/asaas": 80_000}.items():
            body = b'{"a":"\\\\","b":[' + b"[]," * count + b"0]}"
            tracemalloc.start()
            try:
                status = server.client.post(path, content=body, headers=JSON).status_code
                _, peak = tracemalloc.get_traced_memory()
            finally:
                tracemalloc.stop()
            assert (path, status, peak < 10 * len(body) + 2**21) == (path, 413, True)
        only_text = json.dumps(['[{"'] * 8000) + "[" * 100 + "\\"
        assert server.post(only_text).status_code == 200


def test_the_gateways_model_client_sends_what_langchains_own_does():
    def add(a: int, b: int) -> int:
        """Soma."""
        return a + b

    call = {"name": "add", "args": {"a": 1, "b": 2}, "id": "c"}
    said = [
        ("system", "Olá"),
        ("user", "1+2"),
        AIMessage("", tool_calls=[call]),
        ToolMessage("3", tool_call_id="c"),
    ]
    with ScriptedModel(lambda _: "Três.") as model:
        plain = chat_client(find_endpoint(settings(model), str))
        for client in (chat_model(settings(model)), plain):
            assert client.bind_tools([add], extra_body={"top_k": 1}).invoke(said).text == "Três."
            assert "".join(chunk.text for chunk in client.stream(said)) == "Três."
        assert model.requests[:2] == model.requests[2:]


@contextmanager
def paused(postgres, url):
    postgres.pause()
    try:
        yield
    finally:
        postgres.resume()


@contextmanager
def read_only(postgres, url):
    """As after a failover to a replica: the old connections are gone, and the new ones only read."""
    server, _, name = url.rpartition("/")

    def become(value):
        with psycopg.connect(server, autocommit=True) as db:
            db.execute(f"ALTER DATABASE {name} SET default_transaction_read_only = {value}")
            db.execute("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = %s", [name])

    become("on")
    yield
    become("off")


@pytest.mark.parametrize("trouble", [read_only, paused])
def test_a_store_that_takes_no_write_is_a_503_until_it_does(tmp_path, postgres, trouble):
    url = postgres.new_database()
    with small_gateway(tmp_path, TURNOUT_STORE_URL=url) as server:
        server.say("oi")
        with trouble(postgres, url):
            refused = [server.post("oi", message_id="m"), server.client.get("/health")]
        assert [response.status_code for response in refused] == [503, 503]
        eventually(lambda: server.client.get("/health").is_success)
        again = eventually(lambda: server.post("oi", message_id="m").json().get("metadata"))
        assert (again["failed"], again["repeated"]) == (False, False)
