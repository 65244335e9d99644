"""Work that its caller may stop waiting for."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from turnout import carry

T = TypeVar("T")


def start(work: Callable[[], T]) -> Future[T]:
    """Run `work` with the turn's journal, on a thread that holds up neither a pool nor the process's exit."""
    future: Future[T] = Future()

    def settle() -> None:
        try:
            future.set_result(work())
        except Exception as error:  # noqa: BLE001 - handed to whoever waits
            future.set_exception(error)

    threading.Thread(target=carry(settle), name="gateway-task", daemon=True).start()
    return future
