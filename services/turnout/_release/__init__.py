"""What decides whether a migration may move on: its configuration, golden suite, gates and rollouts."""
