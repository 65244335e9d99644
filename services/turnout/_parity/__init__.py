"""Whether a graph's outcome is the same as legacy's."""
