"""What interception needs to know about one provider's protocol."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from turnout._intercept.messages import Reply, Request
from turnout._intercept.models.framing import SERVER_SENT, Framing, Json

_ABOUT_THE_BODY = ("content-type", "content-length", "x-amz-crc32")


class Dialect:
    """`path` is a pattern for the end of the URL's path, and the body has each key of `fields`.

    A path alone would not do: `/v1/messages` also sends text messages at some providers. A method may raise
    anything for a body that breaks the protocol: that request is compared as it is, and that answer is not
    replayed.
    """

    path: str
    fields: tuple[str, ...] = ()
    framing: Framing = SERVER_SENT

    def recognises(self, request: Request) -> bool:
        return all(field in request.parsed_body for field in self.fields)

    def question(self, request: Request) -> tuple[str, Any]:
        """The path and body, without what differs between clients or between plain and streamed calls."""
        return request.path, request.parsed_body

    def wants_a_stream(self, request: Request) -> bool:
        return bool(request.parsed_body.get("stream"))

    def is_error(self, answer_or_event: Json) -> bool:
        return bool(answer_or_event.get("error"))

    def is_finished(self, events: list[Json], *, closed: bool) -> bool:
        """Whether a stream reached its terminal event. `closed` says that it was read until it ended."""
        return False

    def joined(self, events: list[Json]) -> Json:
        """The plain answer that a finished stream amounts to."""
        raise NotImplementedError

    def split(self, answer: Json) -> Iterable[Json]:
        """The events of a stream that amounts to a plain answer."""
        raise NotImplementedError

    def events_for(self, request: Request, events: Iterable[Json]) -> Iterable[Json]:
        return events

    def plain_for(self, request: Request, answer: Json) -> Json:
        return answer

    def headers_of(self, answer: Json) -> Mapping[str, str]:
        """What a plain answer says in its headers, and a stream in its events."""
        return {}

    def answer(self, reply: Reply, request: Request) -> Reply | None:
        """A recorded reply in the form that this request asks for, or None if it is no full answer."""
        try:
            return self._answer(reply.decoded(), request) if reply.status == 200 else None
        except Exception:  # noqa: BLE001 - the model is asked again, as it would be without us
            return None

    def _answer(self, reply: Reply, request: Request) -> Reply | None:
        plain = _as_object(reply.body)
        events = [] if plain is not None else list(self.framing.read(reply.body))
        if any(map(self.is_error, [plain] if plain is not None else events)):
            return None
        if plain is None and not self.is_finished(events, closed=reply.whole):
            return None
        if self.wants_a_stream(request):
            events = list(self.events_for(request, events if plain is None else self.split(plain)))
            body, headers = self.framing.write(events), {"Content-Type": self.framing.content_type}
        else:
            answer = self.plain_for(request, self.joined(events) if plain is None else plain)
            body = reply.body if answer is plain else json.dumps(answer).encode()
            headers = {"Content-Type": "application/json", **self.headers_of(answer)}
        kept = reply.without(*_ABOUT_THE_BODY, *map(str.lower, headers)).headers
        return replace(reply, headers=(*kept, *headers.items()), body=body, whole=True)


def stated(fields: Json, *ignored: str, **defaults: Any) -> Json:
    """Without the `ignored` fields, and those that say nothing: null, empty, or the provider's default."""
    return {
        name: value
        for name, value in fields.items()
        if name not in ignored and value not in (None, [], {}, defaults.get(name))
    }


def as_text(content: Any) -> Any:
    """A list of one text part says what the bare text says."""
    match content:
        case [{"type": "text" | "input_text" | "output_text", "text": text}]:
            return content if stated(content[0], "type", "text") else text
    return content


def parsed_arguments(arguments: Any) -> Any:
    """LangChain writes a tool call's arguments again, with spaces of its own."""
    with suppress(TypeError, ValueError):
        return json.loads(arguments)
    return arguments


def _as_object(body: bytes) -> Json | None:
    with suppress(ValueError):
        return found if isinstance(found := json.loads(body), dict) else None
    return None
