"""When two requests are equal, and where two that are not first part."""

from __future__ import annotations

import json
import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from typing import Any

from turnout._intercept.messages import Request
from turnout._intercept.models.dialect import Dialect
from turnout._intercept.places import origin_and_path
from turnout._privacy.checksums import sha256

_EXCERPT = 80


@dataclass(frozen=True)
class Question:
    """A request as it is compared. `content` has all but its origin and account, and holds no credential."""

    origin: str
    account: str
    content: dict[str, Any]

    @cached_property
    def text(self) -> str:
        return json.dumps(json.loads(json.dumps(self.content), parse_float=_number), sort_keys=True)

    @cached_property
    def digest(self) -> str:
        return sha256(self.origin, self.account, self.text)


def question_of(request: Request, dialect: Dialect | None) -> Question:
    origin, path = origin_and_path(request.url)
    credentials: object = request.account(with_cookies=True)
    parameters, body = (
        request.parameters_without_credentials() + request.selecting_headers(),
        request.parsed_body,
    )
    if dialect is not None:
        # A provider sets cookies of its own, and takes one key in a header or in the URL.
        credentials = sorted({key.removeprefix("Bearer ") for _, key in request.account(with_cookies=False)})
        with suppress(Exception):  # a body that breaks the protocol is compared as it is
            path, body = dialect.question(request)
            parameters = []  # they choose a version or a form of the answer, and clients differ in them
    content = {"method": request.method, "path": path, "query": parameters, "body": body}
    return Question(origin, sha256(ascii(credentials)), content)


def first_parting(one: Question, other: Question) -> tuple[str, Any, Any]:
    """The dotted path at which two questions first differ, and what each has there."""
    if one.content == other.content:
        return (
            ("origin", one.origin, other.origin)
            if one.origin != other.origin
            else ("account", "one", "another")
        )
    path: list[str] = []
    left: Any = one.content
    right: Any = other.content
    while type(left) is type(right) and isinstance(left, dict | list):
        if isinstance(left, list):
            left, right = dict(enumerate(left)), dict(enumerate(right))
        key = next(key for key in {**left, **right} if left.get(key, ...) != right.get(key, ...))
        path.append(str(key))
        left, right = left.get(key), right.get(key)
    return ".".join(path).removeprefix("body."), left, right


def excerpts(legacy: Any, graph: Any) -> tuple[Any, ...]:
    """Of two long texts, only what stands around their first difference."""
    if not (isinstance(legacy, str) and isinstance(graph, str)):
        return tuple(
            side if len(str(side)) <= 2 * _EXCERPT else f"{str(side)[: 2 * _EXCERPT]}…"
            for side in (legacy, graph)
        )
    if unicodedata.normalize("NFKC", legacy) == unicodedata.normalize("NFKC", graph):  # they look the same
        legacy, graph = (text.encode("ascii", "namereplace").decode() for text in (legacy, graph))
    alike = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(legacy, graph, strict=False)))
    start = max(alike - _EXCERPT // 2, 0)
    end = start + 2 * _EXCERPT
    return tuple(
        ("…" if start else "") + text[start:end] + ("…" if text[end:] else "") for text in (legacy, graph)
    )


def _number(text: str) -> float | int:
    """1.0 and 1 are one number."""
    return int(number) if (number := float(text)).is_integer() and abs(number) < 2**53 else number
