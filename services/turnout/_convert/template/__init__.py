"""Copied into each converted package. `wording.py` is captured there, from the CrewAI that the user has."""
