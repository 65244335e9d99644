"""Prometheus metrics for each state and engine."""

from turnout._app.metrics import PrometheusObserver, exposition

__all__ = ["PrometheusObserver", "exposition"]
