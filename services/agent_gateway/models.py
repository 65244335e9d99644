"""The chat model of the template agent and the judges."""

import threading
from functools import cache
from typing import Any, cast

from langchain_core.language_models import BaseChatModel

from agent_gateway.settings import Settings
from service_commons.model import chat_client, find_endpoint

_starting = threading.Lock()


def model_label(settings: Settings) -> str:
    return settings.assistant_model or "scripted (rules, not a real model)"


def chat_model(settings: Settings) -> BaseChatModel:
    """A client for ASSISTANT_MODEL or, with none set, for the process's scripted stand-in on loopback."""
    with _starting:
        endpoint = find_endpoint(settings, _start_scripted)
    model: Any = chat_client(endpoint)
    if endpoint.provider == "openai" and model.root_client and not model.openai_proxy:
        from agent_gateway.openai_requests import LeanCompletions

        model.client = LeanCompletions(model.root_client)
    return cast(BaseChatModel, model)


@cache
def _start_scripted() -> str:
    from agent_gateway.template.script import reply
    from turnout.testing import ScriptedModel

    return ScriptedModel(reply, max_requests=0).start().url
