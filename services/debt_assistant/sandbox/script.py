"""What the scripted stand-in for the planner model says."""

from turnout.testing import ModelRequest, ScriptedModel

_REPLIES = {
    "Ficha do produto:": "funcionamento",
    "Humor do cliente: angry": "Sinto muito pelo incômodo. Quero resolver isso com você.",
    "está sem emprego": "Sinto muito pela sua situação. Podemos buscar parcelas que caibam no seu orçamento.",
}
_OTHERWISE = "Entendo. Diga qual valor ou quantas parcelas cabem no seu orçamento, e vejo o que é possível."


def scripted_planner() -> ScriptedModel:
    return ScriptedModel(_reply)


def _reply(request: ModelRequest) -> str:
    prompt = str(request.messages[-1]["content"])
    return next((reply for cue, reply in _REPLIES.items() if cue in prompt), _OTHERWISE)
