"""Runs that never perform an effect."""

from __future__ import annotations

import builtins
import pkgutil
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from typing import Any

from turnout._core.errors import ConfigError
from turnout._core.outcome import EffectCall, deferred_work
from turnout._journal.calls import Call, Mark
from turnout._journal.claims import NoClaims
from turnout._journal.journal import Entry, Journal
from turnout._journal.run import Body, Run
from turnout._journal.scope import Scope
from turnout._journal.states import Event, State
from turnout._runtime.callers import Caller
from turnout._runtime.live import rows_in

_NOTHING = (None, "None")
_NAMES_A_CLASS = re.compile(r"(\w+(?:\.\w+)*)(?:: (.*))?", re.DOTALL)


class ShadowRun(Run):
    """Gives back what legacy's effects gave. A call of an effect that legacy did not call as often ends it.

    `cannot_run` says why nothing that it did counts.
    """

    performs_effects = False

    def __init__(self, legacy: Journal) -> None:
        super().__init__(JournalCopy(legacy))
        self.unrecorded: list[EffectCall] = []
        self.cannot_run: str | None = None
        # The calls whose arguments legacy did not use, each with legacy's call that answered it.
        self._near: dict[tuple[str, str], tuple[EffectCall, Entry]] = {}

    async def effect(self, call: Call, body: Body, scope: Scope, caller: Caller) -> Any:
        call = self.journal.as_earlier(call)
        with self.journal.lock:
            self.require_going_on(call.mark.name)
            call, _ = self._identify(call, scope, self.effect_order)
            entry = self.journal.effects.get(self.journal.effect_id(call))
            is_equal = entry is not None and self.journal.has_same_arguments(entry, call)
            entry = entry if is_equal else self._nearest(call, entry)
        if entry is None:
            self.unrecorded.append(EffectCall(call.mark.name, call.args, "refused"))
            self.refuse(f"The shadow run ended at {call.mark.name}, which legacy did not call in that way.")
        if is_equal:
            return self._replay(entry, call)
        self._require_no_rows(entry)
        return entry.replay(call.mark)

    @property
    def called_with_other_arguments(self) -> bool:
        return bool(self._near)

    def effects_with(self, deferred: Sequence[EffectCall]) -> list[EffectCall]:
        """The effects of a live run that had gone like this one, and then performed `deferred`."""
        effects = [*self.effects(), *(call for call, _ in self._near.values()), *self.unrecorded]
        called = {*self.claims.called, *(entry_id for entry_id, _ in self._near)}
        calls = [self.journal.as_earlier(deferred_work(each).call) for each in deferred]
        for entry_id, call in zip(self._ids_to_come(calls), calls, strict=True):
            coming = EffectCall(call.mark.name, call.args, "deferred")
            if entry_id not in called or coming not in effects:
                effects.append(coming)
                called.add(entry_id)
        return effects

    def _nearest(self, call: Call, of_its_key: Entry | None) -> Entry | None:
        """Of legacy's calls that are still free, the one with the most arguments in common with this."""
        identity = (self.journal.effect_id(call), call.text)
        if identity not in self._near:
            taken = {*self.claims.called, *(entry.id for _, entry in self._near.values())}
            entries = [of_its_key] if of_its_key else self.journal.effects.values()
            free = [entry for entry in entries if entry.name == call.mark.name and entry.id not in taken]
            if not free:
                return None
            nearest = max(
                free, key=lambda entry: sum(pair in call.args.items() for pair in entry.args.items())
            )
            self._near[identity] = EffectCall(call.mark.name, call.args), nearest
        return self._near[identity][1]

    def _replay(self, entry: Entry, call: Call) -> Any:
        self._require_no_rows(entry)
        return super()._replay(entry, call)

    def _require_no_rows(self, entry: Entry) -> None:
        if rows := rows_in(entry.result):
            self.cannot_run = (
                f"{entry.name} returned a live {type(rows[0]).__name__}, through which a shadow run "
                "could write. Return ids or plain data."
            )
            self.refuse(self.cannot_run)


class JournalCopy(Journal):
    """A journal's entries as they are now, cut off from the store."""

    def __init__(self, journal: Journal) -> None:
        super().__init__(journal.turn)
        self._original = journal
        with journal.lock:
            self.earlier_hops = journal.earlier_hops
            self.effects.update(journal.effects)
            self.queries.update(journal.queries)

    def digest(self, text: str) -> str:
        return self._original.digest(text)


@dataclass(frozen=True)
class Answer:
    """What a golden case says that an effect or a query returns or raises: an error's class, or its text.

    `as_typed` is `returns` with text for the numbers that would lose a character, such as 25.50.
    """

    name: str
    returns: Any = None
    raises: str | None = None
    as_typed: Any = None


def refers_to(written: str, name: str) -> bool:
    """A golden case may leave out the class: "open_ticket" refers to "Tickets.open_ticket"."""
    return f".{name}".endswith(f".{written}")


class ScriptedError(RuntimeError):
    """The failure that a golden case asked for."""


