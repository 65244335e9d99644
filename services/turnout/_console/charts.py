"""Turns a state's traffic into the coordinates of four line charts."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from turnout._store.traffic import EngineTraffic, Traffic

# The plot's edges, in a view box of 320 by 170.
LEFT, RIGHT, TOP, BOTTOM = 52, 306, 10, 144
_TICKS = 4


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    label: str


@dataclass(frozen=True)
class Line:
    """`style` is legacy, graph or failed. The path has a gap where there was nothing to measure."""

    name: str
    style: str
    path: str
    points: tuple[Point, ...]


@dataclass(frozen=True)
class Chart:
    title: str
    unit: str
    lines: tuple[Line, ...]
    x_ticks: tuple[Point, ...]
    y_ticks: tuple[Point, ...]


def draw(series: Mapping[int, Traffic], step: int) -> list[Chart]:
    """`series` is `read_series`'s, with periods of `step` hours."""
    times = [datetime.fromtimestamp(start, UTC) for start in series]
    labels = [f"{time:%H:%M}" if step == 1 else f"{time:%a %H}h" for time in times]
    per = "an hour" if step == 1 else f"in {step} hours"
    engines = {
        "Legacy": [each.legacy for each in series.values()],
        "Graph": [each.graph for each in series.values()],
    }
    turns = {name: [each.turns for each in of] for name, of in engines.items()}
    handoffs = {name: list(map(_handoff_percent, of)) for name, of in engines.items()}
    latency = {name: [each.p95 and each.p95 * 1000 for each in of] for name, of in engines.items()}
    failures = {
        "Failed outright": [each.legacy.failed + each.graph.failed for each in series.values()],
        "Graph fell back": [each.fallbacks for each in series.values()],
    }
    return [
        _chart("Traffic", f"turns {per}", labels, turns),
        _chart("Fallbacks", f"turns {per}", labels, failures, "failed"),
        _chart("Handoffs", "% of the engine's turns", labels, handoffs),
        _chart("Latency", "95th percentile, ms", labels, latency),
    ]


def _handoff_percent(engine: EngineTraffic) -> float | None:
    return 100 * engine.handoffs / engine.turns if engine.turns else None


def _chart(
    title: str,
    unit: str,
    labels: list[str],
    lines: Mapping[str, Sequence[float | None]],
    first: str = "legacy",
) -> Chart:
    top = _round_up(max(value or 0 for values in lines.values() for value in values))
    xs = [round(LEFT + (RIGHT - LEFT) * n / (len(labels) - 1), 1) for n in range(len(labels))]

    def height(value: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * value / top, 1)

    drawn = []
    for style, (name, values) in zip((first, "graph"), lines.items(), strict=True):
        path, points, pen = "", [], "M"
        for x, label, value in zip(xs, labels, values, strict=True):
            if value is not None:
                path += f"{pen}{x} {height(value)}"
                points.append(Point(x, height(value), f"{name}, {label}: {round(value, 1):,}"))
            pen = "M" if value is None else "L"
        drawn.append(Line(name, style, path, tuple(points)))
    x_ticks = [Point(x, BOTTOM, label) for x, label in zip(xs, labels, strict=True)]
    y_ticks = (Point(LEFT, height(value), f"{value:,}") for value in range(0, top + 1, top // _TICKS))
    return Chart(title, unit, tuple(drawn), tuple(x_ticks[:: len(labels) // _TICKS]), tuple(y_ticks))


def _round_up(highest: float) -> int:
    """The top of an axis whose ticks are whole, round numbers."""
    step = max(highest / _TICKS, 1)
    magnitude: int = 10 ** math.floor(math.log10(step))
    return _TICKS * next(n * magnitude for n in (1, 2, 3, 5, 10) if n * magnitude >= step)
