"""Bedrock's Converse API."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from turnout._intercept.messages import Request
from turnout._intercept.models.deltas import added
from turnout._intercept.models.dialect import Dialect, stated
from turnout._intercept.models.framing import AMAZON_EVENTS, Json

_PADDING = "p"
_IN_MESSAGE_STOP = ("stopReason", "additionalModelResponseFields")


class Converse(Dialect):
    path = "/model/.+/converse(-stream)?"
    framing = AMAZON_EVENTS

    def recognises(self, request: Request) -> bool:
        return "messages" in request.parsed_body or "promptVariables" in request.parsed_body

    def question(self, request: Request) -> tuple[str, Any]:
        body = request.parsed_body
        tools = stated(body.get("toolConfig", {}), toolChoice={"auto": {}})
        parts = {
            "system": _blocks(body.get("system", [])),
            "messages": [each | {"content": _blocks(each["content"])} for each in body.get("messages", ())],
            "inferenceConfig": stated(body.get("inferenceConfig", {})),
            "toolConfig": stated(tools | {"tools": _blocks(tools.get("tools", []))}),
        }
        return unquote(request.path).removesuffix("-stream"), stated(body | parts)

    def wants_a_stream(self, request: Request) -> bool:
        return request.path.endswith("-stream")

    def is_finished(self, events: list[Json], *, closed: bool) -> bool:
        kinds = {kind for event in events for kind in event}
        return "messageStop" in kinds and (closed or "metadata" in kinds)

    def joined(self, events: list[Json]) -> Json:
        answer: Json = {}
        blocks: dict[int, Json] = {}
        for kind, event in (pair for each in events for pair in each.items()):
            if kind in ("contentBlockStart", "contentBlockDelta"):
                index = event["contentBlockIndex"]
                blocks[index] = added(blocks.get(index, {}), event.get("start") or event.get("delta") or {})
            elif kind in ("messageStop", "metadata"):
                answer |= stated(event, _PADDING)
        content = [_whole(blocks[index]) for index in sorted(blocks) if blocks[index]]
        return answer | {"output": {"message": {"role": "assistant", "content": content}}}

    def split(self, answer: Json) -> Iterator[Json]:
        message = answer["output"]["message"]
        yield {"messageStart": {"role": message["role"]}}
        for index, block in enumerate(message["content"]):
            place = {"contentBlockIndex": index}
            if "toolUse" in block:
                yield {"contentBlockStart": place | {"start": {"toolUse": stated(block["toolUse"], "input")}}}
            yield from ({"contentBlockDelta": place | {"delta": delta}} for delta in _deltas(block))
            yield {"contentBlockStop": place}
        yield {"messageStop": {name: answer[name] for name in _IN_MESSAGE_STOP if name in answer}}
        yield {"metadata": stated(answer, "output", *_IN_MESSAGE_STOP)}


def _blocks(blocks: list[Json]) -> list[Json]:
    """What is cached changes the price, and not the answer."""
    return [
        {"toolResult": stated(block["toolResult"], status="success")} if "toolResult" in block else block
        for block in blocks
        if "cachePoint" not in block
    ]


def _whole(block: Json) -> Json:
    match block:
        case {"toolUse": call}:
            return {"toolUse": call | {"input": json.loads(call.get("input") or "{}")}}
        case {"reasoningContent": {"text": _} as reasoning}:
            return {"reasoningContent": {"reasoningText": reasoning}}
        case {"text": _} | {"reasoningContent": {"redactedContent": _}} if len(block) == 1:
            return block
    raise ValueError("This block has another form in a plain answer.")


def _deltas(block: Json) -> list[Json]:
    match block:
        case {"toolUse": call}:
            return [{"toolUse": {"input": json.dumps(call["input"])}}]
        case {"reasoningContent": {"reasoningText": reasoning}}:
            return [{"reasoningContent": {name: value}} for name, value in reasoning.items()]
        case {"text": _} | {"reasoningContent": {"redactedContent": _}}:
            return [block]
    raise ValueError("This block has another form in a stream.")
