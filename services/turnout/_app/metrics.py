"""Prometheus metrics for each state and engine."""

from __future__ import annotations

import os
from functools import cache
from typing import Any, NamedTuple

from turnout._dispatch.events import ShadowEvent, TurnEvent
from turnout._runtime.extras import require_extra


class _Metrics(NamedTuple):
    turns: Any
    handoffs: Any
    failures: Any
    seconds: Any
    shadows: Any
    hops: Any
    pauses: Any
    resumes: Any


@cache
def _metrics() -> _Metrics:
    client = require_extra("gateway", "prometheus_client")
    labels = ["dispatcher", "state", "engine"]
    return _Metrics(
        client.Counter("turnout_turns", "Turns, by the reason for their engine.", [*labels, "reason"]),
        client.Counter("turnout_handoffs", "Turns that asked for a person.", labels),
        client.Counter("turnout_failures", "Turns that no engine answered.", labels),
        client.Histogram("turnout_turn_seconds", "Time in the dispatcher.", labels),
        client.Counter("turnout_shadow_runs", "Shadowed turns.", ["dispatcher", "state", "result"]),
        client.Counter("turnout_hops", "Turns that went on in another state, which counts them too.", labels),
        client.Counter("turnout_pauses", "Turns that ended in a graph's question.", labels),
        client.Counter("turnout_resumes", "Turns that answered a graph's question.", labels),
    )


class PrometheusObserver:
    """An observer that counts in the default registry. No label holds a tenant or a session."""

    def __init__(self, name: str = "default") -> None:
        self._name = name
        self._metrics = _metrics()

    def __call__(self, event: object) -> None:
        metrics = self._metrics
        if isinstance(event, ShadowEvent):
            metrics.shadows.labels(self._name, event.state, event.result).inc()
        elif isinstance(event, TurnEvent):
            labels = (self._name, event.state, event.engine)
            metrics.turns.labels(*labels, event.reason).inc()
            metrics.seconds.labels(*labels).observe(event.seconds)
            metrics.handoffs.labels(*labels).inc(event.handoff)
            metrics.failures.labels(*labels).inc(event.failed)
            if event.continued:
                metrics.hops.labels(*labels).inc()
            if event.paused:
                metrics.pauses.labels(*labels).inc()
            if event.resumed:
                metrics.resumes.labels(*labels).inc()


def exposition() -> tuple[bytes, str]:
    """The body and content type of a scrape: of every worker, if `PROMETHEUS_MULTIPROC_DIR` is set."""
    client = require_extra("gateway", "prometheus_client")
    _metrics()
    registry = client.REGISTRY
    if os.environ.get("PROMETHEUS_MULTIPROC_DIR"):
        registry = client.CollectorRegistry()
        require_extra("gateway", "prometheus_client.multiprocess").MultiProcessCollector(registry)
    return client.generate_latest(registry), client.CONTENT_TYPE_LATEST
