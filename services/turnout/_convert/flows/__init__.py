"""A CrewAI Flow as a graph with one node for each step."""

from turnout._convert.flows.planning import plan

__all__ = ["plan"]
