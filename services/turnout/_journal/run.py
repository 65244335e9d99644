"""One engine's pass over a turn: it performs each new call, and is given what earlier passes got."""

from __future__ import annotations

import inspect
from collections.abc import Awaitable, Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from contextvars import Token
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NoReturn

from turnout._core.errors import ConfigError, Refused, TurnFailed
from turnout._core.outcome import EffectCall
from turnout._journal import advice
from turnout._journal.calls import Call
from turnout._journal.claims import Claims
from turnout._journal.journal import CLAIM_SECONDS, Entry, Journal
from turnout._journal.order import Order, Series
from turnout._journal.rerun import Kind, Rerun
from turnout._journal.scope import Scope, active_scope, current, inside
from turnout._journal.states import Event, State
from turnout._privacy.checksums import sha256
from turnout._runtime.callers import Caller
from turnout._runtime.live import holds_an_iterator

Body = Callable[[], Awaitable[Any]]

in_progress: set[Run] = set()


def in_dry_run() -> bool:
    """Whether this code was called from a shadow or golden run."""
    run = current.get().run
    return run is not None and not run.performs_effects


class Run:
    """A context manager: marked calls made inside it go through the journal.

    `delegated` are the effects of turns that this run's code handed to another dispatcher. `step` names the
    part of a graph that is running. `interceptor` sees the calls that nobody marked.
    `voice` is the way to a client that streams. `rerun` is set in a graph that may pause.
    """

    performs_effects = True
    voice: Any = None
    rerun: Rerun | None = None

    def __init__(self, journal: Journal) -> None:
        self.journal = journal
        self.claims = Claims(journal)
        self.refusal: TurnFailed | None = None
        self.delegated: list[Entry] = []
        self.deferred: list[EffectCall] = []  # all that `.defer` gave, whether or not an outcome holds it
        self.enclosing: tuple[Run, ...] = ()
        self.abandoned = self.ended = False
        self.step: Callable[[], str] = str
        self.interceptor: Any = None
        self._token: Token[Scope] | None = None
        if (earlier := journal.earlier_hops) is not None:
            self.claims.take_over(earlier.claims)
            self.query_order, self.effect_order = (
                earlier.query_order.preview(),
                earlier.effect_order.preview(),
            )

    # Most turns make no marked call, and need neither order.
    @cached_property
    def query_order(self) -> Order:
        return Order()

    @cached_property
    def effect_order(self) -> Order:
        return Order()

    def __enter__(self) -> None:
        run, scope = self, active_scope()
        if (outer := scope.run) is not None and self.performs_effects:
            if not outer.performs_effects:
                run = outer  # a dispatcher called from a shadow or golden run performs nothing either
            elif scope.idempotency_key is None:  # not inside an effect
                self.enclosing = (*outer.enclosing, outer)
        self._token = current.set(Scope(run))
        in_progress.add(self)

    def __exit__(self, *_: object) -> None:
        in_progress.discard(self)
        if self._token is not None:
            current.reset(self._token)

    def fall_back(self) -> Run:
        """The run of the engine that takes over from this one."""
        run = Run(self.journal)
        if self.interceptor is not None:
            self.interceptor.hand_over(run)
        return run

    def hand_on(self) -> None:
        """The turn goes on in another state. Every run there starts from what this one has called."""
        with self.journal.lock:
            self.entries_at_its_end = {*self.journal.queries.values(), *self.journal.effects.values()}
            self.journal.earlier_hops = self

    @contextmanager
    def trying_out(self) -> Iterator[None]:
        """No client hears what runs inside, and its calls may then be made again for the same results."""
        before = self.voice, self.query_order.preview(), self.effect_order.preview()
        self.voice = None
        try:
            yield
        finally:
            self.voice, self.query_order, self.effect_order = before

    def abandon(self) -> None:
        """Refuse every effect that this run has not started yet, however late it is called."""
        with self.journal.lock:
            self.abandoned = True

    def end(self) -> None:
        """The turn is over. Unless the run was abandoned, the tasks that it left are outside any turn."""
        self.ended = not self.abandoned

    def effects(self) -> tuple[EffectCall, ...]:
        with self.journal.lock:
            return self.claims.effects()

    def check_claims(self, deferred: Iterable[Call]) -> None:
        """Raise unless the answer, with its deferred calls, accounts for all that the turn has done."""
        deferred = list(map(self.journal.as_earlier, deferred))
        with self.journal.lock:
            if self.refusal is not None:
                raise self.refusal
            if why := self.claims.objection_to_answer(set(self._ids_to_come(deferred))):
                self.refuse(why)

    def retry(self, step: str) -> None:
        """A step starts again. If its last try called an effect, it is given what that try was given.

        Otherwise it asks afresh, since a better answer may be just what it is retried for.
        """
        with self.journal.lock:
            acted = self.effect_order.give_back(step)
            for position in self.query_order.give_back(step):
                if not acted and position.id not in self.claims.replayed:
                    self.journal.queries.pop(position.id, None)

    async def query(self, call: Call, body: Body, scope: Scope, caller: Caller) -> Any:
        if scope.idempotency_key is not None:
            # An effect that looks for its own earlier work must see the world as it is now.
            return await body()
        journal = self.journal
        await journal.load(caller)
        series = Series(scope.parents, call.mark.name, journal.digest(call.text))
        with journal.lock:
            entry_id = self.query_order.take(series, self.step()).id
            recorded = journal.queries.get(entry_id)
        if self.rerun and (made := self.rerun.take("query", series.name, call.fingerprint)):
            return call.mark.results.rebuild(made.result)
        if recorded is not None:
            self._note("query", call, recorded)
            return self._replay(recorded, call)
        with inside(Scope(self, (*scope.parents, entry_id))):
            result = _settled(await body(), call)
        if holds_an_iterator(result):
            advice.iterator_returned(call.mark.name)
            return result
        entry = Entry(
            entry_id, series.name, series.digest, scope.parents, state=State.PERFORMED, mark=call.mark
        )
        entry.record(result)
        self._note("query", call, entry)
        with journal.lock:
            if not self.abandoned:
                journal.queries.setdefault(entry_id, entry)
        return result

    async def effect(self, call: Call, body: Body, scope: Scope, caller: Caller) -> Any:
        await self.journal.load(caller)
        call = self.journal.as_earlier(call)
        with self.journal.lock:
            call, is_repeat = self._identify(call, scope, self.effect_order)
            self._refuse_a_changed_retry(call, scope)
        if self.rerun and (before := self._from_before_the_pause(call, self.rerun)):
            return before.replay(call.mark)
        while True:
            with self.journal.lock:
                entry = self._claim(call, scope)
                other_try = entry.last_try if entry.is_under_way else None
                if other_try is None and entry.may_start(call.mark):
                    our_try = self._start(entry)
                    break
            if other_try is None or not await caller.wait(other_try, CLAIM_SECONDS):
                if is_repeat:
                    advice.repeat_dropped(call.mark, entry.status)
                return self._replay(entry, call)
        if not await self._begin(entry, call, our_try, caller):
            return self._replay(entry, call)
        # The provider goes on working if this is cut short, and a rerun would not find its work yet.
        return await caller.shield(self._finish(entry, call, body, scope, our_try, caller))

    def _identify(self, call: Call, scope: Scope, order: Order) -> tuple[Call, bool]:
        """The call as the journal knows it, and whether this run has made an equal one before."""
        number = order.take(Series(scope.parents, call.mark.name, call.text), self.step()).number
        if call.mark.repeat and (scope.parents or number > 1):
            call = replace(call, occurrence=(*scope.parents, str(number)))
        if call.key is None and scope.operation is not None:
            # It is part of something that happens once per conversation, whichever message asks.
            call = replace(call, key=sha256(scope.operation, call.text))
        return call, number > 1 and not call.mark.repeat

    def _from_before_the_pause(self, call: Call, rerun: Rerun) -> Entry | None:
        """The call as this node made it in an earlier turn. Raises if it then had other arguments."""
        entry = rerun.take_effect(call, self.journal)
        if entry is None and self._is_new(call) and rerun.awaits(call.mark.name):
            self._refuse_call(
                call,
                "its node called it with other arguments before the pause, or by another name. "
                "Work the arguments out in an earlier node, or in a @query.",
            )
        return entry

    def _refuse_a_changed_retry(self, call: Call, scope: Scope) -> None:
        """A step that is retried must repeat its effects before it makes others of the same name."""
        journal = self.journal
        awaited = self.effect_order.awaited(scope.parents, call.mark.name, self.step())
        if awaited and call.key is None and self._is_new(call):
            acted = (entry for entry in journal.effects.values() if entry.state is not State.NOT_PERFORMED)
            digests = {journal.digest(series.digest) for series in awaited}
            if any(entry.name == call.mark.name and entry.digest in digests for entry in acted):
                self._refuse_call(call, "the try that failed called it with other arguments.")

    def _is_new(self, call: Call) -> bool:
        return self.journal.effect_id(call) not in self.journal.effects

    def _refuse_call(self, call: Call, why: str) -> NoReturn:
        name = call.mark.name
        self.refuse(f"{name} was refused: {why}", EffectCall(name, call.args, "refused"))

    def _note(self, kind: Kind, call: Call, entry: Entry) -> None:
        if self.rerun is not None:
            self.rerun.note(kind, call.mark.name, call.fingerprint, entry)

    def _ids_to_come(self, deferred: Iterable[Call]) -> Iterator[str]:
        order = self.effect_order.preview()
        for call in deferred:
            yield self.journal.effect_id(self._identify(call, Scope(self), order)[0])

    def _claim(self, call: Call, scope: Scope) -> Entry:
        """This call's entry, made if it is new. Raises when the call must not happen."""
        name, journal = call.mark.name, self.journal
        if scope.idempotency_key is None:  # an effect that has started may finish, with whatever it calls
            self.require_going_on(name)
        entry_id, digest = journal.effect_id(call), journal.digest(call.text)
        entry = journal.effects.get(entry_id)
        if why := self.claims.objection_to_call(call, entry):
            self._refuse_call(call, why)
        if entry is None:
            entry = journal.effects[entry_id] = Entry(entry_id, name, digest, scope.parents)
            for run in self.enclosing:
                run.delegated.append(entry)
        entry.digest, entry.args, entry.mark = digest, call.args, call.mark
        self.claims.called.add(entry_id)
        self._note("effect", call, entry)
        return entry

    def require_going_on(self, name: str) -> None:
        if self.abandoned or (self.enclosing and any(run.abandoned for run in self.enclosing)):
            advice.called_too_late(name)
            raise TurnFailed(f"{name} was refused: the turn has gone on without this engine.")
        if self.refusal is not None:
            raise self.refusal

    def _start(self, entry: Entry) -> Future[None]:
        entry.move(Event.START)
        entry.last_try = Future()
        # What an earlier try called has to be claimed again, or it could happen twice.
        self.claims.called -= {inner.id for inner in self.journal.effects_inside(entry)}
        self.effect_order.restart_inside(entry.id)
        return entry.last_try

    async def _begin(self, entry: Entry, call: Call, our_try: Future[None], caller: Caller) -> bool:
        """Record the intent. Unless that lets the function run, this is the end of the try."""
        go_ahead = False
        try:
            with self._fatal():
                go_ahead = await self.journal.begin(entry, call, caller)
        except BaseException:
            entry.move(Event.DO_NOTHING)
            raise
        finally:
            if not go_ahead:
                our_try.set_result(None)
        return go_ahead

    async def _finish(
        self, entry: Entry, call: Call, body: Body, scope: Scope, our_try: Future[None], caller: Caller
    ) -> Any:
        """Call the function, and record its end."""
        idempotency_key = partial(self.journal.idempotency_key, call)
        operation = entry.id if call.key else None
        try:
            with inside(Scope(self, (*scope.parents, entry.id), idempotency_key, operation)):
                return await self._perform(entry, call, body)
        finally:
            try:
                with self._fatal():
                    await self.journal.end(entry, caller)
            finally:
                our_try.set_result(None)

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
                inner = self.journal.effects_inside(entry)
                inner_acted = any(each.state is not State.NOT_PERFORMED for each in inner)
                entry.move(Event.FAIL if end is Event.DO_NOTHING and inner_acted else end)

    def _replay(self, entry: Entry, call: Call) -> Any:
        with self.journal.lock:
            self.claims.called.add(entry.id)
            self.claims.replayed.add(entry.id)
        return entry.replay(call.mark)

    def refuse(self, why: str, *refused: EffectCall) -> NoReturn:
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
