"""Sends each turn to an engine, and keeps the move invisible to the customer."""
