"""Keeps a walk over a nested value linear, however often its parts refer to each other."""

from collections.abc import Hashable

_FREE_REPEATS = 10_000
_REPEATS_PER_ITEM = 16


class Visits:
    """A container that stands in several places is walked in each, up to a multiple of the value's size."""

    def __init__(self) -> None:
        self._seen: dict[Hashable, object] = {}
        self._spare = _FREE_REPEATS
        self.repeats = True

    def admit(self, identity: Hashable, container: object, items: int) -> bool:
        """Whether to walk these items now. `container` is held, so that no other object gets its id."""
        if identity not in self._seen:
            self._seen[identity] = container
            self._spare += _REPEATS_PER_ITEM * items
            return True
        if not self.repeats or items > self._spare:
            return False
        self._spare -= items
        return True
