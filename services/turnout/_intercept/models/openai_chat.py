"""OpenAI's chat completions, which most other servers speak too."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from turnout._intercept.messages import Request
from turnout._intercept.models.deltas import added
from turnout._intercept.models.dialect import Dialect, as_text, parsed_arguments, stated
from turnout._intercept.models.framing import DONE, Json

_SENT_WHOLE = ("role", "id", "type", "name", "finish_reason", "native_finish_reason")


class Chat(Dialect):
    path = "/chat/completions"
    fields = ("messages",)

    def question(self, request: Request) -> tuple[str, Any]:
        body = stated(request.parsed_body, "stream", "stream_options", n=1, tool_choice="auto")
        if "max_tokens" in body and "max_completion_tokens" not in body:
            body["max_completion_tokens"] = body.pop("max_tokens")
        if request.parsed_body.get("web_search_options") == {}:  # empty, it still turns the search on
            body["web_search_options"] = {}
        if isinstance(body.get("stop"), str):
            body["stop"] = [body["stop"]]
        return request.path, body | {"messages": list(map(_message, body["messages"]))}

    def is_error(self, answer_or_event: Json) -> bool:
        reasons = [choice.get("finish_reason") for choice in answer_or_event.get("choices") or ()]
        return super().is_error(answer_or_event) or "error" in reasons

    def is_finished(self, events: list[Json], *, closed: bool) -> bool:
        choices = [choice for event in events for choice in event.get("choices") or ()]
        finished = {choice.get("index") for choice in choices if choice.get("finish_reason")}
        all_finished = bool(choices) and finished == {choice.get("index") for choice in choices}
        return all_finished and (closed or DONE in events)

    def joined(self, events: list[Json]) -> Json:
        answer: Json = {}
        choices: dict[int, Json] = {}
        for event in events:
            # Azure's first chunk has an empty id and model.
            answer |= {name: value for name, value in event.items() if value and event is not DONE}
            for choice in event.get("choices") or ():
                index = choice.get("index", 0)
                choices[index] = added(choices.get(index, {}), choice, _SENT_WHOLE)
        answer.pop("obfuscation", None)
        return answer | {
            "object": "chat.completion",
            "choices": [_whole(choices[i]) for i in sorted(choices)],
        }

    def split(self, answer: Json) -> Iterator[Json]:
        chunk = stated(answer, "usage") | {"object": "chat.completion.chunk"}
        for choice in answer["choices"]:
            delta = stated(choice["message"])
            if "tool_calls" in delta:
                delta["tool_calls"] = [call | {"index": i} for i, call in enumerate(delta["tool_calls"])]
            yield chunk | {"choices": [stated(choice, "message") | {"delta": delta, "finish_reason": None}]}
            end = {"index": choice.get("index", 0), "delta": {}, "finish_reason": choice["finish_reason"]}
            yield chunk | {"choices": [end]}
        if answer.get("usage"):
            yield chunk | {"choices": [], "usage": answer["usage"]}
        yield DONE

    def events_for(self, request: Request, events: Iterable[Json]) -> Iterable[Json]:
        """Code that did not ask for the usage may take the first choice of every chunk."""
        wants_usage = (request.parsed_body.get("stream_options") or {}).get("include_usage")
        return (event for event in events if wants_usage or event.get("choices") or not event.get("usage"))


def _message(message: Json) -> Json:
    ignored = ["name"] if message.get("role") == "tool" else []
    message = stated(message | {"content": as_text(message.get("content"))}, *ignored, content="")
    if "tool_calls" in message:
        message["tool_calls"] = list(map(_call, message["tool_calls"]))
    return message


def _call(call: Json) -> Json:
    if function := call.get("function"):
        call = call | {"function": function | {"arguments": parsed_arguments(function.get("arguments"))}}
    return stated(call, "index")


def _whole(choice: Json) -> Json:
    message: Json = {"role": "assistant", "content": None} | stated(choice["delta"])
    calls: dict[object, Json] = {}
    for piece in message.pop("tool_calls", ()):
        index = piece["index"] if piece.get("index") is not None else piece["id"]
        calls[index] = added(calls.get(index, {}), stated(piece, "index"), _SENT_WHOLE)
    if calls:
        message |= {"content": message["content"] or None, "tool_calls": list(calls.values())}
    return stated(choice, "delta") | {"message": message}