class GoldenRun(Run):
    """Answers marked calls from a script: a name's answers in order, the last of them for ever.

    `unanswered` names the effects that may return something, and got None for lack of an answer. `earlier` is
    the journal of legacy's play of the same turn.
    """

    performs_effects = False

    def __init__(self, journal: Journal, answers: Sequence[Answer], earlier: Journal | None) -> None:
        super().__init__(journal)
        self._earlier = earlier
        self.claims = NoClaims(journal)
        self._answers = answers
        self._calls: Counter[str] = Counter()
        self.unused = set(range(len(answers)))
        self.unanswered: set[str] = set()
        self.hand_on()

    def hand_on(self) -> None:
        """One run plays the whole turn. It notes where each state starts, in case that one declines."""
        self.rerun, self.deferred = None, []
        self._start_of_state = self.query_order.preview(), self.effect_order.preview(), self._calls.copy()

    def fall_back(self) -> Run:
        """Legacy takes a declined turn, and its queries are answered as the graph's were."""
        self.query_order, self.effect_order, calls = self._start_of_state
        for effect in {entry.name for entry in self.journal.effects.values()}:
            calls[effect] = self._calls[effect]
        self._calls, self.abandoned, self.rerun, self.deferred = calls, False, None, []
        return self

    async def query(self, call: Call, body: Body, scope: Scope, caller: Caller) -> Any:
        if self.rerun and (made := self.rerun.take("query", call.mark.name, call.fingerprint)):
            return call.mark.results.rebuild(made.result)
        if (answer := self._next_answer(call)) is None:
            return await super().query(call, body, scope, caller)
        entry = Entry("", call.mark.name, "", scope.parents, state=State.PERFORMED, mark=call.mark)
        entry.record(result := _give(answer, call))
        self._note("query", call, entry)
        return result

    async def effect(self, call: Call, body: Body, scope: Scope, caller: Caller) -> Any:
        call = self.journal.as_earlier(self._earlier.as_earlier(call) if self._earlier else call)
        with self.journal.lock:
            call, _ = self._identify(call, scope, self.effect_order)
        if self.rerun and (before := self._from_before_the_pause(call, self.rerun)):
            return before.replay(call.mark)
        with self.journal.lock:
            entry = self._claim(call, scope)
            starts = entry.may_start(call.mark)
            if starts:
                entry.move(Event.START)
        if starts:

            async def scripted() -> Any:
                answer = self._next_answer(call)
                if answer is None and call.mark.results.annotation not in _NOTHING:
                    self.unanswered.add(call.mark.name)
                return None if answer is None else _give(answer, call)

            await self._perform(entry, call, scripted)
        return entry.replay(call.mark)

    def _next_answer(self, call: Call) -> Answer | None:
        name = call.mark.name
        places = [at for at, answer in enumerate(self._answers) if refers_to(answer.name, name)]
        if not places:
            return None
        with self.journal.lock:
            place = places[min(self._calls[name], len(places) - 1)]
            self._calls[name] += 1
            self.unused.discard(place)
        return self._answers[place]


def _give(answer: Answer, call: Call) -> Any:
    if answer.raises is not None:
        raise _error(answer.raises, call.mark)
    if answer.returns is None:
        return None
    from pydantic import ValidationError

    rebuild, typed = call.mark.results.adapter.validate_python, None
    if answer.as_typed not in (None, answer.returns):
        with suppress(ValidationError):
            typed = rebuild(answer.as_typed)
    try:
        result = rebuild(answer.returns)
        return typed if typed is not None and typed == result else result
    except ValidationError as error:
        if typed is not None:
            return typed
        raise ConfigError(
            f'The "returns" given for {call.mark.name} does not fit its return annotation: '
            f"{error.errors()[0]['msg']}. Quote text that looks like a number."
        ) from error


def _error(written: str, mark: Mark) -> Exception:
    """`Declined`, `shop.cards.Declined` and `Declined: no funds` give that class; other text is only text."""
    named = _NAMES_A_CLASS.fullmatch(written)
    kind = named and _error_class(named[1], mark)
    if not (named and kind):
        return ScriptedError(written)
    text = named[2] or written
    try:
        return kind(text)
    except Exception:  # noqa: BLE001 - it takes other arguments, and an `except` clause needs none of them
        plain = {"__init__": Exception.__init__, "__str__": Exception.__str__, "__module__": kind.__module__}
        stand_in: type[Exception] = type(kind.__name__, (kind,), plain)
        return stand_in(text)


def _error_class(name: str, mark: Mark) -> type[Exception] | None:
    """As the marked function's own module would read the name, or else by its full path."""
    first, *rest = name.split(".")
    seen = {**vars(builtins), **mark.results.namespace}
    try:
        found = reduce(getattr, rest, seen[first]) if first in seen else rest and pkgutil.resolve_name(name)
    except (AttributeError, ImportError, ValueError):
        return None
    return found if isinstance(found, type) and issubclass(found, Exception) else None
