"""Where CrewAI's versions play one Flow differently. A small Flow finds out what the installed one does."""

from functools import cache
from typing import Any


def label_is_passed() -> bool:
    """Whether a label's listener is given the label. Else it is given what the router was given."""
    return "again" in _probe()


def label_repeats_or() -> bool:
    """Whether a label starts an `or_` listener that has run before."""
    return "second round" in _probe()


@cache
def _probe() -> list[object]:
    from crewai.flow import flow as crewai

    seen: list[object] = []
    base: Any = crewai.Flow

    class Probe(base):  # type: ignore[misc]
        @crewai.start()
        def first(self) -> None: ...

        @crewai.listen(crewai.or_("first", "again"))
        def repeated(self) -> None:
            seen.append("second round" if seen else "first round")

        @crewai.router("repeated")
        def choose(self) -> str:
            return "stop" if "second round" in seen else "again"

        @crewai.listen("again")
        def hear(self, given: object) -> None:
            seen.append(given)

    Probe(suppress_flow_events=True).kickoff()
    return seen
