"""Writes a LangGraph package from a CrewAI crew or flow, and shows that the two ask a model the same."""
