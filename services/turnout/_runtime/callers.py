"""Lets one piece of logic serve sync and async callers.

The turn pipeline and the journal are coroutines that wait only through a `Caller`. `BLOCKING` never
suspends, so `finish` runs such a coroutine to its end on the calling thread, with no event loop.
"""

from __future__ import annotations

import asyncio
import concurrent.futures
import inspect
import time
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import Future
from functools import partial
from typing import Any, Protocol, TypeVar

from turnout._core.errors import TurnoutError
from turnout._runtime.threads import Lasting, in_background, in_thread, keep, on_loop, under_a_time_limit

T = TypeVar("T")

# How long shielded work may hold up the end of its event loop.
_GRACE_SECONDS = 60.0
# Looking for `__await__` on a type that lacks it is slow.
_COMMON_ANSWERS = (str, dict)


class Overdue(TurnoutError):
    """Work passed its time limit. It is left running, and `work` ends when it does."""

    def __init__(self, seconds: float | None, work: Future[Any] | None = None) -> None:
        super().__init__(f"No answer within {seconds} s.")
        self.work = work


def is_async(function: object) -> bool:
    return inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)


def can_take(function: Any, /, *args: object, **kwargs: object) -> bool:
    """Whether this is a function that could be called so, as far as its signature tells."""
    try:
        inspect.signature(function, follow_wrapped=False).bind(*args, **kwargs)
    except TypeError:
        return False
    except ValueError:  # it has no signature
        return True
    return True


class Caller(Protocol):
    """How the code that entered the library can wait."""

    can_await: bool

    async def call(self, function: Callable[..., Any], *args: Any, timeout: float | None = None) -> Any:
        """The result of a sync or async function, or `Overdue`."""

    async def wait(self, future: Future[Any], seconds: float | None) -> bool:
        """Whether `future` ended in time."""

    async def sleep(self, seconds: float) -> None: ...

    async def shield(self, work: Coroutine[Any, Any, T]) -> T:
        """The result of `work`, which goes on to its end if the caller is cancelled."""

    async def complete(self, function: Callable[..., T], *args: Any) -> T:
        """The result of short blocking work, such as a commit. A cancellation waits for it to end."""


class Blocking:
    can_await = False

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)  # noqa: ASYNC251 - this caller has no event loop

    async def shield(self, work: Coroutine[Any, Any, T]) -> T:
        return await work

    async def complete(self, function: Callable[..., T], *args: Any) -> T:
        return function(*args)

    async def call(self, function: Callable[..., Any], *args: Any, timeout: float | None = None) -> Any:
        if timeout is not None and not is_async(function):
            return await self._result(under_a_time_limit(partial(function, *args)), timeout)
        result = function(*args)
        if type(result) not in _COMMON_ANSWERS and hasattr(type(result), "__await__"):
            return await self._result(on_loop(result), timeout)
        return result

    async def _result(self, future: Future[T], seconds: float | None) -> T:
        try:
            ended = await self.wait(future, seconds)
        except BaseException:
            future.cancel()
            raise
        if not ended:
            raise Overdue(seconds, future)
        if future.cancelled():
            raise asyncio.CancelledError
        return future.result()

    async def wait(self, future: Future[Any], seconds: float | None) -> bool:
        try:
            future.exception(seconds)
        except TimeoutError:
            return False
        except concurrent.futures.CancelledError:
            pass
        return True


class _Cooperative:
    can_await = True

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def shield(self, work: Coroutine[Any, Any, T]) -> T:
        keep(task := Lasting(work, _GRACE_SECONDS))
        await asyncio.wait([task])  # unlike awaiting the task, this does not pass a cancellation on
        return task.result()

    async def complete(self, function: Callable[..., T], *args: Any) -> T:
        future = in_background(partial(function, *args))
        try:
            await self.wait(future, None)
        except asyncio.CancelledError:
            await self.wait(future, None)
            raise
        return future.result()

    async def call(self, function: Callable[..., Any], *args: Any, timeout: float | None = None) -> Any:
        if is_async(function):
            return await (function(*args) if timeout is None else self._within(function(*args), timeout))
        future = (in_thread if timeout is None else under_a_time_limit)(partial(function, *args))
        try:
            ended = await self.wait(future, timeout)
        except BaseException:
            future.cancel()
            raise
        if not ended:
            raise Overdue(timeout)
        result = future.result()
        return await result if inspect.isawaitable(result) else result

    async def _within(self, work: Awaitable[T], seconds: float) -> T:
        # Not asyncio.timeout: cancelling in the middle of an effect would leave it in doubt.
        task = asyncio.ensure_future(work)
        keep(task)
        try:
            await asyncio.wait([task], timeout=seconds)
        except BaseException:
            task.cancel()
            raise
        if not task.done():
            raise Overdue(seconds)
        return task.result()

    async def wait(self, future: Future[Any], seconds: float | None) -> bool:
        # Not asyncio.wrap_future, which cancels a future that others wait on and hangs on StopIteration.
        loop = asyncio.get_running_loop()
        ended = asyncio.Event()
        future.add_done_callback(lambda _: loop.is_closed() or loop.call_soon_threadsafe(ended.set))
        try:
            async with asyncio.timeout(seconds):
                await ended.wait()
        except TimeoutError:
            return False
        return True


BLOCKING: Caller = Blocking()
COOPERATIVE: Caller = _Cooperative()


def finish(work: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine that waits only through `BLOCKING`."""
    try:
        work.send(None)
    except StopIteration as end:
        result: T = end.value
        return result
    except RuntimeError as error:
        # Python rewraps a StopIteration that crosses a coroutine; the caller is owed the original.
        if isinstance(error.__cause__, StopIteration) and str(error).startswith("coroutine raised"):
            raise error.__cause__ from None
        raise
    raise AssertionError("A blocking call was suspended.")
