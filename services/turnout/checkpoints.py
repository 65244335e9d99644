"""LangGraph's official SQLite and Postgres savers, opened so that several workers can share them."""

from turnout._store.savers import open_checkpointer

__all__ = ["open_checkpointer"]
