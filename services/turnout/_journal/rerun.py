"""The calls of a node that pauses. LangGraph runs it again from its top, in a later turn."""

from __future__ import annotations

import threading
from collections.abc import Callable, Collection, Iterable
from typing import Any, Literal, NamedTuple

from turnout._journal.calls import Call, known_names
from turnout._journal.journal import Entry, Journal
from turnout._journal.states import State

Kind = Literal["effect", "query", "read", "write"]  # the last two are the ones that nobody marked


class Made(NamedTuple):
    """One call as a pause stores it. `step` is the node's path, which is the same when it runs again."""

    step: str
    kind: Kind
    name: str
    digest: str
    in_doubt: bool = False
    result: Any = None


class _Noted(NamedTuple):
    made: Made
    entry: Entry
    result: Callable[[], Any]


class Rerun:
    """Hands a resumed node what it got before the pause, and notes what nodes get now, for the next pause."""

    def __init__(self, earlier: Iterable[Made], step: Callable[[], str]) -> None:
        self._step = step
        self._lock = threading.Lock()
        self._awaited = list(earlier)
        self._made_again: list[Made] = []
        self._noted: dict[tuple[str, Entry], _Noted] = {}

    def take(self, kind: Kind, name: str, digest: str) -> Made | None:
        """The running node's next equal call from before the pause."""
        wanted = (self._step(), kind, name, digest)
        with self._lock:
            made = next((made for made in self._awaited if made[:4] == wanted), None)
            if made is not None:
                self._awaited.remove(made)
                self._made_again.append(made)
            return made

    def take_effect(self, call: Call, journal: Journal) -> Entry | None:
        """`take` for an effect. One that was performed joins the journal, for an equal call to find."""
        if (made := self.take("effect", call.mark.name, call.fingerprint)) is None:
            return None
        state = State.IN_DOUBT if made.in_doubt else State.PERFORMED_BEFORE
        entry_id, digest = journal.effect_id(call), journal.digest(call.text)
        entry = Entry(entry_id, made.name, digest, (), call.args, state, call.mark, stored=made.result)
        if not made.in_doubt:
            with journal.lock:
                journal.effects.setdefault(entry_id, entry)
        return entry

    def awaits(self, effect: str) -> bool:
        """Whether the running node has yet to repeat a call of this effect, or of one that was renamed."""
        here = (self._step(), "effect")
        with self._lock:
            names = {made.name for made in self._awaited if made[:2] == here}
        return any(name == effect or name not in known_names for name in names)

    def note(
        self, kind: Kind, name: str, digest: str, entry: Entry, result: Callable[[], Any] | None = None
    ) -> None:
        """`result` gives the stored form of what `entry` holds by the time of a pause."""
        made = Made(self._step(), kind, name, digest)
        with self._lock:
            self._noted[made.step, entry] = _Noted(made, entry, result or entry.to_store)

    def entries(self) -> list[Entry]:
        return [noted.entry for noted in self._noted.values()]

    def to_carry(self, steps: Collection[str]) -> list[Made]:
        """The calls that these steps have made, in this turn and before it."""
        carried = [made for made in (*self._made_again, *self._awaited) if made.step in steps]
        replayable: list[tuple[Made, Entry]] = []
        for made, entry, result in self._noted.values():
            if made.step in steps and entry.status != "not_performed":
                made = made._replace(in_doubt=entry.status == "in_doubt", result=result())
                if made.result or made.kind in ("effect", "write"):  # a query with no result asks again
                    replayable.append((made, entry))
        # The body of a call that is given its result does not run, so nothing inside it is called again.
        ids = {entry.id for _, entry in replayable}
        return carried + [made for made, entry in replayable if ids.isdisjoint(entry.parents)]
