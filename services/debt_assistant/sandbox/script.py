"""The scripted stand-in for the planner model. It knows a few sample lines, and understands nothing else."""

import re

from turnout.testing import ModelRequest, ScriptedModel

_LABELS = {
    "perdi o emprego": "hardship",
    "perdi o emprego, tá difícil": "hardship",
    "me explica": "small_talk",
}


def scripted_planner() -> ScriptedModel:
    return ScriptedModel(_reply)


def _reply(request: ModelRequest) -> str:
    prompt = str(request.messages[-1]["content"])
    if "Ficha do produto:" in prompt:
        return "funcionamento"
    message = re.search(r"Mensagem do cliente: (.*)", prompt)
    return _LABELS.get(message[1] if message else "", "unclear")
