"""For a service's entry point. A dispatcher traces its own turns without this."""

from turnout._runtime.tracing import start_tracing

__all__ = ["start_tracing"]
