"""LangChain's OpenAI client, without the SDK's walk over every message and tool."""

from typing import Any

from langchain_openai import ChatOpenAI


class DirectChatOpenAI(ChatOpenAI):
    """Sends the same request as `ChatOpenAI`.

    The SDK checks each message and tool against its type hints, at a cost that grows with the history and
    soon passes that of the rest of the turn. They are plain JSON already, and `extra_body` is sent unread.
    """

    def _get_request_payload(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        payload = super()._get_request_payload(*args, **kwargs)
        # Another API has no messages, and the SDK needs the tools in order to parse structured output.
        if "messages" not in payload or "response_format" in payload:
            return payload
        bulk = {name: payload.pop(name) for name in ("messages", "tools") if name in payload}
        return {**payload, "messages": [], "extra_body": {**bulk, **(payload.get("extra_body") or {})}}
