"""OpenAI's Responses API."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from turnout._intercept.messages import Request
from turnout._intercept.models.dialect import Dialect, as_text, parsed_arguments, stated
from turnout._intercept.models.framing import Json

_ENDS = ("response.completed", "response.incomplete")
# The field that is streamed, and the name of its events, for each type of item or part.
_STREAMED = {
    "function_call": ("arguments", "function_call_arguments"),
    "custom_tool_call": ("input", "custom_tool_call_input"),
    "output_text": ("text", "output_text"),
    "refusal": ("refusal", "refusal"),
    "reasoning_text": ("text", "reasoning_text"),
    "summary_text": ("text", "reasoning_summary_text"),
}
_PARTS = {"summary": "reasoning_summary_part", "content": "content_part"}


class Responses(Dialect):
    path = "/responses(/input_tokens)?"

    def recognises(self, request: Request) -> bool:
        """A request that adds to a conversation which the provider keeps is a write."""
        body = request.parsed_body
        return "input" in body and ("model" in body or "prompt" in body) and not body.get("conversation")

    def question(self, request: Request) -> tuple[str, Any]:
        body = stated(request.parsed_body, "stream", "stream_options", tool_choice="auto")
        given = body["input"]
        items = [{"role": "user", "content": given}] if isinstance(given, str) else given
        return request.path, body | {"input": list(map(_item, items))}

    def is_error(self, answer_or_event: Json) -> bool:
        failed = answer_or_event.get("type") in ("error", "response.failed")
        return failed or super().is_error(answer_or_event) or answer_or_event.get("status") == "failed"

    def is_finished(self, events: list[Json], *, closed: bool) -> bool:
        return any(event.get("type") in _ENDS for event in events)

    def joined(self, events: list[Json]) -> Json:
        answer: Json = next(event["response"] for event in events if event.get("type") in _ENDS)
        items = [event["item"] for event in events if event.get("type") == "response.output_item.done"]
        return answer | {"output": answer.get("output") or items}

    def split(self, answer: Json) -> Iterator[Json]:
        for number, event in enumerate(_events(answer)):
            yield event | {"type": f"response.{event['type']}", "sequence_number": number}


def _item(item: Json) -> Json:
    said = {"content": as_text(item.get("content")), "arguments": parsed_arguments(item.get("arguments"))}
    return stated(item | said, "status", type="message")


def _events(answer: Json) -> Iterator[Json]:
    if (end := answer.get("status") or "completed") not in ("completed", "incomplete"):
        raise ValueError("A response that is still queued has nothing to stream.")
    started: Json = answer | {"status": "in_progress", "output": [], "usage": None}
    yield {"type": "created", "response": started}
    yield {"type": "in_progress", "response": started}
    for index, item in enumerate(answer["output"]):
        place = {"output_index": index, "item_id": item.get("id")}
        lists = [name for name in _PARTS if item.get(name)]
        empty: Json = _emptied(item) | {name: [] for name in lists}
        yield {"type": "output_item.added", "output_index": index, "item": empty}
        for name in lists:
            for part_index, part in enumerate(item[name]):
                part_place = place | {f"{name}_index": part_index}
                yield {"type": f"{_PARTS[name]}.added", **part_place, "part": _emptied(part)}
                yield from _filling(part, part_place)
                yield {"type": f"{_PARTS[name]}.done", **part_place, "part": part}
        yield from _filling(item, place)
        yield {"type": "output_item.done", "output_index": index, "item": item}
    yield {"type": end, "response": answer}


def _emptied(piece: Json) -> Json:
    return piece | {_STREAMED[piece["type"]][0]: ""} if piece["type"] in _STREAMED else piece


def _filling(piece: Json, place: Json) -> Iterator[Json]:
    if piece["type"] in _STREAMED:
        field, name = _STREAMED[piece["type"]]
        place = place | {"logprobs": piece.get("logprobs") or []} if name == "output_text" else place
        yield {"type": f"{name}.delta", **place, "delta": piece[field]}
        for index, note in enumerate(piece.get("annotations") or ()):
            yield {"type": f"{name}.annotation.added", **place, "annotation_index": index, "annotation": note}
        yield {"type": f"{name}.done", **place, field: piece[field]}
