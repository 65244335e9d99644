"""Recognises a request to a model."""

from __future__ import annotations

import re
from functools import lru_cache
from urllib.parse import urlsplit

from turnout._intercept.messages import Request
from turnout._intercept.models import anthropic, gemini, ollama
from turnout._intercept.models.bedrock_converse import Converse
from turnout._intercept.models.bedrock_invoke import Invoke, InvokeAnthropic
from turnout._intercept.models.dialect import Dialect
from turnout._intercept.models.openai_chat import Chat
from turnout._intercept.models.openai_embeddings import Embeddings
from turnout._intercept.models.openai_responses import Responses

# The first that recognises a request has it.
_DIALECTS = (
    *(ollama.Generate(), ollama.Measure()),
    *(Chat(), Responses(), Embeddings()),
    anthropic.Messages(),
    *(gemini.Generate(), gemini.Measure()),
    *(Converse(), InvokeAnthropic(), Invoke()),
)


def dialect_of(request: Request) -> Dialect | None:
    dialects = _served_at(request.url) if request.method == "POST" else ()
    if not dialects or not isinstance(request.parsed_body, dict):
        return None
    return next((dialect for dialect in dialects if dialect.recognises(request)), None)


def may_serve_a_model(url: str) -> bool:
    return bool(_served_at(url))


@lru_cache(maxsize=256)
def _served_at(url: str) -> tuple[Dialect, ...]:
    path = urlsplit(url).path
    return tuple(dialect for dialect in _DIALECTS if re.search(f"(?:{dialect.path})/?$", path))
