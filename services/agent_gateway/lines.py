"""Lines up the messages of each session, so that a busy one costs the others nothing."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Executor
from typing import TypeVar

from fastapi import HTTPException

from turnout import ConversationKey

T = TypeVar("T")

_FIRST_PAUSE, _LONGEST_PAUSE = 0.01, 0.2


class Lines:
    """One worker's sessions. A message waits on the event loop, and gets a thread only for its own turn.

    At most `backlog` messages of a session wait behind the first.
    """

    def __init__(self, turns: Executor, backlog: int) -> None:
        self._turns = turns
        self._backlog = backlog
        self._lengths: Counter[ConversationKey] = Counter()
        self._last_done: dict[ConversationKey, asyncio.Event] = {}

    async def run(self, key: ConversationKey, attempt: Callable[[bool], T | None], seconds: float) -> T:
        """The result of `attempt`, or a 429 if the line is full or does not move within `seconds`.

        `attempt` is told whether its message had to wait. It gives None while the conversation is busy
        elsewhere, such as in another worker, and is then called again.
        """
        if self._lengths[key] > self._backlog:
            raise _busy(f"This session already has {self._backlog} messages waiting.")
        ahead, done = self._last_done.get(key), asyncio.Event()
        self._lengths[key] += 1
        self._last_done[key] = done
        try:
            return await self._after(ahead, attempt, seconds)
        finally:
            done.set()
            self._lengths[key] -= 1
            if not self._lengths[key]:
                del self._lengths[key], self._last_done[key]

    async def _after(
        self, ahead: asyncio.Event | None, attempt: Callable[[bool], T | None], seconds: float
    ) -> T:
        too_late = f"This session's earlier turns did not end within {seconds:g} s."
        deadline, pause = time.monotonic() + seconds, _FIRST_PAUSE
        waited = ahead is not None
        if ahead:
            try:
                await asyncio.wait_for(ahead.wait(), seconds)
            except TimeoutError:
                raise _busy(too_late) from None
        while (result := await asyncio.wrap_future(self._turns.submit(attempt, waited))) is None:
            if time.monotonic() > deadline:
                raise _busy(too_late)
            await asyncio.sleep(pause)
            waited, pause = True, min(pause * 1.5, _LONGEST_PAUSE)
        return result


def _busy(why: str) -> HTTPException:
    return HTTPException(429, f"{why} Nothing was done. Send the message again later.", {"Retry-After": "5"})
