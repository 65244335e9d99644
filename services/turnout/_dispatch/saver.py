"""Calls any LangGraph saver, sync or async, from a turn or from blocking code."""

from __future__ import annotations

import asyncio
import threading
from concurrent.futures import Future
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any

from turnout._core.errors import ConfigError
from turnout._dispatch.host_loop import running_loop
from turnout._runtime.callers import BLOCKING, Caller, finish
from turnout._runtime.threads import as_host

WAIT_SECONDS = 5.0

_in_memory = threading.Lock()  # `InMemorySaver` has no lock, and two claims on a pause must not interleave


class Saver:
    def __init__(self, saver: Any) -> None:
        from langgraph.checkpoint.base import BaseCheckpointSaver
        from langgraph.checkpoint.memory import InMemorySaver

        if not isinstance(saver, BaseCheckpointSaver):
            raise ConfigError(
                f"checkpointer is a {type(saver).__name__}, not a LangGraph saver. "
                "If it is a context manager, enter it first."
            )
        self._saver = saver
        self._alone: AbstractContextManager[Any] = (
            _in_memory if isinstance(saver, InMemorySaver) else nullcontext()
        )

    @property
    def loop(self) -> asyncio.AbstractEventLoop | None:
        """The loop that an async saver belongs to. Its sync methods wait for that loop, for ever."""
        loop = getattr(self._saver, "loop", None)
        return loop if isinstance(loop, asyncio.AbstractEventLoop) else None

    def would_block_itself(self) -> bool:
        """Whether blocking here would hold up the loop that the saver needs."""
        return self.loop is not None and self.loop is running_loop()

    def start(self, method: str, *args: Any) -> Future[Any]:
        """Call an async saver on its own loop."""
        assert self.loop is not None
        return asyncio.run_coroutine_threadsafe(getattr(self._saver, f"a{method}")(*args), self.loop)

    async def ask(self, caller: Caller, method: str, *args: Any) -> Any:
        """Call the saver from a turn."""
        if self.loop is None:
            call = partial(self.call, method, *args)
            return await caller.complete(as_host(call) if caller.can_await else call)
        if not caller.can_await and self.would_block_itself():
            raise ConfigError("This would block the event loop that the checkpointer needs. Use adispatch.")
        if not await caller.wait(asked := self.start(method, *args), WAIT_SECONDS):
            raise TimeoutError(f"The checkpointer did not answer within {WAIT_SECONDS:g} s.")
        return asked.result()

    def call(self, method: str, *args: Any) -> Any:
        try:
            with self._alone:
                return getattr(self._saver, method)(*args)
        except NotImplementedError:
            return finish(BLOCKING.call(getattr(self._saver, f"a{method}"), *args))

    def list(self, thread_id: str | None, **search: Any) -> list[Any]:
        config: Any = None if thread_id is None else {"configurable": {"thread_id": thread_id}}

        async def listed() -> Any:
            return [saved async for saved in self._saver.alist(config, **search)]

        try:
            return list(self._saver.list(config, **search))
        except NotImplementedError:
            return list(finish(BLOCKING.call(listed)))
