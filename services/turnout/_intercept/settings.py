"""What a team can say about interception."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from turnout._core.errors import ConfigError
from turnout._intercept.places import check_allowance


@dataclass(frozen=True, kw_only=True)
class Intercept:
    """Protects the calls that nobody marked. It patches the client libraries that the host has loaded.

    Attributes:
        allow: Places that any run may write to: a URL's start, `sql:TABLE`, `redis:PREFIX` or `mail`.
        max_recorded_bytes: How much of its requests and answers one turn keeps in memory.
    """

    allow: Sequence[str] = ()
    max_recorded_bytes: int = 8_000_000

    def __post_init__(self) -> None:
        if isinstance(self.allow, str):
            raise ConfigError(f'Intercept(allow=) is a list, such as ["{self.allow}"].')
        object.__setattr__(self, "allow", tuple(self.allow))
        for allowance in self.allow:
            check_allowance(allowance)
        if self.max_recorded_bytes < 0:
            raise ConfigError("Intercept(max_recorded_bytes=) cannot be negative.")
