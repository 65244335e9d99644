"""A scripted model behind a connection that drops."""

from contextlib import contextmanager

import httpx

from debt_assistant.sandbox.server import Fault, Response, Sandbox, SandboxServer
from turnout.testing import ScriptedModel


class Relay(Sandbox):
    def __init__(self, model):
        super().__init__()
        self._model = model

    def handle(self, request):
        answer = httpx.post(self._model.url + request.path, content=request.body, trust_env=False)
        return Response(answer.status_code, answer.content)


@contextmanager
def dropping(reply, times):
    """The relay, whose `url` is the model's. Its first `times` requests get no answer."""
    with ScriptedModel(lambda _: reply) as model, SandboxServer({"v1": (relay := Relay(model))}):
        relay.inject(Fault("lost_reply", times=times))
        yield relay
