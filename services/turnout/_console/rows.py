"""One state as the page shows it: who holds its flags, and what could be lifted."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from turnout._flags.decision import Opinion
from turnout._flags.standing import Standing, stand
from turnout._flags.values import flag_name
from turnout._guard.monitor import ACTION as AUTOMATIC
from turnout._release.status import StateStatus
from turnout._store.runtime_flags import PastChange, is_off
from turnout._store.schema import EVERY_DISPATCHER


@dataclass(frozen=True)
class Row:
    """One state of one dispatcher. `holders` has the change behind each of the store's opinions."""

    dispatcher: str
    status: StateStatus
    holders: dict[Opinion, PastChange]
    automatic_rollback: PastChange | None

    @property
    def standing(self) -> Standing | None:
        return self.status.positions[0].standing if self.status.positions else None

    @property
    def opinions(self) -> list[Opinion]:
        return list(dict.fromkeys(o for each in self.status.positions for o in each.standing.opinions))

    @property
    def settable(self) -> bool:
        return any(each.standing.reason not in ("no_route", "no_legacy") for each in self.status.positions)

    @property
    def drill(self) -> Opinion | None:
        return next((opinion for opinion in self.opinions if opinion.source == "drill"), None)

    @property
    def live(self) -> bool:
        """Whether its graph runs on any worker, or may again when a drill ends."""
        running = any(each.standing.summary != "legacy" for each in self.status.positions)
        return self.settable and (running or self.drill is not None)

    def is_held_by(self, opinion: Opinion) -> bool:
        """Whether this opinion holds the state back, or would as soon as the state were set."""
        if opinion.source == "drill" or self.is_own(opinion):
            return False
        holding = any(opinion in each.standing.held_back_by for each in self.status.positions)
        return holding or is_off(opinion.value)

    def is_own(self, opinion: Opinion) -> bool:
        """Whether setting the state replaces this opinion."""
        return (opinion.source, opinion.flag) == ("store", flag_name(self.status.state))

    def without(self, lifted: Opinion) -> Standing:
        """Where the state would stand with this opinion gone, and no drill."""
        opinions = self.standing.opinions if self.standing else ()
        return stand([each for each in opinions if each != lifted and each.source != "drill"])


def row_of(dispatcher: str, state: StateStatus, changes: Sequence[PastChange]) -> Row:
    latest = {
        ("drill" if change.is_drill else "store", change.flag): change
        for change in reversed(changes)
        if change.dispatcher in (dispatcher, EVERY_DISPATCHER)
    }
    holders = {
        opinion: change
        for position in state.positions
        for opinion in position.standing.opinions
        if (change := latest.get((opinion.source, opinion.flag))) and change.after == opinion.value
    }
    # From the history, as the Set form's `seen` is: workers may have yet to report it.
    own = latest.get(("store", flag_name(state.state)))
    return Row(dispatcher, state, holders, own if own and own.action == AUTOMATIC else None)
