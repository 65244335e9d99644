"""The library's threads. None starts before it is needed, and all come back after a fork."""

from __future__ import annotations

import asyncio
import contextvars
import logging
import threading
import time
import weakref
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from functools import cache, partial
from typing import Any, TypeVar

from turnout._runtime import log
from turnout._runtime.process import on_fork
from turnout._runtime.spare_threads import SpareThreads

T = TypeVar("T")

# Turns wait on models, not on the processor, so asyncio's default of a few threads would queue them.
_POOL_THREADS = 512
_REST_FACTOR = 25

# Our loop's executor passes the turn on, and asyncio's does not. A test must show the worse of the two.
imitating_a_host_loop = contextvars.ContextVar("turnout_imitating_a_host_loop", default=False)

ThreadContext = Callable[[], AbstractContextManager[Any]]
# The `Dispatcher(thread_context=)` of the turn that is running.
thread_context: contextvars.ContextVar[ThreadContext | None] = contextvars.ContextVar(
    "turnout_thread_context", default=None
)


class _Shared:
    """The process's thread pool, and the event loop on which sync callers run async code.

    One lasting loop, because async clients keep connections that belong to the loop that opened them.
    """

    def __init__(self) -> None:
        self.reset()
        on_fork(child=self.reset)

    def reset(self) -> None:
        self.pool = ThreadPoolExecutor(_POOL_THREADS, thread_name_prefix="turnout")
        self.spare_threads = SpareThreads()
        self._lock = threading.Lock()
        self._loop: asyncio.AbstractEventLoop | None = None
        self.loop_thread: threading.Thread | None = None

    def loop(self) -> asyncio.AbstractEventLoop:
        with self._lock:
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                self._loop.set_default_executor(_DaemonThreads())
                self.loop_thread = threading.Thread(
                    target=self._loop.run_forever, name="turnout-loop", daemon=True
                )
                self.loop_thread.start()
            return self._loop


class _DaemonThreads(ThreadPoolExecutor):
    """Runs the sync nodes of async graphs, where one that hangs must not hold the process's exit."""

    def submit(self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        context = contextvars.Context() if imitating_a_host_loop.get() else contextvars.copy_context()
        return context.run(in_background, as_host(partial(fn, *args, **kwargs)), may_hang=True)


_shared = cache(_Shared)
_tasks: set[asyncio.Future[Any]] = set()


def keep(task: asyncio.Future[Any]) -> None:
    """Hold a task that nobody awaits, since its loop holds it only weakly."""
    _tasks.add(task)
    task.add_done_callback(_tasks.discard)
    task.add_done_callback(lambda done: done.cancelled() or done.exception())


class Lasting(asyncio.Task[T]):
    """`asyncio.run` ends by cancelling all tasks, while its loop stands still. This one gets more time."""

    def __init__(self, work: Coroutine[Any, Any, T], grace: float) -> None:
        super().__init__(work)
        self._grace = grace

    def cancel(self, msg: Any = None) -> bool:
        if self.get_loop().is_running():
            return super().cancel(msg)
        self.get_loop().call_later(self._grace, super().cancel, msg)
        return False


def as_host(work: Callable[[], T]) -> Callable[[], T]:
    """The host's `work`, ready for one of our threads: inside the turn's `thread_context`, if it has one."""
    enter = thread_context.get()
    if enter is None:
        return work

    def inside() -> T:
        with enter():
            try:
                return work()
            except BaseException as error:
                failure = error
                raise
        raise failure  # the context swallowed it, and a failed effect must not pass for a performed one

    return inside


def in_thread(work: Callable[[], T], *, may_hang: bool = False) -> Future[T]:
    """Run `work` on another thread, with this one's context variables and the turn's `thread_context`.

    Work that may be given up on gets a daemon thread, which holds neither the pool nor the process's exit.
    """
    return in_background(as_host(work), may_hang=may_hang)


def in_background(work: Callable[[], T], *, may_hang: bool = False) -> Future[T]:
    """`in_thread` for the library's own work, which the host's `thread_context` is not about."""
    if may_hang:
        return _started(work, _on_a_new_thread)
    return _shared().pool.submit(contextvars.copy_context().run, work)


def under_a_time_limit(engine: Callable[[], T]) -> Future[T]:
    """`in_thread(may_hang=True)`, on a thread that is used again if the host tidies its threads.

    With no `thread_context` each call gets a new one, so that no thread-local session outlives its turn.
    """
    tidies = thread_context.get() is not None
    return _started(as_host(engine), _shared().spare_threads.run if tidies else _on_a_new_thread)


def _on_a_new_thread(job: Callable[[], None]) -> None:
    threading.Thread(target=job, name="turnout-task", daemon=True).start()


def _started(work: Callable[[], T], start: Callable[[Callable[[], None]], None]) -> Future[T]:
    context = contextvars.copy_context()
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def settle() -> None:
        try:
            future.set_result(context.run(work))
        except BaseException as error:  # noqa: BLE001 - handed to whoever waits
            future.set_exception(error)

    start(settle)
    return future


def on_loop(work: Awaitable[T]) -> Future[T]:
    """Await `work` on the shared loop, with this thread's context variables. The future can cancel it."""
    shared = _shared()

    async def wait() -> T:
        if task := asyncio.current_task():
            keep(task)
        return await work

    if threading.current_thread() is shared.loop_thread:
        # Sync code on the loop is about to wait for this, so the loop itself cannot run it.
        return in_background(lambda: asyncio.run(wait()), may_hang=True)
    return asyncio.run_coroutine_threadsafe(wait(), shared.loop())


class Repeater:
    """Calls a bound method on a daemon thread every `seconds`, until stopped or its object is collected.

    With `up_to`, a slow call is followed by a longer rest, of at most that many seconds. Many workers then
    ease off a store or a machine that is overloaded, instead of queueing on it.
    """

    def __init__(self, method: Callable[[], None], seconds: float, name: str, *, up_to: float = 0.0) -> None:
        self._method = weakref.WeakMethod(method)
        self._seconds = seconds
        self._up_to = up_to
        self._name = name
        self._stopped = False
        self._start()
        on_fork(before=self._pause, parent=self._resume, child=self._start)

    def _start(self) -> None:
        self._wake = threading.Event()
        self._busy = threading.RLock()
        self._thread = threading.Thread(target=self._repeat, name=self._name, daemon=True)
        if not self._stopped:
            self._thread.start()

    def _repeat(self) -> None:
        rest = self._seconds
        while not self._wake.wait(rest) and (method := self._method()):
            started = time.monotonic()
            try:
                with self._busy:
                    method()
            except Exception as error:  # noqa: BLE001 - the next round may succeed
                log.emit(logging.ERROR, "background.failed", task=self._name, error=log.describe(error))
            del method
            rest = max(self._seconds, min((time.monotonic() - started) * _REST_FACTOR, self._up_to))

    def _pause(self) -> None:
        # A child would inherit the locks and connections of a round in progress, with nobody to end it.
        self._busy.acquire(timeout=5)

    def _resume(self) -> None:
        with suppress(RuntimeError):  # the round outlasted the wait
            self._busy.release()

    def stop(self) -> None:
        self._stopped = True
        self._wake.set()
        with suppress(RuntimeError):  # never started in this process, or stopped from its own thread
            self._thread.join(timeout=5)
