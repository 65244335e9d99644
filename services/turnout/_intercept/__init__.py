"""Calls that nobody marked, seen at the client libraries and kept in the turn's journal."""
