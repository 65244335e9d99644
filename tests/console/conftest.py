import os
import re
import sys
import threading
from contextlib import ExitStack, closing
from pathlib import Path

import httpx
import pytest
import uvicorn

from tests.release.test_gate import world
from turnout._console.access import Access
from turnout._console.project import Project
from turnout._console.web import Console
from turnout._runtime.listening import listen
from turnout._store.store import Store

__all__ = ["world"]

TOKEN = "a-token-of-some-length"
SCRIPT = "<script>document.title='ran'</script><img src=/planted onerror=\"document.title='ran'\">"


class Operator(httpx.Client):
    def page(self, **query):
        return self.get("/", params=query).text

    def section(self, name, **query):
        return re.search(rf'<section id="{name}">.*?</section>', self.page(**query), re.S)[0]

    def form_token(self):
        return re.search(r'name="form_token" value="(.+?)"', self.page())[1]

    def press(self, path, **fields):
        """What the page says came of it."""
        answer = self.post(path, data={"form_token": self.form_token(), **fields})
        assert answer.status_code == 200
        return re.search(r'<div id="result".*?</div>', answer.text, re.S)[0]


@pytest.fixture
def console(mocker):
    """Serves a console on loopback, and gives a client of it."""
    mocker.patch.dict(os.environ)
    mocker.patch.object(sys, "path", [*sys.path])
    with ExitStack() as stack:

        def start(url=None, *, token="", config="turnout.toml", dispatcher=None):
            store = stack.enter_context(closing(Store(url or os.environ["TURNOUT_STORE_URL"])))
            project = stack.enter_context(closing(Project(Path(config))))
            project.wait_for_app()
            listener = stack.enter_context(listen("127.0.0.1", 0))
            app = Console(store, project, Access("127.0.0.1", token), dispatcher).app()
            server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
            address = f"http://127.0.0.1:{listener.getsockname()[1]}"
            thread = threading.Thread(target=server.run, args=([listener],))
            thread.start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            client = Operator(base_url=address, follow_redirects=True, trust_env=False, timeout=60)
            client.project = project
            return stack.enter_context(client)

        yield start
