"""Measures turnout beside its baselines. Run it with `make bench`."""
