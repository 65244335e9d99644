"""Sync and async callers, threads, processes, logs and tracing."""
