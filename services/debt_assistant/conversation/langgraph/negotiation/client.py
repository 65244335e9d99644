"""The LangChain client that words a reply."""

from typing import Any

from debt_assistant.conversation.planner import NEGOTIATOR, Persona
from debt_assistant.model import Model


def plan_reply(model: Model, prompt: str, persona: Persona = NEGOTIATOR) -> str:
    from langchain.chat_models import init_chat_model

    endpoint = model.endpoint()
    options: dict[str, Any] = {"base_url": endpoint.url} if endpoint.url else {}
    if endpoint.provider == "ollama":
        options["client_kwargs"] = {"timeout": endpoint.timeout}
    else:
        options.update(timeout=endpoint.timeout, max_retries=0)
        if endpoint.key:
            options["api_key"] = endpoint.key
    client = init_chat_model(endpoint.name, model_provider=endpoint.provider, **options)
    return str(client.invoke([("system", persona.instructions), ("user", prompt)]).text)
