"""A gateway under test: a real process on loopback or, where the claim is about none, the app alone."""

import os
import re
import subprocess
import sys
import uuid
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import httpx
import psutil
from fastapi.testclient import TestClient

from agent_gateway.server import create_app
from tests.waiting import eventually

COMMAND = [str(Path(sys.executable).with_name("agent-gateway")), "serve"]
CROWD = 200


class Caller:
    def __init__(self, folder, client):
        self.folder, self.client = folder, client

    def post(
        self, text, agent=None, tenant="tim", session="s", path="/gateway/message", channel="web", **more
    ):
        payload = {"session_id": session, "message": text, **more}
        body = {"channel": channel, "agent_id": agent, "tenant_id": tenant, "payload": payload}
        return self.client.post(path, json=body)

    def say(self, *arguments, **options):
        response = self.post(*arguments, **options)
        assert response.status_code == 200, response.text
        return response.json()

    def conversation(self, agent, tenant="tim", session="s", method="GET"):
        query = {"tenant_id": tenant, "agent_id": agent}
        return self.client.request(method, f"/conversations/{session}", params=query)


@contextmanager
def in_process(folder, env=None):
    store = {"TURNOUT_STORE_URL": f"sqlite:///{folder}/agent-gateway.db"}
    with patch.dict(os.environ, store | (env or {})):
        app = create_app()
    with TestClient(app, base_url="http://127.0.0.1") as client:
        yield Caller(folder, client)


class Server(Caller):
    def __init__(self, folder, env=None, config=None, workers=1):
        self._log = folder / f"{uuid.uuid4().hex}.log"
        options = ["--port", "0", "--workers", str(workers), *(["--config", str(config)] if config else [])]
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [*COMMAND, *options], cwd=folder, env=os.environ | (env or {}), stdout=log, stderr=log
            )
        limits = httpx.Limits(max_connections=None)
        super().__init__(folder, httpx.Client(timeout=120, trust_env=False, limits=limits))
        try:
            self.url = self.client.base_url = eventually(lambda: self._address(workers), 120)
        except BaseException:
            self.stop()
            raise

    @property
    def output(self):
        return self._log.read_text()

    def stop(self):
        """Send SIGTERM, and return the exit status."""
        self.process.terminate()
        try:
            return self.process.wait(60)
        except subprocess.TimeoutExpired:
            for worker in psutil.Process(self.process.pid).children(recursive=True):
                worker.kill()
            raise
        finally:
            self.process.kill()
            self.client.close()

    def _address(self, workers):
        assert self.process.poll() is None, self.output
        found = re.search(r"Serving on (\S+)", self.output)
        return found and self.output.count("Tracing: ") >= workers and found[1]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
