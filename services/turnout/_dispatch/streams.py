"""Runs a turn beside its client, which reads it as a stream and may leave at any time.

The turn has a thread or a task of its own. Yielding from inside it would hand its journal to the client's
code, and would stop it whenever the client stops reading.
"""

from __future__ import annotations

import asyncio
import concurrent.futures
import logging
import threading
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from functools import partial
from typing import Any

from turnout._core.outcome import Outcome
from turnout._core.turn import ConversationKey
from turnout._dispatch.host_loop import running_loop
from turnout._dispatch.sink import Event, Sink
from turnout._runtime import log
from turnout._runtime.callers import BLOCKING, COOPERATIVE, Caller, finish
from turnout._runtime.process import on_fork
from turnout._runtime.threads import ThreadContext, in_thread, keep, thread_context

Answer = Callable[[Caller, Sink], Coroutine[Any, Any, Outcome]]


class Streams:
    """The streamed turns of one dispatcher."""

    def __init__(self, enter: ThreadContext | None) -> None:
        self._enter = enter
        self._empty()
        on_fork(child=self._empty)

    def stream(self, key: ConversationKey, answer: Answer) -> Iterator[Event]:
        ready = threading.Event()
        sink = Sink(ready.set)
        token = thread_context.set(self._enter or thread_context.get())
        try:
            turn = in_thread(lambda: finish(answer(BLOCKING, sink)))
        finally:
            thread_context.reset(token)
        with self._reading(key, turn, sink, None):
            while True:
                while (event := sink.take()) is None:
                    ready.wait()
                    ready.clear()
                yield _unless_an_error(event)
                if isinstance(event, Outcome):
                    return

    async def astream(self, key: ConversationKey, answer: Answer) -> AsyncIterator[Event]:
        loop, ready = asyncio.get_running_loop(), asyncio.Event()
        sink = Sink(partial(_set_from_any_thread, loop, ready))
        turn: Future[Outcome] = Future()
        keep(task := loop.create_task(answer(COOPERATIVE, sink)))
        task.add_done_callback(partial(_copy_end, turn))
        with self._reading(key, turn, sink, loop):
            while True:
                while (event := sink.take()) is None:
                    await ready.wait()
                    ready.clear()
                yield _unless_an_error(event)
                if isinstance(event, Outcome):
                    return

    def flush(self, seconds: float) -> None:
        """Wait for the turns that are still going, but not for those whose event loop this would block."""
        here = running_loop()
        able_to_end = [
            turn
            for turn, loop in self._unfinished.copy().items()
            if loop is None or (loop is not here and loop.is_running())
        ]
        concurrent.futures.wait(able_to_end, seconds)

    def _empty(self) -> None:
        self._unfinished: dict[Future[Outcome], asyncio.AbstractEventLoop | None] = {}

    @contextmanager
    def _reading(
        self, key: ConversationKey, turn: Future[Outcome], sink: Sink, loop: asyncio.AbstractEventLoop | None
    ) -> Iterator[None]:
        self._unfinished[turn] = loop
        turn.add_done_callback(lambda _: self._unfinished.pop(turn, None))
        turn.add_done_callback(lambda _: sink.end(turn.exception() or turn.result()))
        try:
            yield
        except (GeneratorExit, asyncio.CancelledError):
            sink.leave()
            turn.add_done_callback(partial(_log_if_failed, key))
            raise


def _set_from_any_thread(loop: asyncio.AbstractEventLoop, event: asyncio.Event) -> None:
    if running_loop() is loop:
        event.set()  # the other way costs the client one more round of the loop
    elif not loop.is_closed():
        loop.call_soon_threadsafe(event.set)


def _unless_an_error(event: Event | BaseException) -> Event:
    if isinstance(event, BaseException):
        raise event
    return event


def _copy_end(turn: Future[Outcome], task: asyncio.Task[Outcome]) -> None:
    if error := asyncio.CancelledError() if task.cancelled() else task.exception():
        turn.set_exception(error)
    else:
        turn.set_result(task.result())


def _log_if_failed(key: ConversationKey, turn: Future[Outcome]) -> None:
    if error := turn.exception():
        log.emit(logging.ERROR, "stream.failed_unread", conversation=str(key), error=log.describe(error))
