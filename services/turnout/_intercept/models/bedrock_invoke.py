"""Bedrock's InvokeModel, whose bodies are each model family's own."""

from __future__ import annotations

import json
from base64 import b64decode, b64encode
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote, urlsplit

from turnout._intercept.messages import Request
from turnout._intercept.models.anthropic import Messages
from turnout._intercept.models.dialect import Dialect
from turnout._intercept.models.framing import AMAZON_EVENTS, Framing, Json

_STREAM = "-with-response-stream"
_METRICS = "amazon-bedrock-invocationMetrics"


def _read_chunks(body: bytes) -> Iterator[Json]:
    for event in AMAZON_EVENTS.read(body):
        yield json.loads(b64decode(event["chunk"]["bytes"])) if "chunk" in event else event


def _chunk(event: Json) -> bytes:
    return AMAZON_EVENTS.frame({"chunk": {"bytes": b64encode(json.dumps(event).encode()).decode()}})


class Invoke(Dialect):
    """Any family. Its plain and streamed requests are different questions."""

    path = f"/model/.+/(invoke({_STREAM})?|count-tokens)"
    framing = Framing(AMAZON_EVENTS.content_type, _read_chunks, _chunk)

    def recognises(self, request: Request) -> bool:
        """Any service may have such a path, and the body tells nothing."""
        signed_for_it = "/bedrock/aws4_request" in request.headers.get("authorization", "")
        return signed_for_it or "bedrock-runtime" in urlsplit(request.url).netloc

    def question(self, request: Request) -> tuple[str, Any]:
        return unquote(request.path), request.parsed_body | _guardrail(request)

    def wants_a_stream(self, request: Request) -> bool:
        return request.path.endswith(_STREAM)

    def is_finished(self, events: list[Json], *, closed: bool) -> bool:
        return bool(events) and (closed or _METRICS in events[-1])


class InvokeAnthropic(Messages):
    path = f"/model/.+/invoke({_STREAM})?"
    framing = Invoke.framing

    def question(self, request: Request) -> tuple[str, Any]:
        path, body = super().question(request)
        return unquote(path).removesuffix(_STREAM), body | _guardrail(request)

    def recognises(self, request: Request) -> bool:
        return "anthropic_version" in request.parsed_body and "messages" in request.parsed_body

    def wants_a_stream(self, request: Request) -> bool:
        return request.path.endswith(_STREAM)

    def split(self, answer: Json) -> Iterator[Json]:
        *events, last = super().split(answer)
        usage = answer["usage"]
        yield from events
        counts = {"inputTokenCount": usage["input_tokens"], "outputTokenCount": usage["output_tokens"]}
        yield last | {_METRICS: counts}

    def headers_of(self, answer: Json) -> dict[str, str]:
        return {
            f"X-Amzn-Bedrock-{side.title()}-Token-Count": str(answer["usage"][f"{side}_tokens"])
            for side in ("input", "output")
        }


def _guardrail(request: Request) -> dict[str, str]:
    return {name: value for name, value in request.headers.items() if "bedrock-guardrail" in name}
