"""Passes on what the models of `Route(stream=...)` say, as they say it."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.tracers._streaming import _StreamingCallbackHandler
from langgraph.constants import TAG_NOSTREAM

from turnout._dispatch.replies import blocks_of, holds_a_tool_call, is_commentary
from turnout._dispatch.sink import Voice

Path = tuple[str, ...]

# Open models write their reasoning into the text, between these.
_THINK, _END_OF_THINK = "<think>", "</think>"
_LONGEST_START_OF_A_CALL = 200


@dataclass
class _Speech:
    """One model call. `held` is its text so far, for as long as that may be reasoning."""

    node: Path
    held: str | None = ""
    last_words: str = ""
    commentary: set[object] = field(default_factory=set)

    def words_in(self, message: Any) -> str:
        """What a chunk adds for the customer. Only the first chunk of a block says that it is commentary."""
        blocks = blocks_of(message)
        self.commentary.update(block.get("index") for block in blocks if is_commentary(block))
        spoken = (b for b in blocks if b.get("type") == "text" and b.get("index") not in self.commentary)
        return self.after_reasoning("".join(block.get("text") or "" for block in spoken))

    def starts_a_call(self, words: str) -> bool:
        """Whether with these words the model has begun to write a tool call as text."""
        self.last_words = self.last_words[-_LONGEST_START_OF_A_CALL:] + words
        return holds_a_tool_call(self.last_words)

    def after_reasoning(self, text: str) -> str:
        if self.held is None:
            return text
        text = self.held = self.held + text
        if _THINK.startswith(text.lstrip()):
            return ""
        if text.lstrip().startswith(_THINK):
            text = text.partition(_END_OF_THINK)[2].lstrip()
        if text:
            self.held = None
        return text


class ModelTokens(BaseCallbackHandler):
    """One call speaks at a time. A node that asks its model again replaces what it said before."""

    run_inline = True

    def __init__(self, nodes: Sequence[str], voice: Voice) -> None:
        self._speaking_nodes = [tuple(node.split("/")) for node in nodes]
        self._voice = voice
        self._lock = threading.Lock()
        self._paths: dict[UUID | None, Path] = {}
        self._speech: dict[UUID, _Speech] = {}

    def on_chain_start(self, serialized: Any, inputs: Any, *, run_id: UUID, **run: Any) -> None:
        path = self._paths.get(run.get("parent_run_id"), ())
        is_a_node = any(tag.startswith("graph:step:") for tag in run.get("tags") or ())
        self._paths[run_id] = (*path, run["name"]) if is_a_node else path

    def on_chat_model_start(self, serialized: Any, messages: Any, *, run_id: UUID, **run: Any) -> None:
        path = self._paths.get(run.get("parent_run_id"), ())
        if not any(path[: len(node)] == node for node in self._speaking_nodes):
            return
        if TAG_NOSTREAM in (run.get("tags") or ()) or _asks_for_data(run):
            return
        with self._lock:
            if not self._speech:
                self._speech[run_id] = _Speech(path)
                self._voice.take_back(path)

    def on_llm_start(self, serialized: Any, prompts: Any, *, run_id: UUID, **run: Any) -> None:
        self.on_chat_model_start(serialized, prompts, run_id=run_id, **run)

    def on_llm_new_token(self, token: Any, *, run_id: UUID, chunk: Any = None, **_: Any) -> None:
        if speech := self._speech.get(run_id):
            message = getattr(chunk, "message", None)
            words = speech.after_reasoning(token) if message is None else speech.words_in(message)
            if getattr(message, "tool_call_chunks", None) or speech.starts_a_call(words):
                self._withdraw(run_id)  # words before a tool call are not the reply
            else:
                self._voice.say(words, speech.node)

    def on_llm_end(self, response: Any, *, run_id: UUID, **_: Any) -> None:
        self._speech.pop(run_id, None)

    def on_llm_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        self._withdraw(run_id)

    def _withdraw(self, run_id: UUID) -> None:
        if speech := self._speech.pop(run_id, None):
            self._voice.take_back(speech.node)


class AskingModelTokens(ModelTokens, _StreamingCallbackHandler):  # type: ignore[type-arg]
    """Makes the models stream by itself, for a sync run. LangChain has no public name for that.

    LangGraph's "messages" mode does it too, but moves each sync node to a thread, which delays the first
    token. An async run keeps that mode: given this handler, LangGraph would stream its nodes, and not
    invoke them.
    """

    def tap_output_iter(self, run_id: UUID, output: Any) -> Any:
        return output

    def tap_output_aiter(self, run_id: UUID, output: Any) -> Any:
        return output


def _asks_for_data(run: dict[str, Any]) -> bool:
    """Structured output is JSON, whose other fields are not for the customer."""
    options = {**(run.get("options") or {}), **(run.get("invocation_params") or {})}
    return bool(options.get("response_format") or options.get("ls_structured_output_format"))
