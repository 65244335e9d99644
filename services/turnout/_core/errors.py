"""Every error that the library raises."""

from collections.abc import Iterable

from turnout._core.outcome import EffectCall, Outcome


class TurnoutError(Exception):
    """The base of every error that turnout raises."""


class ConfigError(TurnoutError):
    """A mistake in the set-up. Trying again does not help; the message says what to change."""


class TurnFailed(TurnoutError):
    """No engine could answer this turn safely.

    `effects` says what was and was not done. `outcome` is set when an engine had reached its decision and
    only a deferred effect failed: store its `next_state` and `context` as usual.
    """

    def __init__(
        self, message: str, *, effects: Iterable[EffectCall] = (), outcome: Outcome | None = None
    ) -> None:
        super().__init__(message)
        self.effects = tuple(effects)
        self.outcome = outcome


class Refused(TurnFailed):
    """The journal stopped an engine from repeating or hiding an effect."""


# LangGraph's default RetryPolicy does not retry a RuntimeError.
class Decline(TurnoutError, RuntimeError):
    """Raise it in a graph to hand the turn to legacy. That is counted, and is no failure."""


class EffectInDoubt(TurnoutError):
    """An earlier attempt at this effect may or may not have happened, so it is not run again."""


class StoreUnavailable(TurnoutError):
    """The store did not answer. During a turn it arrives as the cause of a `TurnFailed`."""


class KeyTooLong(TurnoutError, ValueError):
    """A conversation key is longer than the store takes."""


class InvalidOutcome(TurnoutError):
    """An engine ended without something that can be sent to the customer."""
