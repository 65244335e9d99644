"""Decides about one run's unmarked calls. A read is a query in the journal, and a write is an effect."""

from __future__ import annotations

import itertools
import weakref
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar

from turnout._core.outcome import EffectCall, UnmarkedWrite
from turnout._intercept import stack
from turnout._intercept.messages import Recording, Reply, Request
from turnout._intercept.models.dialect import Dialect
from turnout._intercept.models.known import dialect_of, may_serve_a_model
from turnout._intercept.places import allows_url, url_place
from turnout._intercept.questions import Question, question_of
from turnout._intercept.sending import NeverLeft, Sending, Writing
from turnout._intercept.settings import Intercept
from turnout._journal.claims import BYPASSES_APPROVAL
from turnout._journal.journal import CLAIM_SECONDS, Entry
from turnout._journal.order import Position, Series
from turnout._journal.run import Run
from turnout._journal.scope import active_scope, current
from turnout._journal.states import Event, State
from turnout._runtime.callers import Caller
from turnout._runtime.log import warn_once

R = TypeVar("R")

MODEL = "a model"
_READS = ("GET", "HEAD", "OPTIONS")
_UNWATCHED = nullcontext()
_numbers = itertools.count()
_STOP_ASKING = Reply(
    400,
    (("Content-Type", "application/json"),),
    b'{"error": {"type": "invalid_request_error", "message": "turnout has ended this run."}}',
)


@dataclass(slots=True)
class Exchange(Generic[R]):
    """One HTTP call, as a client's adapter offers it.

    Attributes:
        send: Makes the real call and, given a recording, arranges to fill it.
        rebuild: Makes the client's own kind of response from a recorded one.
    """

    request: Request
    send: Callable[[Recording | None], Awaitable[R]]
    rebuild: Callable[[Reply], Awaitable[R]]
    caller: Caller
    never_left: NeverLeft


class Asked(NamedTuple):
    """The result of an intercepted query."""

    question: Question
    recording: Recording


def active_interceptor() -> Interceptor | None:
    """The one in charge of the running code. There is none outside a turn, or inside a marked function."""
    if current.get().run is None:
        return None
    scope = active_scope()
    if (run := scope.run) is None or scope.parents:
        return None
    return run.interceptor or next(filter(None, (outer.interceptor for outer in run.enclosing)), None)


