"""A CrewAI crew as a graph with one node for each task."""

from turnout._convert.crews.moving import mover
from turnout._convert.crews.parts import named_parts, unseen_tools
from turnout._convert.crews.planning import plan

__all__ = ["mover", "named_parts", "plan", "unseen_tools"]
