import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import openai
import pytest
from langchain_openai import ChatOpenAI

from turnout.testing import ModelError, ScriptedModel, ToolCall


def client(model, retries=0):
    return ChatOpenAI(model="x", base_url=model.url, api_key="none", max_retries=retries, stream_usage=True)


def balance(debtor: str) -> int:
    """Look up a balance."""
    return len(debtor)


def test_replies_come_in_order_and_requests_are_recorded():
    with ScriptedModel(["olá", "tchau"], max_requests=1) as model:
        replies = [client(model).invoke(text) for text in ("um", "dois")]
    assert [reply.content for reply in replies] == ["olá", "tchau"]
    assert replies[0].usage_metadata["total_tokens"] > 0
    assert [request.messages[0]["content"] for request in model.requests] == ["dois"]


def test_a_stream_adds_up_to_the_reply():
    with ScriptedModel([" São três\nparcelas "]) as model:
        chunks = list(client(model).stream("oi"))
    assert [chunk.content for chunk in chunks if chunk.content] == [" ", "São ", "três\n", "parcelas "]
    assert any(chunk.usage_metadata for chunk in chunks)


@pytest.mark.parametrize("streamed", [False, True])
def test_several_tools_are_called_at_once(streamed):
    with ScriptedModel([[ToolCall("balance", {"debtor": name}) for name in "ab"]]) as model:
        bound = client(model).bind_tools([balance])
        first, *rest = bound.stream("oi") if streamed else [bound.invoke("oi")]
    calls = sum(rest, first).tool_calls if rest else first.tool_calls
    assert [call["args"] for call in calls] == [{"debtor": "a"}, {"debtor": "b"}]
    assert calls[0]["id"] != calls[1]["id"]
    assert model.requests[0].tools[0]["function"]["name"] == "balance"


def test_a_scripted_error_has_its_status():
    with ScriptedModel([ModelError(429)]) as model, pytest.raises(openai.RateLimitError):
        client(model).invoke("oi")


@pytest.mark.parametrize(
    ("script", "says"),
    [([], "no reply left"), (lambda _: 1 / 0, "ZeroDivisionError"), ([None], "a reply is")],
)
def test_a_script_that_cannot_answer_says_why_and_is_not_retried(script, says):
    with ScriptedModel(script) as model, pytest.raises(openai.BadRequestError, match=says):
        client(model, retries=3).invoke("oi")
    assert len(model.requests) == 1


def test_clients_are_served_at_the_same_time():
    everyone = threading.Barrier(50, timeout=30)

    def echo(request):
        everyone.wait()
        return request.messages[-1]["content"]

    texts = [str(number) for number in range(50)]
    with ScriptedModel(echo, delay=0.01) as model, ThreadPoolExecutor(50) as pool:
        assert [reply.content for reply in pool.map(client(model).invoke, texts)] == texts


def test_bad_requests_use_no_reply_and_stopping_drops_open_connections():
    with httpx.Client(trust_env=False) as http:
        with ScriptedModel(["oi"]) as model:
            url = model.url
            assert http.post(f"{url}/chat/completions", content=b"{").status_code == 400
            assert http.post(f"{url}/embeddings", json={}).status_code == 404
            assert http.get(f"{url}/models").json()["data"][0]["id"] == "scripted"
            assert model.requests == []
        with pytest.raises(httpx.TransportError):
            http.get(f"{url}/models")
