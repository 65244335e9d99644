"""Runs an async shadow graph on the host's event loop, where the clients that it shares with legacy live."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any

from turnout._runtime.callers import Blocking, Overdue, is_async
from turnout._runtime.threads import keep

_held_up: list[asyncio.AbstractEventLoop | None] = []


class LoopUnavailable(Exception):
    """The host's loop has ended, or is itself waiting for the shadow run."""


def running_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None


@contextmanager
def holding_up_the_loop() -> Iterator[None]:
    """Says that this thread's event loop, if it has one, runs nothing until the block ends."""
    _held_up.append(loop := running_loop())
    try:
        yield
    finally:
        _held_up.remove(loop)


class OnHostLoop(Blocking):
    """A caller for a shadow thread."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop = loop

    async def call(self, function: Callable[..., Any], *args: Any, timeout: float | None = None) -> Any:
        if not is_async(function):
            return await super().call(function, *args, timeout=timeout)
        ended: Future[asyncio.Future[Any]] = Future()

        def start() -> None:
            if not ended.cancelled():
                keep(task := asyncio.ensure_future(function(*args)))
                task.add_done_callback(lambda _: None if ended.cancelled() else ended.set_result(task))

        try:
            self._loop.call_soon_threadsafe(start)
        except RuntimeError:
            raise LoopUnavailable from None
        started = time.monotonic()
        while not await self.wait(ended, 0.05):
            if (not self._loop.is_running() or self._loop in _held_up) and ended.cancel():
                raise LoopUnavailable
            if timeout is not None and time.monotonic() - started > timeout:
                raise Overdue(timeout, ended)
        if ended.result().cancelled():
            raise LoopUnavailable
        return ended.result().result()
