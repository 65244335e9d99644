"""The time during which an intercepted HTTP call is on its way."""

from __future__ import annotations

from collections.abc import Callable

from turnout._journal.journal import Entry
from turnout._journal.scope import Scope, current
from turnout._journal.states import Event

NeverLeft = Callable[[Exception], bool]  # whether an error says that the request certainly did not leave


class Sending:
    """As inside a marked function: one client may send through another, which must not be seen again."""

    def __init__(self, call_id: str = "") -> None:
        self._call_id = call_id

    def __enter__(self) -> None:
        self._token = current.set(Scope(current.get().run, (self._call_id,)))

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        current.reset(self._token)


class Writing(Sending):
    """It also moves the write's entry to how the call ended."""

    def __init__(self, entry: Entry, never_left: NeverLeft) -> None:
        self._call_id, self._entry, self._never_left = entry.id, entry, never_left

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        current.reset(self._token)
        end = Event.SUCCEED if error is None else Event.FAIL
        if isinstance(error, Exception):
            self._entry.error = error
            end = Event.DO_NOTHING if self._never_left(error) else Event.FAIL
        self._entry.move(end)
