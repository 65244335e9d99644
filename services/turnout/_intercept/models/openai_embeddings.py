"""OpenAI's embeddings. Its own SDK asks for them in base64, and other clients as numbers."""

from __future__ import annotations

import struct
from base64 import b64decode, b64encode
from typing import Any

from turnout._intercept.messages import Request
from turnout._intercept.models.dialect import Dialect, stated
from turnout._intercept.models.framing import Json


class Embeddings(Dialect):
    path = "/embeddings"
    fields = ("input",)

    def question(self, request: Request) -> tuple[str, Any]:
        body = stated(request.parsed_body)
        if body.get("encoding_format") in ("float", "base64"):
            del body["encoding_format"]
        return request.path, body | {"input": [body["input"]]} if isinstance(body["input"], str) else body

    def plain_for(self, request: Request, answer: Json) -> Json:
        convert = _packed if request.parsed_body.get("encoding_format") == "base64" else _numbers
        return answer | {"data": [row | {"embedding": convert(row["embedding"])} for row in answer["data"]]}


def _packed(vector: str | list[float]) -> str:
    return vector if isinstance(vector, str) else b64encode(struct.pack(f"<{len(vector)}f", *vector)).decode()


def _numbers(vector: str | list[float]) -> list[float]:
    if isinstance(vector, list):
        return vector
    return [number for (number,) in struct.iter_unpack("<f", b64decode(vector))]
