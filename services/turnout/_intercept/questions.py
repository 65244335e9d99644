"""When two requests are equal, and where two that are not first part."""

from __future__ import annotations

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from turnout._intercept.messages import Request
from turnout._intercept.models.dialect import Dialect
from turnout._intercept.places import origin_and_path
from turnout._privacy.checksums import sha256


@dataclass(frozen=True)
class Question:
    """A request as it is compared. `content` has all but its origin and account, and holds no credential."""

    origin: str
    account: str
    content: dict[str, Any]

    @cached_property
    def text(self) -> str:
        return json.dumps(self.content, sort_keys=True)

    @cached_property
    def digest(self) -> str:
        return sha256(self.origin, self.account, self.text)


def question_of(request: Request, dialect: Dialect | None) -> Question:
    origin, path = origin_and_path(request.url)
    parameters, body = request.parameters_without_credentials(), request.parsed_body
    if dialect is not None:
        path, body = dialect.question(request)
        parameters = []  # they choose a version or a form of the answer, and clients differ in them
    # A model's provider sets cookies of its own, which each client keeps apart.
    account = sha256(ascii(request.account(with_cookies=dialect is None)))
    return Question(
        origin, account, {"method": request.method, "path": path, "query": parameters, "body": body}
    )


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
