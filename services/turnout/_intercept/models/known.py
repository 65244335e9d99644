"""Recognises a request to a model."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from typing import Any

from turnout._intercept.messages import Reply, Request
from turnout._intercept.models.dialect import Dialect


def _as_asked(request: Request) -> tuple[str, Any]:
    return request.path, request.parsed_body


def _as_recorded(reply: Reply, request: Request) -> Reply | None:
    return reply if reply.whole else None


def _chat_question(request: Request) -> tuple[str, Any]:
    body = json.loads(json.dumps(request.parsed_body))
    if not body.get("stream"):
        body.pop("stream", None)
    if "max_tokens" in body:
        body["max_completion_tokens"] = body.pop("max_tokens")
    for message in body["messages"]:
        if message.get("role") == "tool":
            message.pop("name", None)
        for call in message.get("tool_calls") or ():
            with suppress(KeyError, TypeError, ValueError):
                call["function"]["arguments"] = json.loads(call["function"]["arguments"])
    return request.path, body


_DIALECTS = (
    Dialect("/chat/completions", ("messages",), _chat_question, _as_recorded),
    Dialect("/responses", ("model", "input"), _as_asked, _as_recorded),
    Dialect("/embeddings", ("input",), _as_asked, _as_recorded),
    Dialect("/messages(/count_tokens)?", ("model", "messages"), _as_asked, _as_recorded),
)
_ANY_PATH = re.compile(f"(?:{'|'.join(dialect.path for dialect in _DIALECTS)})$")


def dialect_of(request: Request) -> Dialect | None:
    if request.method != "POST" or not _ANY_PATH.search(request.path):
        return None
    body = request.parsed_body
    for dialect in _DIALECTS if isinstance(body, dict) else ():
        if re.search(f"(?:{dialect.path})$", request.path) and all(field in body for field in dialect.fields):
            return dialect
    return None
