"""What decides whether a migration may move on: its configuration and its golden suite."""
