"""Ollama's own API."""

from __future__ import annotations

from collections.abc import Iterator
from functools import reduce
from typing import Any

from turnout._intercept.messages import Request
from turnout._intercept.models.deltas import added
from turnout._intercept.models.dialect import Dialect, stated
from turnout._intercept.models.framing import JSON_LINES, Json

_GROWING = ("message", "response", "thinking", "logprobs")


class Generate(Dialect):
    path = "/api/(chat|generate)"
    framing = JSON_LINES

    def recognises(self, request: Request) -> bool:
        body = request.parsed_body
        return "model" in body and ("messages" in body or "prompt" in body)

    def question(self, request: Request) -> tuple[str, Any]:
        body = request.parsed_body
        parts = {
            "options": stated(body.get("options") or {}),
            "messages": [stated(message, content="") for message in body.get("messages") or ()],
        }
        return request.path, stated(body | parts, "stream", "keep_alive", format="")

    def wants_a_stream(self, request: Request) -> bool:
        return request.parsed_body.get("stream") is not False

    def is_error(self, answer_or_event: Json) -> bool:
        return "done" not in answer_or_event

    def is_finished(self, events: list[Json], *, closed: bool) -> bool:
        return bool(events and events[-1]["done"])

    def joined(self, events: list[Json]) -> Json:
        pieces: list[Json] = [{name: event[name] for name in _GROWING if name in event} for event in events]
        return events[-1] | reduce(lambda total, piece: added(total, piece, ["role"]), pieces)

    def split(self, answer: Json) -> Iterator[Json]:
        yield self._finished(answer)

    def plain_for(self, request: Request, answer: Json) -> Json:
        return self._finished(answer)

    def _finished(self, answer: Json) -> Json:
        """A stream that was cut after its first line reads like a plain answer."""
        if not answer["done"]:
            raise ValueError("The answer was cut.")
        return answer


class Measure(Dialect):
    """Embeddings, and a model's details, which litellm asks for before it calls one."""

    path = "/api/(embed|embeddings|show)"

    def recognises(self, request: Request) -> bool:
        body = request.parsed_body
        if request.path.endswith("/show"):
            return bool(body.keys() <= {"model", "name", "verbose"})
        return "model" in body and ("input" in body or "prompt" in body)

    def question(self, request: Request) -> tuple[str, Any]:
        body = request.parsed_body
        texts = [body["input"]] if isinstance(body.get("input"), str) else body.get("input")
        parts = {"input": texts, "options": stated(body.get("options") or {})}
        return request.path, stated(body | parts, "keep_alive")
