"""The LangChain client that reads a message."""

from debt_assistant.conversation.planner import NEGOTIATOR, Persona
from debt_assistant.model import Model


def plan_reply(model: Model, prompt: str, persona: Persona = NEGOTIATOR) -> str:
    return str(model.client.invoke([("system", persona.system_prompt(model)), ("user", prompt)]).text)
