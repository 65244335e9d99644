"""A real gateway process on loopback."""

import os
import re
import subprocess
import sys
import time
import uuid
from pathlib import Path

import httpx

COMMAND = [str(Path(sys.executable).with_name("agent-gateway")), "serve"]


def environment(env=None):
    ours = ("GATEWAY_", "WHATSAPP_", "ASAAS_", "ERP_", "PROMETHEUS_")
    return {name: value for name, value in os.environ.items() if not name.startswith(ours)} | (env or {})


def until(found, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := found()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.05)
    return result


class Server:
    def __init__(self, folder, env=None, config=None, workers=1):
        self.folder = folder
        self._log = folder / f"{uuid.uuid4().hex}.log"
        options = ["--port", "0", "--workers", str(workers), *(["--config", str(config)] if config else [])]
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [*COMMAND, *options], cwd=folder, env=environment(env), stdout=log, stderr=log
            )
        self.client = httpx.Client(timeout=120, trust_env=False, limits=httpx.Limits(max_connections=None))
        try:
            self.url = self.client.base_url = until(lambda: self._address(workers))
        except BaseException:
            self.stop()
            raise

    @property
    def output(self):
        return self._log.read_text()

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

    def stop(self):
        """Send SIGTERM, and return the exit status."""
        self.process.terminate()
        try:
            return self.process.wait(60)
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