class Interceptor:
    """`records` says that a later run may want the answers. `writes` are the turn's, for its event."""

    blocked: UnmarkedWrite | None = None
    model_calls = model_calls_replayed = 0
    first_new_question: Question | None = None
    replays_models = True

    def __init__(
        self, run: Run, settings: Intercept, *, records: bool, writes: dict[UnmarkedWrite, None] | None = None
    ) -> None:
        self.settings = settings
        self.writes = {} if writes is None else writes
        self._run: Run = weakref.proxy(run)  # a cycle would keep the turn in memory until a collection
        self._state = run.journal.turn.state  # a response may be read after the run is gone
        self._records = records
        self._room = settings.max_recorded_bytes
        entries = run.journal.effects
        self._earlier_writes = run.claims.unclaimed_writes() if entries else []
        follows_another_run = bool(entries or run.journal.queries) or not run.performs_effects
        self._compares = records or follows_another_run
        run.interceptor = self

    def hand_over(self, fallback: Run) -> None:
        Interceptor(fallback, self.settings, records=False, writes=self.writes)

    def shortcut(
        self, method: str, url: object, never_left: NeverLeft
    ) -> AbstractContextManager[None] | None:
        """The block in which an adapter may send a call that nothing will compare, in place of `exchange`."""
        if self._compares:
            return None
        if method in _READS:
            return _UNWATCHED
        url, allow = str(url), self.settings.allow
        may_read = may_serve_a_model(url) or (allow and allows_url(allow, url))
        if may_read or (source := stack.users_line()) is None:
            return None
        return self._unequalled(UnmarkedWrite(url_place(url), source), method, never_left)

    async def exchange(self, exchange: Exchange[R]) -> R:
        request = exchange.request
        dialect = dialect_of(request)
        allow = self.settings.allow
        reads = dialect or request.method in _READS or (allow and allows_url(allow, request.url))
        if (reads and not self._compares) or (source := stack.users_line()) is None:
            return await _send(exchange, None, Sending())
        if reads:
            return await self._read(exchange, dialect)
        write = UnmarkedWrite(url_place(request.url), source)
        if self._compares and request.body is not None:
            return await self._write_once(exchange, write)
        return await _send(exchange, None, self._unequalled(write, request.method, exchange.never_left))

    def write_to(self, place: str) -> None:
        """Before a write that has no answer to replay, such as mail or SQL. Raises if it must not be sent."""
        if source := stack.users_line():
            with self._run.journal.lock:
                self._admit(place, UnmarkedWrite(place, source), {}).move(Event.SUCCEED)

    def question(self, request: Request, dialect: Dialect | None) -> Question:
        """A read as it is compared."""
        return question_of(request, dialect)

    def before_asking(self, request: Request, dialect: Dialect | None) -> None:
        """A read has no recorded answer, and is about to be sent. A golden run may refuse that."""

    async def _read(self, exchange: Exchange[R], dialect: Dialect | None) -> R:
        run, request = self._run, exchange.request
        if dialect and run.refusal is not None and not run.abandoned:
            # Clients and crews retry an exception many times, and nobody will use the answer.
            return await exchange.rebuild(_STOP_ASKING)
        if request.body is None:
            self.before_asking(request, dialect)
            return await _send(exchange, None, Sending())
        question = self.question(request, dialect)
        series = Series((), MODEL if dialect else url_place(request.url), question.digest)
        position, reply = self._next_in(series, request, dialect)
        with run.journal.lock:
            if reply is not None:
                run.claims.replayed.add(position.id)
            if dialect:
                self._count_model_call(question, replayed=reply is not None)
        if reply is not None:
            return await exchange.rebuild(reply)
        self.before_asking(request, dialect)
        recording = Recording(request.method, self._reserve) if self._records else None
        answered = False
        try:
            response = await _send(exchange, recording, Sending(position.id))
            answered = not (dialect and recording and recording.status >= 300)
        finally:
            with run.journal.lock:
                if not answered:  # a model's error is never replayed, so the client's retry takes its place
                    run.query_order.release(position)
                elif recording and not run.abandoned and self._reserve(len(question.text)):
                    entry = Entry(
                        position.id, series.name, series.digest, (), state=State.PERFORMED, unmarked=True
                    )
                    entry.result = Asked(question, recording)
                    run.journal.queries[entry.id] = entry
                    self._note_read(entry)
        return response

    def _next_in(
        self, series: Series, request: Request, dialect: Dialect | None
    ) -> tuple[Position, Reply | None]:
        """This call's position, and its recorded answer. A broken answer is passed over, for its retry's."""
        run = self._run
        while True:
            with run.journal.lock:
                position = run.query_order.take(series, run.step())
                entry = run.journal.queries.get(position.id) if self.replays_models or not dialect else None
            if run.rerun and (made := run.rerun.take("read", series.name, series.digest)):
                status, headers, body, whole = made.result
                recorded = Reply(status, tuple(map(tuple, headers)), body, whole)
            elif entry is None:
                return position, None
            else:
                recorded = entry.result.recording.reply()
                self._note_read(entry)
            if reply := _usable(recorded, dialect, request):
                return position, reply

    def _note_read(self, entry: Entry) -> None:
        if rerun := self._run.rerun:
            rerun.note("read", entry.name, entry.digest, entry, partial(_to_store, entry.result.recording))

    def _unequalled(self, write: UnmarkedWrite, method: str, never_left: NeverLeft) -> Writing:
        """A write that no other run can repeat needs no digest, no recording and nothing to wait on."""
        with self._run.journal.lock:
            return Writing(self._admit(f"unequalled.{next(_numbers)}", write, {"method": method}), never_left)

    async def _write_once(self, exchange: Exchange[R], write: UnmarkedWrite) -> R:
        run, request, place = self._run, exchange.request, write.place
        series = Series((), place, question_of(request, None).digest)
        with run.journal.lock:
            # No step is given: a node that is retried because this failed must be able to send it again.
            entry_id = run.effect_order.take(series).id
            earlier = run.journal.effects.get(entry_id)
            if earlier is not None and (earlier.state is not State.NOT_PERFORMED or not run.performs_effects):
                run.require_going_on(place)
                run.claims.unmarked.add(earlier)
            else:
                earlier, entry = None, self._admit(entry_id, write, {"method": request.method})
                entry.last_try = our_try = Future[None]()
        if earlier is not None:
            if earlier.last_try is not None:
                await exchange.caller.wait(earlier.last_try, CLAIM_SECONDS)
            return await exchange.rebuild(earlier.replay().reply().readable_by(request))
        entry.result = recording = Recording(request.method, self._reserve) if self._records else None
        try:
            return await _send(exchange, recording, Writing(entry, exchange.never_left))
        finally:
            our_try.set_result(None)

    def _admit(self, entry_id: str, write: UnmarkedWrite, args: dict[str, str]) -> Entry:
        """The started entry of a write that is about to be sent. Raises if it must not be."""
        run, place = self._run, write.place
        run.require_going_on(place)
        cure = f"Mark the function that makes it with @effect ({write.source})."
        if not run.performs_effects:
            self.blocked = write
            self._refuse(write, args, f"was not sent, because this run is dry. {cure}")
        for earlier in self._earlier_writes:
            if earlier.name == place and earlier.state is not State.NOT_PERFORMED:
                self._refuse(write, args, f"was refused: the graph had written there. {cure}")
        if run.journal.awaited_approval:
            self._refuse(write, args, f"was refused: {BYPASSES_APPROVAL}")
        self.writes[write] = None
        entry = run.journal.effects[entry_id] = Entry(
            entry_id, place, "", (), args, State.RUNNING, unmarked=True
        )
        run.claims.unmarked.add(entry)
        if run.rerun:
            run.rerun.note("write", place, "", entry, lambda: write.source)
        for outer in run.enclosing:
            outer.delegated.append(entry)
        return entry

    def _refuse(self, write: UnmarkedWrite, args: dict[str, str], why: str) -> None:
        self._run.refuse(f"A write to {write.place} {why}", EffectCall(write.place, args, "refused"))

    def _count_model_call(self, question: Question, *, replayed: bool) -> None:
        self.model_calls += 1
        self.model_calls_replayed += replayed
        if not replayed and self.first_new_question is None:
            self.first_new_question = question

    def _reserve(self, size: int) -> bool:
        if size > self._room:
            advice = (
                "A later run asks again, or finds the answer cut short. See Intercept(max_recorded_bytes=)."
            )
            warn_once("intercept.too_large", advice, state=self._state)
            return False
        self._room -= size
        return True


async def _send(exchange: Exchange[R], recording: Recording | None, sending: Sending) -> R:
    with sending:
        return await exchange.send(recording)


def _to_store(recording: Recording) -> list[Any]:
    reply = recording.reply().without("set-cookie")
    return [reply.status, reply.headers, reply.body, reply.whole]


def _usable(reply: Reply, dialect: Dialect | None, request: Request) -> Reply | None:
    if dialect is not None:
        return dialect.answer(reply, request)
    return reply.readable_by(request) if reply.whole else None
