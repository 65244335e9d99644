"""One engine's pass over a turn: what it may perform, and what it must claim from earlier passes."""

from __future__ import annotations

import inspect
from collections.abc import Awaitable, Callable, Iterable, Iterator, Set
from concurrent.futures import Future
from contextlib import contextmanager
from contextvars import Token
from dataclasses import replace
from functools import partial
from typing import Any, NoReturn

from turnout._core.errors import ConfigError, Refused, TurnFailed
from turnout._core.outcome import EffectCall
from turnout._journal.calls import Call
from turnout._journal.journal import CLAIM_SECONDS, Entry, Journal
from turnout._journal.scope import Scope, current, inside
from turnout._journal.states import Event, State
from turnout._privacy.checksums import sha256
from turnout._runtime.callers import Caller

Body = Callable[[], Awaitable[Any]]

in_progress: set[Run] = set()


def in_dry_run() -> bool:
    """Whether this code was called from a shadow or golden run."""
    run = current.get().run
    return run is not None and not run.performs_effects


class Run:
    """A context manager: marked calls made inside it go through the journal.

    `delegated` are the effects of turns that this run's code handed to another dispatcher.
    """

    performs_effects = True

    def __init__(self, journal: Journal) -> None:
        self.journal = journal
        self.refusal: TurnFailed | None = None
        self.delegated: list[Entry] = []
        self.abandoned = False
        self._claimed: set[str] = set()
        self._replayed: set[str] = set()
        self._asked: dict[str, int] = {}
        self.enclosing: tuple[Run, ...] = ()
        self._token: Token[Scope] | None = None

    def __enter__(self) -> None:
        outer, _, in_effect, _ = current.get()
        run = self
        if outer is not None and self.performs_effects:
            if not outer.performs_effects:
                run = outer  # a dispatcher called from a shadow or golden run performs nothing either
            elif not in_effect:
                self.enclosing = (*outer.enclosing, outer)
        self._token = current.set(Scope(run))
        in_progress.add(self)

    def __exit__(self, *_: object) -> None:
        in_progress.discard(self)
        if self._token is not None:
            current.reset(self._token)

    def abandon(self) -> None:
        """Refuse every effect that this run has not started yet."""
        with self.journal.lock:
            self.abandoned = True

    def effects(self) -> tuple[EffectCall, ...]:
        """The effects that this run's answer stands on, without those that other effects called."""
        with self.journal.lock:
            return tuple(
                entry.as_call()
                for entry in self.journal.effects.values()
                if not self._claimed.isdisjoint((entry.id, *entry.parents))
                and self.journal.effects.keys().isdisjoint(entry.parents)
            )

    def check_claims(self, deferred: Iterable[Call]) -> None:
        """Raise unless the answer, with its deferred calls, accounts for all that the turn has done."""
        with self.journal.lock:
            if self.refusal is not None:
                raise self.refusal
            coming = {self.journal.effect_id(call) for call in deferred}
            for entry in self._unclaimed(self._claimed | coming):
                if entry.id not in coming:
                    did = "performed" if entry.status == "performed" else "may have performed"
                    self._refuse(f"An earlier attempt {did} {entry.name}, which this reply would hide.")

    async def query(self, call: Call, body: Body, scope: Scope, caller: Caller) -> Any:
        if scope.idempotency_key is not None:
            # An effect that looks for its own earlier work must see the world as it is now.
            return await body()
        journal = self.journal
        await journal.load(caller)
        digest = journal.digest(call.text)
        series = sha256(*scope.parents, call.mark.name, digest)
        with journal.lock:
            self._asked[series] = number = self._asked.get(series, 0) + 1
            entry_id = f"{series}.{number}"
            recorded = journal.queries.get(entry_id)
        if recorded is not None:
            return self._replay(recorded, call)
        with inside(Scope(self, (*scope.parents, entry_id))):
            result = await body()
        entry = Entry(entry_id, call.mark.name, digest, scope.parents, state=State.PERFORMED, mark=call.mark)
        entry.record(_settled(result, call))
        with journal.lock:
            if not self.abandoned:
                journal.queries.setdefault(entry_id, entry)
        return result

    async def effect(self, call: Call, body: Body, scope: Scope, caller: Caller) -> Any:
        if call.key is None and scope.operation is not None:
            # It is part of something that happens once per conversation, whichever message asks.
            call = replace(call, key=sha256(scope.operation, call.text))
        await self.journal.load(caller)
        while True:
            with self.journal.lock:
                entry = self._claim(call, scope)
                other_try = entry.last_try if entry.last_try and not entry.last_try.done() else None
                if other_try is None and entry.may_start(call.mark):
                    our_try = self._start(entry)
                    break
            if other_try is None or not await caller.wait(other_try, CLAIM_SECONDS):
                return self._replay(entry, call)
        try:
            return await self._try(entry, call, body, scope, caller)
        finally:
            our_try.set_result(None)

    def _start(self, entry: Entry) -> Future[None]:
        entry.move(Event.START)
        entry.last_try = Future()
        # What an earlier try called has to be claimed again, or it could happen twice.
        self._claimed -= {inner.id for inner in self._inside(entry)}
        return entry.last_try

    async def _try(self, entry: Entry, call: Call, body: Body, scope: Scope, caller: Caller) -> Any:
        """Record the intent, call the function, and record its end."""
        try:
            with self._fatal():
                go_ahead = await self.journal.begin(entry, call, caller)
        except BaseException:
            entry.move(Event.DO_NOTHING)
            raise
        if not go_ahead:
            return self._replay(entry, call)
        idempotency_key = partial(self.journal.idempotency_key, call)
        operation = entry.id if call.key else None
        try:
            with inside(Scope(self, (*scope.parents, entry.id), idempotency_key, operation)):
                return await self._perform(entry, call, body)
        finally:
            with self._fatal():
                await self.journal.end(entry, caller)

    async def _perform(self, entry: Entry, call: Call, body: Body) -> Any:
        end = Event.FAIL
        try:
            result = _settled(await body(), call)
            entry.record(result)
            end = Event.DO_NOTHING if call.mark.did_nothing(result) else Event.SUCCEED
            return result
        except Exception as error:
            entry.error = error
            end = Event.DO_NOTHING if call.mark.did_nothing(error) else Event.FAIL
            raise
        finally:
            with self.journal.lock:
                # `not_performed=` speaks for the function itself, not for the effects that it called.
                inner_acted = any(inner.state is not State.NOT_PERFORMED for inner in self._inside(entry))
                entry.move(Event.FAIL if end is Event.DO_NOTHING and inner_acted else end)

    def _replay(self, entry: Entry, call: Call) -> Any:
        with self.journal.lock:
            self._claimed.add(entry.id)
            self._replayed.add(entry.id)
        return entry.replay(call.mark)

    def _claim(self, call: Call, scope: Scope) -> Entry:
        """This call's entry, made if it is new. Raises when the call must not happen."""
        name = call.mark.name
        # An effect that has started is allowed to finish, with whatever it calls.
        if scope.idempotency_key is None:
            if any(run.abandoned for run in (self, *self.enclosing)):
                raise TurnFailed(f"{name} was refused: the turn has gone on without this engine.")
            if self.refusal is not None:
                raise self.refusal
        entry_id, digest = self.journal.effect_id(call), self.journal.digest(call.text)
        entry = self.journal.effects.get(entry_id)
        if entry is None or entry.state is State.NOT_PERFORMED:
            if self.journal.acted_in_another_state:
                # The "yes" that confirmed a booking must not also agree to the charge asked about next.
                self._refuse(
                    f"{name} was refused: this message has already acted in another state. "
                    "Drop a message that was answered, or use Conversations.",
                    call,
                )
            if any(other.name == name for other in self._unclaimed(self._replayed)):
                self._refuse(f"{name} was refused: an earlier attempt called it with other arguments.", call)
        elif entry.digest != digest:
            self._refuse(f"{name} was refused: its key was already used with other arguments.", call)
        if entry is None:
            entry = self.journal.effects[entry_id] = Entry(entry_id, name, digest, scope.parents)
            for run in self.enclosing:
                run.delegated.append(entry)
        entry.digest, entry.args, entry.mark = digest, call.args, call.mark
        self._claimed.add(entry_id)
        return entry

    def _inside(self, entry: Entry) -> list[Entry]:
        return [inner for inner in self.journal.effects.values() if entry.id in inner.parents]

    def _unclaimed(self, covering: Set[str]) -> list[Entry]:
        """What this turn did or may have done, that this run has not called, nor any call in `covering`."""
        return [
            entry
            for entry in self.journal.effects.values()
            if entry.state not in (State.NOT_PERFORMED, State.PERFORMED_BEFORE)
            and entry.id not in self._claimed
            and covering.isdisjoint(entry.parents)
        ]

    def _refuse(self, why: str, call: Call | None = None) -> NoReturn:
        refused = [EffectCall(call.mark.name, call.args, "refused")] if call else []
        with self._fatal():
            raise Refused(why, effects=refused)

    @contextmanager
    def _fatal(self) -> Iterator[None]:
        """A `TurnFailed` from inside fails the turn, even if the engine swallows it."""
        try:
            yield
        except TurnFailed as failure:
            self.refusal = self.refusal or failure
            raise


def _settled(result: Any, call: Call) -> Any:
    if inspect.iscoroutine(result):
        result.close()
        raise ConfigError(f"{call.mark.name} returned a coroutine. Put the mark directly on the async def.")
    return result
