"""Finds what still uses `process_turn` or crewai."""
