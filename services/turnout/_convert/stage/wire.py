"""A model that answers inside this process, in OpenAI's protocol or Anthropic's."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Any
from unittest import mock

from turnout._convert.stage.isolation import NO_CALL
from turnout._convert.stage.schemas import schema_in
from turnout._intercept.messages import Reply, Request
from turnout._intercept.models.anthropic import Messages
from turnout._intercept.models.known import dialect_of
from turnout._intercept.models.openai_chat import Chat
from turnout._intercept.questions import Question, question_of
from turnout._privacy.checksums import sha256

Json = dict[str, Any]
_JSON = (("Content-Type", "application/json"),)


@dataclass(frozen=True)
class Answer:
    """`calls` are each a tool's name and its arguments, which are text if they are not to be JSON."""

    text: str = ""
    calls: tuple[tuple[str, Json | str], ...] = ()


@dataclass(frozen=True)
class Asked:
    """`body` is as it was sent, and `question` is the form in which a shadow run would compare it.

    `roles` are those of the agents that the model could name as coworkers.
    """

    provider: str
    body: Json
    headers: dict[str, str]
    question: Question
    roles: tuple[str, ...] = ()

    @cached_property
    def mark(self) -> str:
        """Differs for each request, so that an answer which ends up in the wrong place shows."""
        return sha256(self.question.text)[:8]

    @cached_property
    def messages(self) -> list[Json]:
        """With the system's text first and each tool's result as a message, whatever the provider."""
        body = self.question.content["body"]
        found = [{"role": "system", "content": body["system"]}] if "system" in body else []
        for message in body["messages"]:
            blocks = message["content"] if isinstance(message.get("content"), list) else []
            results = [
                {"role": "tool", "content": each.get("content")} for each in blocks if "tool_use_id" in each
            ]
            is_call = "tool_calls" in message or any(each["type"] == "tool_use" for each in blocks)
            found += results or [{"role": "call"} if is_call else message]
        return found

    @property
    def rounds(self) -> int:
        """How often the model has called tools so far."""
        return sum(message["role"] == "call" for message in self.messages)

    @property
    def text(self) -> str:
        return "\n".join(self.texts("system") + self.texts("user"))

    def texts(self, role: str) -> list[str]:
        return [str(each.get("content", "")) for each in self.messages if each["role"] == role]

    @cached_property
    def schema(self) -> Json | None:
        """That of the structured answer which is wanted. `Agent.kickoff` does not put it in the prompt."""
        fields = [self.body.get(name) for name in ("response_format", "output_format", "output_config")]
        forced = [each for each in self.offers if each["name"] == self.forced_tool]
        return schema_in(self.text) or schema_in(json.dumps([*fields, *forced]))

    @property
    def offers(self) -> list[Json]:
        return [tool.get("function", tool) for tool in self.body.get("tools", ())]

    @property
    def tools(self) -> dict[str, Json]:
        """The arguments' schema, for each tool that the model is free to call."""
        offers = (
            [] if isinstance(self.body.get("tool_choice"), dict) and self._choice != "auto" else self.offers
        )
        return {each["name"]: each.get("parameters") or each.get("input_schema") or {} for each in offers}

    @property
    def forced_tool(self) -> str | None:
        return self.body["tool_choice"]["name"] if self._choice == "tool" else None

    @property
    def _choice(self) -> str | None:
        choice = self.body.get("tool_choice")
        return choice.get("type") if isinstance(choice, dict) else choice


Model = Callable[[Asked], Answer]


@contextmanager
def answered_by(model: Model) -> Iterator[None]:
    """Every httpx client, even one that exists already, reaches `model` and nothing else."""
    with ExitStack() as stack:
        # CrewAI makes two clients for each agent, and loading certificates takes longer than a whole run.
        stack.enter_context(mock.patch("ssl.SSLContext.load_verify_locations"))
        for httpx in map(import_module, filter(find_spec, ("httpx", "httpx2"))):
            transport = httpx.MockTransport(partial(_respond, httpx, model))
            for client in (httpx.Client, httpx.AsyncClient):
                stack.enter_context(
                    mock.patch.object(client, "_transport_for_url", lambda *_, t=transport: t)
                )
        yield


def _respond(httpx: ModuleType, model: Model, sent: Any) -> Any:
    request = Request(sent.method, str(sent.url), sent.headers, sent.content)
    if request.path.endswith(("/count_tokens", "/input_tokens")):
        return httpx.Response(200, json={"input_tokens": len(sent.content) // 4})
    dialect = dialect_of(request)
    if not isinstance(dialect, Chat | Messages):
        raise httpx.ConnectError(f"{NO_CALL} ({sent.url.host})", request=sent)
    provider = "openai" if isinstance(dialect, Chat) else "anthropic"
    asked = Asked(provider, json.loads(sent.content), request.headers, question_of(request, dialect))
    body = (_completion if provider == "openai" else _message)(asked, model(asked))
    reply = dialect.answer(Reply(200, _JSON, json.dumps(body).encode()), request)
    assert reply is not None
    return httpx.Response(200, headers=reply.headers, content=reply.body)


def _completion(asked: Asked, answer: Answer) -> Json:
    message: Json = {"role": "assistant", "content": None if answer.calls else answer.text}
    for number, (name, arguments) in enumerate(answer.calls):
        function = {
            "name": name,
            "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments),
        }
        call = {"id": f"call_{asked.mark}_{number}", "type": "function", "function": function}
        message.setdefault("tool_calls", []).append(call)
    return {
        "id": asked.mark,
        "object": "chat.completion",
        "created": 0,
        "model": asked.body["model"],
        "choices": [
            {"index": 0, "message": message, "finish_reason": "tool_calls" if answer.calls else "stop"}
        ],
        "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2},
    }


def _message(asked: Asked, answer: Answer) -> Json:
    calls = answer.calls
    if asked.forced_tool and answer.text:
        calls = ((asked.forced_tool, json.loads(answer.text) if answer.text.startswith("{") else {}),)
    content = [
        {"type": "tool_use", "id": f"toolu_{asked.mark}_{number}", "name": name, "input": arguments}
        for number, (name, arguments) in enumerate(calls)
    ]
    return {
        "id": asked.mark,
        "type": "message",
        "role": "assistant",
        "model": asked.body["model"],
        "content": content or [{"type": "text", "text": answer.text}],
        "stop_reason": "tool_use" if calls else "end_turn",
        "usage": {"input_tokens": 1, "output_tokens": 1},
    }
