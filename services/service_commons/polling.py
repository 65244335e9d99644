"""A job that a worker repeats in the background."""

import logging
import threading
from collections.abc import Callable

_log = logging.getLogger(__name__)


class Poller:
    """Runs `job` every `seconds`, and once more when it is closed. `name` is what the log calls it."""

    def __init__(self, name: str, job: Callable[[], object], seconds: float) -> None:
        self._job, self._seconds = job, seconds
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        self._thread.join()

    def _run(self) -> None:
        failing = closing = False
        while not closing:
            closing = self._closing.wait(self._seconds)
            try:
                self._job()
                failing = False
            except Exception as error:  # noqa: BLE001 - the loop must outlive an outage
                if not failing:
                    _log.error(
                        "%s is stalled: %s. Check the database.", self._thread.name, type(error).__name__
                    )
                failing = True
