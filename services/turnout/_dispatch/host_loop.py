"""Runs async shadow graphs and observers on the host's event loop, where the host's clients live."""

from __future__ import annotations

import asyncio
import threading
import time
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any

from turnout._runtime.callers import Blocking, Overdue, is_async
from turnout._runtime.threads import Lasting, keep, on_loop

_GRACE_SECONDS = 5.0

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


class Errand:
    """Work that nobody awaits. It runs on the host's loop, or on ours if that one cannot start it."""

    def __init__(self, work: Awaitable[Any], loop: asyncio.AbstractEventLoop | None) -> None:
        self.ended: Future[None] = Future()
        self._work, self._loop = work, loop
        self._started = threading.Lock()
        if loop is None or not loop.is_running():
            self._start_on_our_loop()
        elif loop is running_loop():
            self._offer_to_host_loop()
        else:
            try:
                loop.call_soon_threadsafe(self._offer_to_host_loop)
            except RuntimeError:  # it has just been closed
                self._start_on_our_loop()

    def hurry(self) -> bool:
        """Whether it can end while this thread waits, after a move to our loop if that is what it takes."""
        if self._loop and (self._loop is running_loop() or not self._loop.is_running()):
            self._start_on_our_loop()
            return self._loop is None
        return True

    def _offer_to_host_loop(self) -> None:
        async def run_unless_moved() -> None:
            if self._started.acquire(blocking=False):
                await self._run()

        keep(Lasting(run_unless_moved(), _GRACE_SECONDS))

    def _start_on_our_loop(self) -> None:
        if self._started.acquire(blocking=False):
            self._loop = None
            on_loop(self._run())

    async def _run(self) -> None:
        try:
            await self._work
        except (Exception, asyncio.CancelledError) as error:  # noqa: BLE001 - handed to whoever waits
            self.ended.set_exception(error)
        else:
            self.ended.set_result(None)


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
