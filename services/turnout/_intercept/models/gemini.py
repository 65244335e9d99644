"""Gemini, at Google's own API and at Vertex AI."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from turnout._intercept.messages import Request
from turnout._intercept.models.dialect import Dialect, stated
from turnout._intercept.models.framing import Json

# Beneath these, the keys are the user's own.
_USERS_OWN = re.compile(r"args|response|parameters|labels|.*Schema")


class Generate(Dialect):
    path = ":(generateContent|streamGenerateContent)"
    fields = ("contents",)

    def question(self, request: Request) -> tuple[str, Any]:
        body = _in_one_spelling(request.parsed_body)
        parts = {
            "systemInstruction": stated(body.get("systemInstruction", {}), "role"),
            "generationConfig": stated(body.get("generationConfig", {}), candidateCount=1),
            "contents": [{"role": "user"} | content for content in body["contents"]],
        }
        path = request.path
        if self.wants_a_stream(request):
            path = path.replace(":streamGenerateContent", ":generateContent")
        # Older SDKs ask for enums as numbers, which is another answer.
        encodings = [value for _, value in request.parameters if "enum-encoding" in value]
        automatic = {"functionCallingConfig": {"mode": "AUTO"}}
        return ";".join([path, *encodings]), stated(body | parts, toolConfig=automatic)

    def wants_a_stream(self, request: Request) -> bool:
        return ("alt", "sse") in request.parameters

    def is_finished(self, events: list[Json], *, closed: bool) -> bool:
        answer = self.joined(events)
        reasons = [candidate.get("finishReason") for candidate in answer.get("candidates", ())]
        return all(reasons) if reasons else "blockReason" in answer.get("promptFeedback", {})

    def joined(self, events: list[Json]) -> Json:
        answer: Json = {}
        candidates: dict[int, Json] = {}
        parts: dict[int, list[Json]] = {}
        for event in events:
            answer |= event
            for candidate in event.get("candidates", ()):
                index = candidate.get("index", 0)
                candidates[index] = candidates.get(index, {}) | candidate
                for part in candidate.get("content", {}).get("parts", ()):
                    _add_part(parts.setdefault(index, []), part)
        for index, its_parts in parts.items():
            candidates[index]["content"] = {"role": "model", "parts": its_parts}
        return stated(answer | {"candidates": [candidates[index] for index in sorted(candidates)]})

    def split(self, answer: Json) -> Iterator[Json]:
        yield answer


class Measure(Dialect):
    """Token counts and embeddings."""

    path = ":(countTokens|embedContent|batchEmbedContents)"

    def question(self, request: Request) -> tuple[str, Any]:
        return request.path, _in_one_spelling(request.parsed_body)


def _in_one_spelling(value: Any) -> Any:
    """Google takes `system_instruction` for `systemInstruction`, and litellm writes the first."""
    if isinstance(value, list):
        return list(map(_in_one_spelling, value))
    if not isinstance(value, dict):
        return value
    renamed = {re.sub(r"_(.)", lambda found: found[1].upper(), key): item for key, item in value.items()}
    return {
        key: item if _USERS_OWN.fullmatch(key) else _in_one_spelling(item)
        for key, item in renamed.items()
        if item is not None
    }


def _add_part(parts: list[Json], part: Json) -> None:
    """A text goes on from the last one, unless that is signed, or only one of them is a thought."""
    last = parts[-1] if parts else {}
    are_texts = "text" in last and "text" in part
    if are_texts and last.get("thought") == part.get("thought") and "thoughtSignature" not in last:
        parts[-1] = last | part | {"text": last["text"] + part["text"]}
    elif part != {"text": ""} or not parts:
        parts.append(part)
