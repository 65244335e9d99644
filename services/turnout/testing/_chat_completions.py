"""The responses of OpenAI's chat-completions protocol, whole and streamed."""

import json
import re
import time
import uuid
from collections.abc import Iterator
from typing import Any, NamedTuple

_MODEL = "scripted"


class Response(NamedTuple):
    status: int
    text: str
    content_type: str = "application/json"


def error(status: int, message: str) -> Response:
    detail = {"message": f"Scripted model: {message}", "type": "scripted_error", "param": None, "code": None}
    return Response(status, json.dumps({"error": detail}))


def not_found() -> Response:
    return error(404, "Only POST /v1/chat/completions and GET /v1/models are served.")


def models() -> Response:
    model = {"id": _MODEL, "object": "model", "created": 0, "owned_by": "turnout"}
    return Response(200, json.dumps({"object": "list", "data": [model]}))


def completion(request: dict[str, Any], text: str, calls: list[tuple[str, str]]) -> Response:
    """Answer with `text` and (name, arguments) tool calls, streamed if the request asks for that."""
    head = {
        "id": f"chatcmpl-{uuid.uuid4().hex}",
        "created": int(time.time()),
        "model": request.get("model", _MODEL),
    }
    tool_calls = [
        {"id": f"call_{uuid.uuid4().hex}", "type": "function", "function": {"name": name, "arguments": args}}
        for name, args in calls
    ]
    finish = "tool_calls" if calls else "stop"
    usage = _usage(json.dumps(request["messages"]), text + "".join(map("".join, calls)))
    if request.get("stream"):
        chunks: list[dict[str, Any]] = [
            {"choices": [{"index": 0, "delta": delta, "finish_reason": None if delta else finish}]}
            for delta in _deltas(text, tool_calls)
        ]
        if (request.get("stream_options") or {}).get("include_usage"):
            chunks.append({"choices": [], "usage": usage})
        events = [json.dumps({**head, "object": "chat.completion.chunk", **chunk}) for chunk in chunks]
        return Response(200, "".join(f"data: {e}\n\n" for e in [*events, "[DONE]"]), "text/event-stream")
    message: dict[str, Any] = {"role": "assistant", "content": text}
    if calls:
        message.update(content=text or None, tool_calls=tool_calls)
    choice = {"index": 0, "message": message, "finish_reason": finish}
    return Response(
        200, json.dumps({**head, "object": "chat.completion", "choices": [choice], "usage": usage})
    )


def _deltas(text: str, tool_calls: list[Any]) -> Iterator[dict[str, Any]]:
    yield {"role": "assistant", "content": ""}
    for word in re.findall(r"\S+\s*|\s+", text):
        yield {"content": word}
    for index, call in enumerate(tool_calls):
        yield {"tool_calls": [{"index": index, **call}]}
    yield {}


def _usage(prompt: str, reply: str) -> dict[str, int]:
    """An estimate, at four characters a token."""
    read, written = len(prompt) // 4 + 1, len(reply) // 4 + 1
    return {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
