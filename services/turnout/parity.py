"""Whether a graph's outcome is the same as legacy's, and where it is not."""

from turnout._parity.compare import MISSING, Difference, Rule, Rules, check_rules, compare
from turnout._parity.facts import Fact, facts

__all__ = ["MISSING", "Difference", "Fact", "Rule", "Rules", "check_rules", "compare", "facts"]
