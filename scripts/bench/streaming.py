"""How soon a client gets its first token."""

import asyncio
import os
import time
from collections.abc import AsyncIterator, Callable, Iterator
from pathlib import Path
from typing import Any
from unittest import mock

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessageChunk
from langchain_core.outputs import ChatGenerationChunk, ChatResult

from scripts.bench.dispatch import FLAG, TURN, Values, answer, three_nodes
from scripts.bench.measure import Row, interleaved
from turnout import Dispatcher, Route
from turnout.streaming import Token

_WORDS = ("We ", "open ", "at ", "nine.")


class _Model(BaseChatModel):
    """Scripted. Its first word comes at once, so that no wait hides a cost, and each other 1 ms later."""

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def _generate(self, *_: Any, **__: Any) -> ChatResult:
        raise AssertionError("The model was not asked to stream.")

    def _stream(self, *_: Any, **__: Any) -> Iterator[ChatGenerationChunk]:
        for word in _WORDS:
            yield ChatGenerationChunk(message=AIMessageChunk(content=word))
            time.sleep(0.001)


def first_token(folder: Path) -> Iterator[Row]:
    model = _Model()

    def speak(values: Values) -> Values:
        return {"outcome": model.invoke(values["user_input"]).text}

    async def aspeak(values: Values) -> Values:
        return {"outcome": (await model.ainvoke(values["user_input"])).text}

    with mock.patch.dict(os.environ, {FLAG: "true"}), asyncio.Runner() as loop:
        yield _row("stream", three_nodes(speak), _until_first)
        yield _row("astream", three_nodes(aspeak), lambda events: loop.run(_auntil_first(events)))


def _row(method: str, graph: Any, until_first: Callable[[Any], float]) -> Row:
    inputs = {"user_input": TURN.user_input, "context": TURN.context}
    with Dispatcher(answer, [Route("AUTH", graph, stream=["c"])]) as app:
        assert list(app.stream(TURN))[:-1] == list(map(Token, _WORDS))
        samples = {
            "ours": lambda: until_first(getattr(app, method)(TURN)),
            "bare": lambda: until_first(getattr(graph, method)(inputs, stream_mode="messages")),
        }
        times = interleaved(samples, rounds=1_000)
    what = f"The first token of {method}, from the third node"
    return Row(what, times["ours"], f"bare graph.{method}", times["bare"], 1.15)


def _until_first(events: Iterator[object]) -> float:
    started = time.perf_counter()
    arrivals = [time.perf_counter() for _ in events]
    return arrivals[0] - started


async def _auntil_first(events: AsyncIterator[object]) -> float:
    started = time.perf_counter()
    arrivals = [time.perf_counter() async for _ in events]
    return arrivals[0] - started
