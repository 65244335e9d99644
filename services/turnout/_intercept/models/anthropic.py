"""Anthropic's messages, at its own API and at Vertex AI."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from turnout._intercept.messages import Request
from turnout._intercept.models.deltas import added
from turnout._intercept.models.dialect import Dialect, as_text, stated
from turnout._intercept.models.framing import Json

# The type of delta that brings each field of a block.
_DELTAS = {"text": "text_delta", "thinking": "thinking_delta", "signature": "signature_delta"}
_AT_THE_END = ("stop_reason", "stop_sequence", "stop_details", "container")


class Messages(Dialect):
    path = "/messages(/count_tokens)?|:(rawPredict|streamRawPredict)"

    def recognises(self, request: Request) -> bool:
        body = request.parsed_body
        return "messages" in body and ("model" in body or "anthropic_version" in body)

    def question(self, request: Request) -> tuple[str, Any]:
        # What is cached changes the price, and not the answer.
        body = stated(request.parsed_body, "stream", "cache_control", tool_choice={"type": "auto"})
        parts = {
            "system": _content(body.get("system")),
            "messages": [each | {"content": _content(each["content"])} for each in body["messages"]],
            "tools": [stated(tool, "cache_control", type="custom") for tool in body.get("tools", ())],
        }
        return request.path.replace(":streamRawPredict", ":rawPredict"), stated(body | parts)

    def is_finished(self, events: list[Json], *, closed: bool) -> bool:
        return any(event.get("type") == "message_stop" for event in events)

    def joined(self, events: list[Json]) -> Json:
        message: Json = {}
        blocks: dict[int, Json] = {}
        for event in events:
            match event.get("type"):
                case "message_start":
                    message = event["message"]
                case "content_block_start":
                    blocks[event["index"]] = event["content_block"]
                case "content_block_delta":
                    delta = stated(event["delta"], "type")
                    delta = {"citations": [delta["citation"]]} if "citation" in delta else delta
                    blocks[event["index"]] = added(blocks[event["index"]], delta)
                case "message_delta":
                    usage = message.get("usage", {}) | stated(event.get("usage") or {})
                    message = message | event["delta"] | {"usage": usage}
        return message | {"content": [_whole(blocks[index]) for index in sorted(blocks)]}

    def split(self, answer: Json) -> Iterator[Json]:
        end: Json = {name: answer[name] for name in _AT_THE_END if name in answer}
        empty_yet: Json = {"content": [], "usage": answer["usage"] | {"output_tokens": 0}}
        start = answer | dict.fromkeys(end) | empty_yet
        yield {"type": "message_start", "message": start}
        for index, block in enumerate(answer["content"]):
            empty, deltas = _pieces(block)
            yield {"type": "content_block_start", "index": index, "content_block": empty}
            yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
            yield {"type": "content_block_stop", "index": index}
        yield {"type": "message_delta", "delta": end, "usage": answer["usage"]}
        yield {"type": "message_stop"}


def _content(content: Any) -> Any:
    return as_text(list(map(_block, content))) if isinstance(content, list) else content


def _block(block: Json) -> Json:
    block = block | {"content": _content(block.get("content"))}
    return stated(block, "cache_control", is_error=False, caller={"type": "direct"})


def _whole(block: Json) -> Json:
    written = block.get("partial_json")
    block = {name: value for name, value in block.items() if name != "partial_json"}
    return block | {"input": json.loads(written)} if written else block


def _pieces(block: Json) -> tuple[Json, list[Json]]:
    """The block as it starts, and the deltas that fill it."""
    empty, deltas = dict(block), []
    for field in filter(block.get, _DELTAS):
        empty[field] = ""
        deltas.append({"type": _DELTAS[field], field: block[field]})
    if block["type"] == "text" and block.get("citations"):
        empty["citations"] = []
        deltas += ({"type": "citations_delta", "citation": each} for each in block["citations"])
    if "input" in block:
        empty["input"] = {}
        deltas.append({"type": "input_json_delta", "partial_json": json.dumps(block["input"])})
    return empty, deltas
