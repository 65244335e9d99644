"""The chat model of the template agent and the judges."""

from __future__ import annotations

import threading
from functools import cache
from typing import TYPE_CHECKING

from debt_assistant.model import Model
from debt_assistant.settings import Settings

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

    from turnout.testing import ScriptedModel

_starting = threading.Lock()


def model_label(settings: Settings) -> str:
    return settings.assistant_model or "scripted (rules, not a real model)"


def chat_model(settings: Settings) -> BaseChatModel:
    """A client for ASSISTANT_MODEL or, with none set, for the process's scripted stand-in on loopback."""
    if not settings.assistant_model:
        with _starting:
            scripted = {"assistant_model": "openai:scripted", "assistant_model_url": _scripted().url}
        settings = settings.model_copy(update={**scripted, "assistant_model_key": None})
    return Model(settings).client


@cache
def _scripted() -> ScriptedModel:
    from agent_gateway.template.script import reply
    from turnout.testing import ScriptedModel

    return ScriptedModel(reply, max_requests=0).start()
