"""Whether a graph's outcome is the same as legacy's, and where it is not."""

from turnout._parity.compare import check_rules, compare
from turnout._parity.difference import MISSING, Difference
from turnout._parity.facts import Fact, facts
from turnout._parity.places import Rule, Rules

__all__ = ["MISSING", "Difference", "Fact", "Rule", "Rules", "check_rules", "compare", "facts"]
