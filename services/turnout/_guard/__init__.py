"""Automatic rollback: the canary test, its tripwires, and what is done with a verdict."""
