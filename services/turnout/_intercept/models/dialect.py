"""What interception needs to know about one provider's protocol."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from turnout._intercept.messages import Reply, Request


@dataclass(frozen=True)
class Dialect:
    """`path` is a pattern for the end of the URL's path, and the body has each key of `fields`.

    A path alone would not do: `/v1/messages` also sends text messages at some providers.

    Attributes:
        question: The path and body, without what differs between clients or between plain and streamed calls.
        answer: A recorded reply in the form that this request asks for, or None if it is no full answer.
    """

    path: str
    fields: tuple[str, ...]
    question: Callable[[Request], tuple[str, Any]]
    answer: Callable[[Reply, Request], Reply | None]
