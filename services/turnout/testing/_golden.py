"""The golden suite, one case at a time, for a test runner."""

from pathlib import Path

from turnout._release.config import load_config
from turnout._release.golden.cases import GoldenCase, load_cases
from turnout._release.golden.suite import run_cases


def golden_cases(config: str | Path = "turnout.toml") -> list[GoldenCase]:
    """The configured cases, for `pytest.mark.parametrize("case", golden_cases(), ids=str)`.

    A bad file, or a folder with no cases, raises `ConfigError`, so the tests cannot be skipped unnoticed.
    """
    return load_cases(load_config(config))


def assert_golden(case: GoldenCase) -> None:
    """Play the case as `turnout golden` does, and raise `AssertionError` with the diff if it fails."""
    __tracebackhide__ = True
    [result] = run_cases(case.config, [case]).cases
    if not result.passed:
        raise AssertionError(result.describe())
