"""The release commands, for a program that drives a migration itself."""

from turnout._release.checks import Check
from turnout._release.commands import Release, run_golden
from turnout._release.drill import Drill
from turnout._release.gate import Verdict
from turnout._release.golden.report import Report as GoldenReport
from turnout._release.promotion import Promotion
from turnout._release.rollout import Rollout

__all__ = ["Check", "Drill", "GoldenReport", "Promotion", "Release", "Rollout", "Verdict", "run_golden"]
