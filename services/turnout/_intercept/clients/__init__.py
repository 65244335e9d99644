"""One adapter for each client library. Each has `patch(module)`, which raises if a hook is missing."""
