"""Whether the graph disagrees with legacy more often than legacy does with itself."""

from __future__ import annotations

import math
from dataclasses import dataclass
from statistics import NormalDist

from turnout._release.checks import Result
from turnout._release.config import Thresholds

CONFIDENCE = 0.99
_Z = NormalDist().inv_cdf(CONFIDENCE)
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Rate:
    count: int
    of: int

    def __str__(self) -> str:
        return f"{self.count} of {self.of} ({self.share:.1%})"

    @property
    def share(self) -> float:
        return self.count / self.of if self.of else 0.0

    @property
    def bounds(self) -> tuple[float, float]:
        """Wilson's, each one-sided at `CONFIDENCE`."""
        if not self.of:
            return 0.0, 1.0
        middle, spread = self.count + _Z**2 / 2, _Z * math.sqrt(self.count * (1 - self.share) + _Z**2 / 4)
        return (middle - spread) / (self.of + _Z**2), (middle + spread) / (self.of + _Z**2)

    def is_allowed(self, limits: Thresholds) -> bool:
        """Whether it is so rare that it needs no excuse."""
        return self.share <= 1 - limits.min_shadow_match + _ROUNDING


@dataclass(frozen=True)
class Excess:
    """The graph's rate less legacy's own, which is `weight` times that of `floor`."""

    graph: Rate
    floor: Rate
    limits: Thresholds
    weight: float = 1.0

    def __str__(self) -> str:
        low, high = self.bounds
        shown = f"at least {low:+.1%}" if self.result == "fail" else f"at most {high:+.1%}"
        weighed = f", which counts as {self._noise:.1%} on so few rewordings" if self.weight < 0.95 else ""
        return (
            f"the graph {self.graph}, legacy against itself {self.floor}{weighed}; with {CONFIDENCE:.0%} "
            f"confidence the gap is {shown} ({self.margin:.1%} is allowed)"
        )

    @property
    def seen(self) -> float:
        return self.graph.share - self._noise

    @property
    def margin(self) -> float:
        """It grows with the noise, so that one stray difference of legacy's does not buy all of it."""
        strict = 1 - self.limits.min_shadow_match
        return max(strict, min(self.limits.noise_margin, strict + self._noise))

    @property
    def bounds(self) -> tuple[float, float]:
        """Newcombe's, for independent rates. Both are measured on the same answers, so this errs wide."""
        (low, high), share = self.graph.bounds, self.graph.share
        floor_low, floor_high = (self.weight * bound for bound in self.floor.bounds)
        return (
            self.seen - math.hypot(share - low, floor_high - self._noise),
            self.seen + math.hypot(high - share, self._noise - floor_low),
        )

    @property
    def result(self) -> Result:
        low, high = self.bounds
        return "pass" if high <= self.margin else "fail" if low > self.margin else "hold"

    @property
    def next_step(self) -> str:
        """For a hold."""
        if self.seen >= self.margin:
            return (
                "So far the graph looks worse. Read `turnout diffs`, or keep it in shadow for more evidence."
            )
        plays = self.floor.of * ((self.bounds[1] - self.seen) / (self.margin - self.seen)) ** 2
        return (
            f"Keep it in shadow. At these rates it takes about {math.ceil(plays)} baseline plays, "
            "and a higher Route(baseline=) gets them sooner."
        )

    @property
    def _noise(self) -> float:
        return self.weight * self.floor.share
