"""One request to a model. Fields go in `extra_body`, where LangChain neither renames nor drops them."""

from __future__ import annotations

import asyncio
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import lru_cache
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, SystemMessage, ToolMessage, convert_to_messages

from ..wording import MODELS, WORDING
from .specs import ModelSpec

Messages = str | Sequence[Mapping[str, Any]]
TASK = "task"  # the id of the message that states the task
_SAMPLING = ("temperature", "top_p", "max_tokens")
_OPENAI_ONLY = ("max_completion_tokens", "seed", "frequency_penalty", "presence_penalty", "reasoning_effort")


@dataclass(frozen=True)
class LLM:
    model: str
    _: KW_ONLY
    base_url: str | None = None
    api_base: str | None = None
    api_key: str | None = None
    timeout: float | None = None
    max_retries: int = 2
    temperature: float | None = None
    top_p: float | None = None
    max_tokens: int | None = None
    max_completion_tokens: int | None = None
    seed: int | None = None
    frequency_penalty: float | None = None
    presence_penalty: float | None = None
    reasoning_effort: str | None = None

    @classmethod
    def of(cls, llm: LLM | str | None) -> LLM:
        """An agent's model: its own, or else the environment's."""
        if llm is not None:
            return cls(llm) if isinstance(llm, str) else llm
        model = _setting("MODEL", "MODEL_NAME", "OPENAI_MODEL_NAME") or WORDING.default_model
        return cls(model, base_url=_setting("BASE_URL", "OPENAI_API_BASE", "OPENAI_BASE_URL", "API_BASE"))

    @property
    def provider(self) -> str:
        return "anthropic" if self.model.startswith(("anthropic/", "claude")) else "openai"

    @property
    def name(self) -> str:
        prefix, _, name = self.model.partition("/")
        return name if prefix in (self.provider, *WORDING.servers) else self.model

    @property
    def spec(self) -> ModelSpec:
        """What was captured for this model, or else for another of its provider's."""
        for spec in (MODELS.get(self.name), *MODELS.values()):
            if spec and spec.provider == self.provider:
                return spec
        raise LookupError(f"wording.py has no {self.provider} model. Convert again with {self.model} in use.")

    def ask(
        self,
        messages: Sequence[BaseMessage],
        tools: Sequence[dict[str, Any]] = (),
        schema: Mapping[str, Any] | None = None,
        spec: ModelSpec | None = None,
    ) -> AIMessage:
        spec = spec or self.spec
        names = _SAMPLING + (_OPENAI_ONLY if self.provider == "openai" else ())
        own = {name: value for name in names if (value := getattr(self, name)) is not None}
        body = {**spec.defaults, **(spec.tool_defaults if tools else {}), **own, **(schema or {})}
        options: dict[str, Any] = {"tools": list(tools)} if tools else {}
        if "extra_headers" in body:
            options["extra_headers"] = body.pop("extra_headers")
        if self.provider == "anthropic":
            body |= _for_anthropic(messages, spec, has_tools=bool(tools))
        name = self.name
        if re.match(r"o\d", name):  # by such a name, LangChain would change the system's role
            name, body["model"] = f"openai/{name}", name
        client = _client(self.provider, name, *self._account(), self.timeout, self.max_retries)
        reply = client.invoke(list(messages), extra_body=body, **options)
        assert isinstance(reply, AIMessage)
        return reply

    def call(self, messages: Messages) -> str:
        """Ask the model directly, with no agent round it."""
        turns = [("user", messages)] if isinstance(messages, str) else [*map(dict, messages)]
        defaults = {name: value for name, value in self.spec.defaults.items() if not name.startswith("stop")}
        spec = replace(self.spec, defaults=defaults, marks_cache=False)
        text = _whole_text(self.ask(convert_to_messages(turns), spec=spec))
        if not text and self.spec.rejects_empty:
            raise ValueError(f"{self.model} gave an empty answer.")
        return text

    async def acall(self, messages: Messages) -> str:
        return await asyncio.to_thread(self.call, messages)

    def _account(self) -> tuple[str | None, str | None]:
        """The server's address, and the key."""
        url, prefix = self.base_url or self.api_base, self.provider.upper()
        if (server := WORDING.servers.get(self.model.partition("/")[0])) is None:
            url = url or _setting(f"{prefix}_BASE_URL", f"{prefix}_API_BASE")
            return url, self.api_key or _setting(f"{prefix}_API_KEY")
        url = (url or _setting(server.url_variable or "") or server.url).rstrip("/")
        if self.model.startswith("ollama"):
            url = url.removesuffix("/v1") + "/v1"
        if not (key := self.api_key or _setting(server.key_variable) or server.default_key):
            raise LookupError(f"Set {server.key_variable}, for {self.model}.")
        return url, key

    def text_of(self, reply: AIMessage) -> str:
        """The reply's text, up to the stop word."""
        text, stop = _whole_text(reply), self.spec.stop
        return text.partition(stop)[0].strip() if stop and stop in text else text


def _whole_text(reply: AIMessage) -> str:
    parts = [reply.content] if isinstance(reply.content, str) else reply.content
    return "".join(part if isinstance(part, str) else part.get("text", "") for part in parts)


def _setting(*names: str) -> str | None:
    return next((os.environ[name] for name in names if os.environ.get(name)), None)


@lru_cache(maxsize=64)
def _client(
    provider: str, model: str, url: str | None, key: str | None, timeout: float | None, max_retries: int
) -> BaseChatModel:
    given = {"model": model, "base_url": url, "api_key": key, "timeout": timeout or 600}
    settings: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    if provider == "anthropic":
        from langchain_anthropic import ChatAnthropic

        return ChatAnthropic(max_retries=max_retries, **settings)
    from langchain_openai import ChatOpenAI

    client = ChatOpenAI(max_retries=max_retries, use_responses_api=False, **settings)
    # LangChain also reads OPENAI_ORGANIZATION, and would bill an account that the crew did not.
    client.root_client.organization = _setting("OPENAI_ORG_ID")
    return client


def _for_anthropic(messages: Sequence[BaseMessage], spec: ModelSpec, *, has_tools: bool) -> dict[str, Any]:
    """The conversation as the crew sent it. LangChain would join neighbouring messages of one role."""

    def marked(text: object) -> object:
        block = {"type": "text", "text": text, "cache_control": {"type": "ephemeral"}}
        return [block] if spec.marks_cache else text

    system: list[str] = []
    turns: list[dict[str, Any]] = []
    used: dict[str, None] = {}
    for before, message in zip([None, *messages], messages, strict=False):
        if isinstance(message, SystemMessage):
            system.append(str(message.content))
        elif isinstance(message, ToolMessage):
            if not isinstance(before, ToolMessage):
                turns.append({"role": "user", "content": []})
            result = {"type": "tool_result", "tool_use_id": message.tool_call_id, "content": message.content}
            turns[-1]["content"].append(result)
        elif isinstance(message, AIMessage):
            calls = [
                {"type": "tool_use", "id": call["id"], "name": call["name"], "input": call["args"]}
                for call in message.tool_calls
            ]
            used |= dict.fromkeys(call["name"] for call in message.tool_calls)
            turns.append({"role": "assistant", "content": calls or message.content})
        else:
            content = marked(message.content) if message.id == TASK else message.content
            turns.append({"role": "user", "content": content})
    body: dict[str, Any] = {"messages": turns}
    if system:
        body["system"] = marked("\n\n".join(system))
    if used and not has_tools and spec.lists_used_tools:
        body["tools"] = [{"name": name, "input_schema": {"type": "object"}} for name in used]
        body["tool_choice"] = {"type": "none"}
    return body
