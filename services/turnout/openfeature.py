"""Flags from any OpenFeature provider, such as LaunchDarkly, Unleash or flagd."""

from turnout._flags.openfeature import OpenFeatureFlags

__all__ = ["OpenFeatureFlags"]
