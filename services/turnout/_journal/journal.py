"""One turn's record of effects and queries, shared by the engines that attempt it."""

from __future__ import annotations

import threading
import uuid
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field, is_dataclass, replace
from typing import TYPE_CHECKING, Any

from turnout._core.errors import EffectInDoubt
from turnout._core.outcome import EffectCall, EffectStatus
from turnout._core.turn import Turn
from turnout._journal.calls import Call, Mark
from turnout._journal.states import STATUS, TRANSITIONS, Event, State
from turnout._privacy.checksums import sha256
from turnout._runtime.callers import Caller
from turnout._runtime.copying import copy_all_but_rows
from turnout._runtime.live import holds_an_iterator

if TYPE_CHECKING:
    from turnout._journal.run import Run

# How long a call waits for the same call, still running, before it is in doubt.
CLAIM_SECONDS = 60.0


@dataclass(eq=False, slots=True)
class Entry:
    """One recorded call. Its `state` changes only through `move`."""

    id: str
    name: str
    digest: str
    parents: tuple[str, ...]
    args: dict[str, Any] = field(default_factory=dict)
    state: State = State.NOT_PERFORMED
    mark: Mark | None = None  # None until this process has made the call
    result: Any = None
    error: Exception | None = None
    stored: list[Any] | None = None  # from the store: the result's JSON, or nothing if it was not kept
    unmarked: bool = False  # it was intercepted, and is named after its place
    last_try: Future[None] | None = None  # ends when the try has, and the store has been told

    @property
    def status(self) -> EffectStatus:
        return STATUS[self.state]

    @property
    def is_under_way(self) -> bool:
        return self.last_try is not None and not self.last_try.done()

    def move(self, event: Event) -> None:
        self.state = TRANSITIONS[self.state][event]
        if event is Event.START:
            self.error = None

    def may_start(self, mark: Mark) -> bool:
        return Event.START in TRANSITIONS[self.state] and (
            self.state is not State.IN_DOUBT or mark.idempotent
        )

    def record(self, result: Any) -> None:
        self.result, self.stored = _snapshot(result), None

    def replay(self, mark: Mark | None = None) -> Any:
        """What the call gave, again."""
        if self.error is not None:
            raise self.error
        if self.status == "in_doubt":
            raise EffectInDoubt(f"An earlier call of {self.name} may have happened. It is not run again.")
        if self.stored is not None and mark is not None:
            return mark.results.rebuild(self.stored)
        if holds_an_iterator(self.result):
            raise EffectInDoubt(f"{self.name} has already run, and its iterator cannot be read twice.")
        return _snapshot(self.result)

    def to_store(self) -> list[Any]:
        """The result in the form that `Results.rebuild` takes."""
        if self.stored is not None or self.mark is None or holds_an_iterator(self.result):
            return self.stored or []
        return self.mark.results.to_store(self.result)

    def as_json(self) -> list[Any]:
        """The result for a person to read, in a list of one. Empty if it has no such form."""
        if self.stored is not None or self.mark is None or holds_an_iterator(self.result):
            return (self.stored or [])[:1]
        return self.mark.results.as_json(self.result)

    def as_call(self) -> EffectCall:
        return EffectCall(self.name, self.args, self.status)


def _snapshot(value: Any) -> Any:
    """Copy data, so that one engine's changes to a result do not reach the next. Live objects are shared."""
    with suppress(Exception):  # it holds something live
        if (
            isinstance(value, dict | list | set | tuple)
            or is_dataclass(value)
            or hasattr(value, "model_dump")
        ):
            return copy_all_but_rows(value)
    return value


class Journal:
    """Entries by id, in memory. `lock` guards both tables, and is never held while user code runs."""

    is_durable = False  # a redelivery of this message would find what it records
    acted_in_another_state = False  # an earlier delivery did, and the conversation has since left that state
    met_a_rival = False  # another delivery of this message was being answered at the same time
    awaited_approval = False  # a resumed graph failed, so a new effect could be one that nobody approved
    earlier_hops: Run | None = None  # the run that handed the turn to its present state

    def __init__(self, turn: Turn) -> None:
        self.turn = turn
        self.lock = threading.Lock()
        self.effects: dict[str, Entry] = {}
        self.queries: dict[str, Entry] = {}
        self._made_up: dict[str, str] = {}

    @property
    def message_id(self) -> str:
        """The turn's, or a random one."""
        return str(self.turn.message_id or self._made_up.setdefault("id", uuid.uuid4().hex))

    def digest(self, text: str) -> str:
        return sha256(text)

    def effect_id(self, call: Call, name: str | None = None) -> str:
        """The call's id, or the one that it would have under another `name`."""
        kind, identity = ("args", self.digest(call.text)) if call.key is None else ("key", call.key)
        return sha256(kind, name or call.mark.name, identity, *call.occurrence)

    def idempotency_key(self, call: Call) -> str:
        operation = (self.message_id, call.text) if call.key is None else (call.key,)
        return sha256(str(self.turn.key), call.mark.name, *operation, *call.occurrence)[:32]

    def has_same_arguments(self, entry: Entry, call: Call) -> bool:
        texts = [call.text] if entry.mark else [call.text, call.text_in_release_of(entry.args)]
        return any(self.digest(text) == entry.digest for text in texts)

    def as_earlier(self, call: Call) -> Call:
        """The call with the arguments of a recorded one, if its `same=` takes the two for one."""
        if call.mark.same is None:
            return call
        with self.lock:
            entries = [entry for entry in self.effects.values() if entry.name == call.mark.name]
        own = [entry for entry in entries if entry.id == self.effect_id(call)]
        for entry in own if own or call.key else entries:
            earlier = replace(call, args=entry.args)
            # A stored call's arguments are of use only where masking has left them as they were.
            if self.has_same_arguments(entry, earlier) and call.is_same_as(entry.args):
                return earlier
        return call

    def effects_inside(self, entry: Entry) -> list[Entry]:
        return [inner for inner in self.effects.values() if entry.id in inner.parents]

    async def load(self, caller: Caller) -> None:
        """Take in what earlier deliveries of this message recorded."""

    async def begin(self, entry: Entry, call: Call, caller: Caller) -> bool:
        """Record the intent. False means that an earlier attempt stands, and `entry` now holds it."""
        return True

    async def end(self, entry: Entry, caller: Caller) -> None:
        """Record how the effect ended."""
