"""Plays a case live, from its recording, or to record it."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace

from dotenv import dotenv_values

from turnout._core.errors import ConfigError
from turnout._release.golden.cases import GoldenCase
from turnout._release.golden.recorded.credentials import Credentials
from turnout._release.golden.recorded.entries import from_file, to_file
from turnout._release.golden.recorded.files import Shelf
from turnout._release.golden.recorded.tape import Tape
from turnout._release.golden.report import CaseResult

Play = Callable[[Tape | None], CaseResult]

_UNSTEADY = (
    "The case passed live, and failed when it was replayed at once. If a request holds the time or a random "
    "value, take that from a @query."
)


@dataclass(frozen=True)
class Mode:
    """What was asked for. With nothing, a suite that has recordings replays them, and any other runs live."""

    record: bool = False
    repeat: int | None = None
    pass_rate: float | None = None

    def __post_init__(self) -> None:
        if self.record and self.repeat is not None:
            raise ConfigError("--record asks the model once, and --repeat many times. Keep one.")
        if self.repeat is not None and self.repeat < 1:
            raise ConfigError("--repeat is a number of runs, 1 or more.")
        if self.pass_rate is not None and self.repeat is None:
            raise ConfigError("--pass-rate is a share of several runs. Add --repeat, such as --repeat 10.")
        if self.pass_rate is not None and not 0 < self.pass_rate <= 1:
            raise ConfigError("--pass-rate is above 0 and up to 1, such as 0.9.")


def live(play: Play, mode: Mode) -> CaseResult:
    """Shown as its first failing run or, if enough runs passed, its first passing one."""
    runs = [play(None) for _ in range(mode.repeat or 1)]
    passed = sum(run.passed for run in runs)
    is_enough = passed / len(runs) >= (mode.pass_rate or 1)
    shown = next(run for run in runs if run.passed == is_enough)
    return replace(_total(shown, runs), runs=len(runs), runs_failed=len(runs) - passed)


def replay(play: Play, case: GoldenCase, shelf: Shelf) -> CaseResult:
    return play(Tape(_credentials(case), from_file(shelf.read(case.name))))


def record(play: Play, case: GoldenCase, shelf: Shelf) -> CaseResult:
    """An earlier recording is replaced only by one with which the case passes."""
    tape = Tape(_credentials(case))
    result = play(tape)
    if not result.passed:
        return result
    recording = to_file(case.name, tape.turns, tape.credentials, tape.dialects)
    if recording.reads or recording.queries:
        replayed = play(Tape(_credentials(case), from_file(recording), _UNSTEADY))
        result = _total(replayed, [result, replayed])
    if result.passed:
        shelf.write(recording, tape.credentials.variables)
    return result


def _total(shown: CaseResult, runs: list[CaseResult]) -> CaseResult:
    seconds = round(sum(run.seconds for run in runs), 3)
    return replace(shown, turns_scored=sum(run.turns_scored for run in runs), seconds=seconds)


def _credentials(case: GoldenCase) -> Credentials:
    # A settings library reads this file without putting it in the environment.
    in_file = dotenv_values(case.config.folder / ".env", encoding="latin-1")
    return Credentials({**in_file, **os.environ})
