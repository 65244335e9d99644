"""Moving the user's own code, by its source, out of the modules that import crewai."""

from turnout._convert.moving.mover import Mover
from turnout._convert.moving.names import Ref

__all__ = ["Mover", "Ref"]
