"""What one engine's answer accounts for, and the rules that stop it from repeating or hiding an effect."""

from __future__ import annotations

from collections.abc import Set

from turnout._core.outcome import EffectCall
from turnout._journal.calls import Call, known_names
from turnout._journal.journal import Entry, Journal
from turnout._journal.states import State

BYPASSES_APPROVAL = "the graph failed on the answer to its question, and legacy has no approval to act on."


class Claims:
    """Hold the journal's lock while using it.

    `called` are the ids of the calls that the engine made. Those in `replayed` got a recorded result, so
    their bodies will not run, and the effects inside them need no claim of their own. `unmarked` are the
    intercepted writes that the engine made, or was given the response to.
    """

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self.called: set[str] = set()
        self.replayed: set[str] = set()
        self.unmarked: set[Entry] = set()

    def take_over(self, earlier: Claims) -> None:
        self.called |= earlier.called
        self.replayed |= earlier.replayed
        self.unmarked |= earlier.unmarked

    def unclaimed_writes(self) -> list[Entry]:
        """The intercepted writes of this turn that only another engine has made."""
        entries = self._journal.effects.values()
        return [entry for entry in entries if entry.unmarked and entry not in self.unmarked]

    def effects(self) -> tuple[EffectCall, ...]:
        """The effects that the answer stands on, without those that other effects called."""
        entries = self._journal.effects
        return tuple(
            entry.as_call()
            for entry in entries.values()
            if not self.called.isdisjoint((entry.id, *entry.parents))
            and entries.keys().isdisjoint(entry.parents)
        )

    def objection_to_answer(self, deferred: Set[str]) -> str | None:
        """Why the answer, with the ids of its deferred calls, must not be sent."""
        for entry in self._unclaimed(self.called | deferred):
            if entry.id not in deferred:
                did = "performed" if entry.status == "performed" else "may have performed"
                return f"An earlier attempt {did} {entry.name}, which this reply would hide."
        return None

    def objection_to_call(self, call: Call, entry: Entry | None) -> str | None:
        """Why the call must not happen. `entry` is its own, if it has one."""
        if entry is not None and entry.state is not State.NOT_PERFORMED:
            same = self._journal.has_same_arguments(entry, call)
            return None if same else "its key was already used with other arguments."
        if self._journal.acted_in_another_state:
            # The "yes" that confirmed a booking must not also agree to the charge asked about next.
            return (
                "this message has already acted in another state. "
                "Drop a message that was answered, or use Conversations."
            )
        if self._journal.awaited_approval and not (entry and self._journal.has_same_arguments(entry, call)):
            return BYPASSES_APPROVAL
        for other in self._unclaimed(self.replayed):
            if other.name == call.mark.name:
                if call.mark.key is None:  # whereas another key is another operation
                    return "an earlier attempt called it with other arguments."
            elif self._may_be_renamed(other, call):
                return (
                    f"an earlier delivery called {other.name}, which may be the same effect. "
                    f'If it was renamed, keep its old name with @effect(name="{other.name}").'
                )
        return None

    def _may_be_renamed(self, stored: Entry, call: Call) -> bool:
        if stored.mark is not None:
            return False
        journal = self._journal
        same_key = call.key is not None and journal.effect_id(call, stored.name) == stored.id
        return stored.name not in known_names or (same_key and journal.digest(call.text) == stored.digest)

    def _unclaimed(self, covering: Set[str]) -> list[Entry]:
        """What this turn may have done, that neither the engine nor a call in `covering` has called."""
        return [
            entry
            for entry in self._journal.effects.values()
            if entry.state not in (State.NOT_PERFORMED, State.PERFORMED_BEFORE)
            and not entry.unmarked
            and entry.id not in self.called
            and covering.isdisjoint(entry.parents)
        ]


class NoClaims(Claims):
    """For a golden run, where parity reports an effect that only one engine calls."""

    def _unclaimed(self, covering: Set[str]) -> list[Entry]:
        return []
