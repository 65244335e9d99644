"""One case's reads, which all of its plays share through their journals."""

import re
from collections import defaultdict
from collections.abc import Iterator

from turnout._intercept.interceptor import Interceptor
from turnout._intercept.messages import Request
from turnout._intercept.models.dialect import Dialect
from turnout._intercept.questions import Question, excerpts, first_parting
from turnout._intercept.settings import Intercept
from turnout._journal.journal import Entry, Journal
from turnout._journal.run import Run
from turnout._release.golden.expectations import show
from turnout._release.golden.recorded.credentials import Credentials
from turnout._release.golden.recorded.entries import Turns
from turnout._release.golden.report import FailedCheck, Mismatch

RECORD_AGAIN = "If that is meant, run `turnout golden --record`."


class Tape:
    """Given `turns`, it replays them and lets nothing else be asked. Without, it fills as it is played."""

    def __init__(
        self, credentials: Credentials, turns: Turns | None = None, advice: str = RECORD_AGAIN
    ) -> None:
        self.credentials = credentials
        self.replays = turns is not None
        self.turns: Turns = defaultdict(dict) if turns is None else turns
        self.advice = advice
        self.dialects: dict[str, Dialect] = {}

    def prepare(self, turn: int, run: Run, settings: Intercept) -> None:
        """Puts the turn's reads in the run's journal, where the run finds them as it would legacy's."""
        run.journal.queries.update(self.turns[turn])
        _TapeInterceptor(run, settings, self)

    def after(self, turn: int, run: Run) -> list[FailedCheck]:
        """Keeps what the run read or, in a replay, says what it asked that is not on the tape."""
        new = [entry for entry in _recordable(run.journal) if entry.id not in self.turns[turn]]
        if not self.replays:
            self.turns[turn].update((entry.id, entry) for entry in new)
            return []
        if isinstance(run.interceptor, _TapeInterceptor) and run.interceptor.objection:
            return [run.interceptor.objection]
        return [
            FailedCheck("recording", reason=f"this call of {name} is not recorded. {self.advice}")
            for name in dict.fromkeys(entry.name for entry in new)
        ]


def _recordable(journal: Journal) -> Iterator[Entry]:
    """A query that calls an effect, or whose result has no JSON form, runs each time."""
    for entry in list(journal.queries.values()):
        if entry.unmarked or (not journal.effects_inside(entry) and entry.to_store()):
            yield entry


class _TapeInterceptor(Interceptor):
    def __init__(self, run: Run, settings: Intercept, tape: Tape) -> None:
        super().__init__(run, settings, records=True)
        self.objection: FailedCheck | None = None
        self._tape = tape

    def question(self, request: Request, dialect: Dialect | None) -> Question:
        """The same with any key, or none."""
        credentials, asked = self._tape.credentials, super().question(request, dialect)
        credentials.learn_from_request(request)
        question = Question(asked.origin, "", credentials.redact_request(asked.content))
        if dialect is not None:
            self._tape.dialects[question.digest] = dialect
        return question

    def before_asking(self, request: Request, dialect: Dialect | None) -> None:
        if self._tape.replays:
            self.objection = self.objection or self._object_to(self.question(request, dialect), request)
            self._run.refuse(self.objection.reason)

    def _object_to(self, asked: Question, request: Request) -> FailedCheck:
        what = f"{request.method} {asked.origin}{asked.content['path']}"
        if request.body is None:
            return FailedCheck("recording", reason=f"{what} streams its request, so it cannot be recorded.")
        entries = [entry for entry in self._run.journal.queries.values() if entry.unmarked]
        recorded = [entry.result.question for entry in entries]
        free = [entry.result.question for entry in entries if entry.id not in self._run.claims.replayed]
        if asked in free:
            why = "has no whole answer in the recording: it was not read to its end, or is too large."
        elif asked in recorded:
            why = "is asked more often than was recorded."
        elif not recorded:
            why = "is not recorded."
        else:
            nearest = max(free or recorded, key=lambda other: _likeness(asked, other))
            path, *sides = first_parting(nearest, asked)
            reason = f"{what} differs from the nearest recorded request. {self._tape.advice}"
            return FailedCheck("recording", (Mismatch(path, *map(show, excerpts(*sides))),), reason)
        return FailedCheck("recording", reason=f"{what} {why} {self._tape.advice}")


def _likeness(one: Question, other: Question) -> float:
    ours, theirs = ({*re.findall(r"\w+", each.origin + each.text)} for each in (one, other))
    return len(ours & theirs) / len(ours | theirs)
