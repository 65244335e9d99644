"""What a client that streams is sent before the `Outcome`."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Token:
    """The next piece of the reply."""

    text: str


@dataclass(frozen=True, slots=True)
class Reset:
    """Erase the tokens shown so far: they are no longer the reply."""
