"""Graphs that stop at `interrupt()`, and go on with the customer's next message."""
