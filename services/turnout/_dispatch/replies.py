"""Finds the reply among an agent's messages, and tells it from text that is no answer."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence, Set
from itertools import takewhile
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage, convert_to_messages

from turnout._core.errors import InvalidOutcome
from turnout._dispatch.answers import structured_answer

# LangChain and LangGraph write these as the assistant's own words, and only their text gives them away.
_NOTICE = re.compile(
    r"Model call failed after \d+ attempts? with "
    r"|Model call limits exceeded: "
    r"|(?:Tool|'[^']+' tool) call limit reached: "
    r"|Sorry, need more steps to process this request\."
)
# How open models call a tool, which arrives as text when their server cannot parse it.
_CALL_AS_TEXT = re.compile(
    r"<tool_call>|<function=|<\|python_tag\|>|\[TOOL_CALLS\]|<\|channel\|>"
    r'|\A[\s`]*(?:json)?[\s\[]*\{\s*"name"\s*:\s*"[^"]+"\s*,\s*"(?:arguments|parameters)"\s*:'
)
# And how they reason, where their server does not set that apart. They may run out of tokens in it.
_THINKING = re.compile(r"\A\s*<think>.*?(?:</think>\s*|\Z)", re.DOTALL)


def last_reply(values: Mapping[str, Any], direct_tools: Set[str]) -> str | Mapping[str, Any] | None:
    """What ends `messages`, unless that is the customer, a tool call, or a result meant for the model."""
    messages, structured = values.get("messages"), values.get("structured_response")
    if not messages:
        return None
    (last,) = convert_to_messages(messages[-1:])
    if isinstance(last, ToolMessage):
        if structured is not None:
            return structured_answer(structured)
        return _direct_results(convert_to_messages(messages), direct_tools)
    if not isinstance(last, AIMessage) or last.tool_calls:
        return None
    text = _text(last)
    if structured is None:
        structured = last.additional_kwargs.get("parsed")
    if structured is not None and (not text or _is_json(text)):
        _require_parsed_calls(last)
        return structured_answer(structured)
    return text or None


def require_an_answer(reply: str, messages: Any) -> None:
    """Also where a node or an adapter copied the reply out of `messages`."""
    if _NOTICE.match(reply):
        raise InvalidOutcome("The reply is the agent's notice that its model failed or that it met a limit.")
    if holds_a_tool_call(reply):
        raise InvalidOutcome("The reply holds a tool call that the model wrote as text.")
    last = messages[-1] if isinstance(messages, list) and messages else None
    if isinstance(last, AIMessage) and _text(last) == reply:
        _require_parsed_calls(last)


def holds_a_tool_call(text: str) -> bool:
    return _CALL_AS_TEXT.search(text) is not None


def _require_parsed_calls(message: AIMessage) -> None:
    if (
        message.invalid_tool_calls
        or message.response_metadata.get("finish_reason") == "MALFORMED_FUNCTION_CALL"
        or any(block.get("type") == "invalid_tool_call" for block in blocks_of(message))
    ):
        raise InvalidOutcome("The reply comes with a tool call that could not be parsed, and never ran.")


def _direct_results(messages: Sequence[BaseMessage], direct_tools: Set[str]) -> str | None:
    """What the `return_direct` tools of the last step said, if no tool of that step failed."""
    results: list[Any] = [*takewhile(lambda said: isinstance(said, ToolMessage), reversed(messages))][::-1]
    if any(result.status == "error" for result in results):
        return None
    texts = [_text(result) for result in results if result.name in direct_tools]
    if any(map(_is_json, texts)):
        raise InvalidOutcome("A return_direct tool gave data, not words. Word it with Route(to_outcome=...).")
    return "\n\n".join(dict.fromkeys(texts)) or None


def _text(message: BaseMessage) -> str:
    """Without the commentary in which a model says what it is about to do, and without its reasoning."""
    text = "".join(
        block["text"]
        for block in blocks_of(message)
        if block.get("type") == "text" and isinstance(block.get("text"), str) and not is_commentary(block)
    )
    return _THINKING.sub("", text)


def is_commentary(block: Mapping[str, Any]) -> bool:
    return "commentary" in (block.get("phase"), (block.get("extras") or {}).get("phase"))


def blocks_of(message: BaseMessage) -> list[dict[str, Any]]:
    parts = message.content if isinstance(message.content, list) else [message.content]
    return [{"type": "text", "text": part} if isinstance(part, str) else part for part in parts]


def _is_json(text: str) -> bool:
    try:
        return isinstance(json.loads(text.strip().strip("`").removeprefix("json")), dict | list | None)
    except ValueError:
        return False
