"""What a team can tune about automatic rollback."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import timedelta

from turnout._core.errors import ConfigError


@dataclass(frozen=True, kw_only=True)
class Guard:
    """Rolls a state back when its graph is doing worse than legacy. It needs a store.

    Attributes:
        max_failure_rate: The share of conversations in which a graph may fail.
        window: How long after entering a state a conversation is scored: a `timedelta`, or seconds.
        slow_seconds: A turn that takes longer makes its conversation slow.
        consecutive_failures: This many graph failures in a row, on one worker, roll back at once.
        webhook: Gets each rollback as a JSON POST. The default is `TURNOUT_GUARD_WEBHOOK`.
    """

    max_failure_rate: float = 0.01
    window: timedelta | float = timedelta(minutes=15)
    slow_seconds: float = 10.0
    consecutive_failures: int = 10
    webhook: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if not 0 < self.max_failure_rate < 1:
            raise ConfigError("Guard(max_failure_rate=) is a fraction between 0 and 1, such as 0.01.")
        if self.window_seconds < 0 or not self.slow_seconds > 0 or self.consecutive_failures < 1:
            raise ConfigError("Guard's window, slow_seconds and consecutive_failures must be positive.")

    @property
    def window_seconds(self) -> float:
        return self.window.total_seconds() if isinstance(self.window, timedelta) else self.window
