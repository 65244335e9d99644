"""The manual's FastAPI endpoint, on a real server."""

import json
import threading
from contextlib import contextmanager

import httpx
import pytest
import uvicorn
from langchain_core.callbacks import BaseCallbackHandler

from tests.test_docs import ROOT, blocks
from tests.waiting import eventually
from turnout import ConversationKey
from turnout._runtime.listening import listen

REPLY = "We open at nine."


class Gate(BaseCallbackHandler):
    """Holds the model after its first token, for as long as it is shut."""

    raise_error = True

    def __init__(self):
        self.open, self.tokens, self.error = threading.Event(), 0, None

    def on_llm_new_token(self, *_, **__):
        self.tokens += 1
        if self.tokens > 1:
            assert self.open.wait(60)
            if self.error:
                raise self.error


@pytest.fixture
def page(tmp_path, monkeypatch):
    """The example's names, with a `client` of its server and a `gate` on its model."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MIGRATE_FAQ_TO_LANGGRAPH", "true")
    names = {"__name__": __name__, "gate": Gate()}
    exec("\n".join(blocks(ROOT / "docs/start/streaming.md", "python")), names)
    names["model"].callbacks, names["model"].sleep = [names["gate"]], None
    server = names["server"] = uvicorn.Server(uvicorn.Config(names["app"], log_config=None, ws="none"))
    with names["dispatcher"], listen("127.0.0.1", 0) as listener:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        with httpx.Client(base_url=address, trust_env=False, timeout=60) as names["client"]:
            yield names
        names["gate"].open.set()
        server.should_exit = True
        thread.join()


@contextmanager
def asking(page):
    with page["client"].stream("POST", "/chat/s-1", json={"id": "m-1", "text": "hours?"}) as response:
        assert response.headers["content-type"].startswith("text/event-stream")
        values = (line.partition(": ")[2] for line in response.iter_lines() if line)
        yield ((event, json.loads(next(values))) for event in values)


def test_tokens_arrive_while_the_model_is_still_speaking(page):
    with asking(page) as events:
        assert next(events) == ("token", "W")
        page["gate"].open.set()
        assert list(events) == [*(("token", letter) for letter in REPLY[1:]), ("done", "")]


def test_a_client_that_disconnects_gets_the_saved_reply_when_it_asks_again(page):
    with asking(page) as events:
        assert next(events) == ("token", "W")
    eventually(lambda: not page["server"].server_state.tasks)  # the server has given up the request
    page["gate"].open.set()
    saved = eventually(lambda: page["conversations"].get(ConversationKey("shop", "faq", "s-1")))
    assert [said["content"] for said in saved.history] == ["hours?", REPLY]
    with asking(page) as events:
        assert list(events) == [("token", REPLY), ("done", "")]
    assert page["gate"].tokens == len(REPLY)


def test_after_a_fallback_the_client_is_left_with_legacys_answer_alone(page):
    page["gate"].error = ConnectionError()
    page["gate"].open.set()
    with asking(page) as events:
        heard = list(events)
    assert heard[0] == ("token", "W")
    assert heard[-4:] == [("reset", ""), ("token", "We open "), ("token", "at nine."), ("done", "")]
